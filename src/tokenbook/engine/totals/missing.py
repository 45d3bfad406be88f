"""What is known to be missing, as sums of no responses, so that any key and filter places it."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import HIDDEN, UNTYPED_SUBAGENT, NamedThread
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.filters import chosen_threads, other_filters
from tokenbook.ledger.read.omissions import Missing
from tokenbook.ledger.read.sums import Sums
from tokenbook.model.events import SEARCH
from tokenbook.model.records import COMPACTION, REPLY, SUBAGENT, WEB_SEARCH

# For these keys a missing subagent is not the thread that launched it.
_OF_THE_WORKER = frozenset({"agent", "role", "purpose", "prompt"})
_FILTERED_APART = _OF_THE_WORKER - {"prompt"}


def placed(book: Book, keys: Collection[str]) -> Iterator[tuple[Missing, Sums]]:
    """Those that the book's query keeps. Each can be grouped by any of these keys."""
    if not (found := [one for one in _in_period(book) if one.thread]):
        return
    where = book.query.where
    rest = {key: values for key, values in where.items() if key not in _FILTERED_APART}
    launchers = replace(book, query=replace(book.query, where=rest))
    threads, keeps = chosen_threads(launchers), other_filters(launchers)
    found = [one for one in found if threads is None or one.thread in threads]
    if is_apart := not _OF_THE_WORKER.isdisjoint([*keys, *where]):
        book.threads.load({one.thread for one in found})
    tests = [
        (KEYS[key].reader(book), {value.casefold() for value in where[key]})
        for key in _FILTERED_APART.intersection(where)
    ]
    for one in found:
        thread, times = _worker(book, one) if is_apart else one.thread, [one.time] * 3
        sums = Sums._make(
            [one.root, one.tariff, 0, thread, one.labels, one.prompt_id, *times, *[0] * 9]
        )
        is_kept = all((read(sums) or "").casefold() in wanted for read, wanted in tests)
        if is_kept and (keeps is None or keeps(sums)):
            yield one, sums


def unplaced(book: Book) -> list[Missing]:
    """Those of sessions without a response. Only a period, session or source can choose them."""
    where = book.query.where
    if not where.keys() <= {"session", "source"}:
        return []
    return [
        one
        for one in _in_period(book)
        if not one.thread
        and one.session in where.get("session", (one.session,))
        and (source := book.view.roots[one.root].source) in where.get("source", (source,))
    ]


def _in_period(book: Book) -> list[Missing]:
    every = book.once("missing", book.view.missing)
    return [one for one in every if book.query.has_time(one.time)] if book.span else every


def _worker(book: Book, one: Missing) -> int:
    """The number of a thread that stands for the one whose responses are missing."""

    def named(launcher: NamedThread, number: int) -> NamedThread:
        if one.reason == SUBAGENT:
            role, agent, kind = UNTYPED_SUBAGENT, one.agent_type or UNTYPED_SUBAGENT, REPLY
            return replace(
                launcher, id=number, role=role, agent=agent, agent_id=one.agent, kind=kind
            )
        role, kind = (COMPACTION, COMPACTION) if one.reason == COMPACTION else (HIDDEN, SEARCH)
        return replace(launcher, id=number, role=role, agent=role, kind=kind)

    if one.reason not in (SUBAGENT, COMPACTION, WEB_SEARCH):
        return one.thread
    numbers: dict[Missing, int] = book.memo.setdefault(_worker, {})
    number = numbers.setdefault(one, -1 - len(numbers))
    for each in (book, book.unredacted):
        each.threads[number] = named(each.threads[one.thread], number)
    return number
