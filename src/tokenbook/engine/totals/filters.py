"""Which responses a query's filters keep."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import ALONE, UNKNOWN, NamedThread
from tokenbook.engine.keys.key import is_same, spellings
from tokenbook.engine.keys.registry import KEYS, Keyed
from tokenbook.engine.totals.summing import sums_for
from tokenbook.model.records import Response

_OF_WHOLE_SESSIONS = {"session", "project", "directory", "source"}
# These tell one client's work from another's, so what they leave out must not be named.
WHOSE_WORK = ("repo", "group", "project", "directory", "tag")


def looked_up(book: Book) -> Book:
    """The book with each typed value, such as the start of a session's id, made whole."""

    def found(key: str, typed: str) -> str:
        find = KEYS[key].find
        try:
            return find(book, typed) if find and (typed or key in _OF_WHOLE_SESSIONS) else typed
        except ValueError as error:
            raise BadInput(str(error), "--where") from error

    where = {
        key: tuple(dict.fromkeys(found(key, one) for one in typed))
        for key, typed in book.query.where.items()
    }
    return replace(book, query=replace(book.query, where=where))


def chosen_threads(book: Book) -> frozenset[int] | None:
    """The threads that the filters on threads keep; None if there are no such filters."""
    where = book.query.where
    tested = {key: has for key in where if (has := KEYS[key].has)}

    def choose() -> frozenset[int]:
        threads = book.threads.of_sessions(where.get("session"))
        tests = [(has, _spelled(book, key, threads)) for key, has in tested.items()]
        return frozenset(
            thread.id
            for thread in threads
            if all(any(has(thread, one) for one in values) for has, values in tests)
        )

    return book.once(("threads", *where.items()), choose) if tested else None


def _spelled(book: Book, key: str, threads: list[NamedThread]) -> Collection[str]:
    """The filter's values, as these threads spell them."""
    if value := KEYS[key].of_thread:
        return set(filter(_wants(book, key), map(value, threads)))
    return book.query.where[key]


def _wants(book: Book, key: str) -> Callable[[str | None], bool]:
    """Only a value in another letter case makes it look through all that is stored."""
    typed = book.query.where[key]

    @cache
    def wants(value: str | None) -> bool:
        return (value or "") in typed or any(
            is_same(value, one) and value in spellings(one, stored_values(book, key))
            for one in typed
        )

    return wants


def stored_values(book: Book, key: str) -> set[str]:
    """All that a key has, in any period and whatever the filters."""

    def values() -> set[str]:
        if value := KEYS[key].of_thread:
            return set(map(value, book.threads.of_sessions()))
        read = KEYS[key].reader(book)
        return {read(sums) or "" for sums in sums_for(book.whole(), [KEYS[key]], None)}

    return book.once(("values", key), values)


def other_filters(book: Book) -> Callable[[Keyed], bool] | None:
    """The test for what `chosen_threads` and the span leave open; None if that is nothing."""
    where = book.query.where
    tests = [(KEYS[key].reader(book), _wants(book, key)) for key in where if not KEYS[key].has]

    def keeps(row: Keyed) -> bool:
        return all(wants(read(row)) for read, wants in tests)

    return keeps if tests else None


def selects(book: Book) -> Callable[[Keyed], bool]:
    """The whole query, as a test of one response."""
    threads, keeps, has_time = chosen_threads(book), other_filters(book), book.query.has_time
    if threads is None and keeps is None and book.span is None:
        return lambda _: True
    return lambda row: (
        has_time(row.time)
        and (threads is None or row.thread in threads)
        and (keeps is None or keeps(row))
    )


def is_own_work(book: Book) -> Callable[[Keyed], bool]:
    """As `selects`, but only by the filters on whose work it is, and in any period."""
    where = {key: values for key, values in book.query.where.items() if key in WHOSE_WORK}
    return selects(replace(book, query=replace(book.query, where=where)).within(None))


def sessions_with_other_work(book: Book) -> set[str]:
    """Their titles, and the lists of what they loaded, may name what the filters leave out."""
    keys = [KEYS[key] for key in book.query.where if key in WHOSE_WORK]

    def find() -> set[str]:
        is_own, every = is_own_work(book), sums_for(book.whole(), [KEYS["session"], *keys], None)
        return {book.threads[sums.thread].session for sums in every if not is_own(sums)}

    return book.once_for_query(sessions_with_other_work, find) if keys else set()


class OneResponse(NamedTuple):
    """A response as grouping keys read it."""

    time: int | None
    root: int
    tariff: int
    thread: int
    labels: int
    prompt_id: str


def keyed_responses(book: Book) -> Iterator[tuple[OneResponse, Response]]:
    """Every response of the view, whatever the query."""
    tariffs = {tariff: number for number, tariff in book.tariffs.items()}
    labels = {some: number for number, some in book.labels.items()}
    for root, thread, response in book.view.responses():
        usage, setting = response.usage, response.setting
        tariff, labelled = tariffs[setting.tariff], labels[setting.labels]
        yield OneResponse(usage.time, root, tariff, thread, labelled, usage.prompt_id), response


def keeps_sessions_whole(book: Book) -> bool:
    """A session's counter and samples cannot be split by model, agent and the like."""
    return _OF_WHOLE_SESSIONS.issuperset(book.query.where)


def places_asked(book: Book) -> tuple[str, ...]:
    """As values for `NamedThread.is_chosen_by`."""
    where = book.query.where
    begun = (one if one == UNKNOWN else one + ALONE for one in where.get("directory", ()))
    return (*where.get("project", ()), *begun)


def check_filters_choose_a_session(book: Book) -> None:
    if not keeps_sessions_whole(book) or len(book.query.where.get("session", ())) > 1:
        raise BadInput(
            "for this command it can only choose one session, project or directory.", "--where"
        )
