"""How each grouping key gets its value: from a response, and from what a user types.

A key's own module is imported only when the key is used, since `daily` needs none of them.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import attrgetter
from typing import Protocol

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import MAIN
from tokenbook.engine.keys.spellings import spellings


class Keyed(Protocol):
    """A response, or a sum of responses that agree in whatever a key is read from."""

    @property
    def time(self) -> int | None: ...
    @property
    def root(self) -> int: ...
    @property
    def tariff(self) -> int: ...
    @property
    def thread(self) -> int: ...
    @property
    def labels(self) -> int: ...
    @property
    def prompt_id(self) -> str: ...


Reader = Callable[[Keyed], str | None]


def of_thread(field: str) -> Callable[[Book], Reader]:
    value = attrgetter(field)

    def reader(book: Book) -> Reader:
        threads = book.threads
        return lambda row: value(threads[row.thread])

    return reader


def typed_session(book: Book, typed: str) -> str:
    from tokenbook.engine.keys.lookup import find_session

    return find_session(book.view, typed)


def read_prompt(book: Book) -> Reader:
    from tokenbook.engine.keys.prompts import prompt_names

    return prompt_names(book)


def typed_prompt(book: Book, typed: str) -> str:
    from tokenbook.engine.keys.prompts import find_prompt

    return find_prompt(book, typed)


def of_tariff(field: str) -> Callable[[Book], Reader]:
    def reader(book: Book) -> Reader:
        tariffs, value = book.tariffs, attrgetter(field)
        return lambda row: value(tariffs[row.tariff])

    return reader


def read_mode(book: Book) -> Reader:
    from tokenbook.engine.keys.modes import mode_logs

    logs = mode_logs(book)

    def mode(row: Keyed) -> str | None:
        thread, log = book.threads[row.thread], logs.get(row.root)
        return log.mode_at(thread.session, row.time) if log and thread.role == MAIN else None

    return mode


def mode_changes(book: Book) -> Iterable[int]:
    from tokenbook.engine.keys.modes import mode_logs

    return {time for log in mode_logs(book).values() for time in log.times}


def read_machine(book: Book) -> Reader:
    machines = book.view.machines()
    return lambda row: machines[row.root]


def read_source(book: Book) -> Reader:
    sources = {number: root.source for number, root in book.view.roots.items()}
    return lambda row: sources[row.root]


def from_real_names(key: str, reader: Callable[[Book], Reader]) -> Callable[[Book], Reader]:
    """For a key that stand-ins would not give: its values are worked out first, then hidden."""

    def hiding(book: Book) -> Reader:
        read = reader(book.unredacted)
        if not book.redaction:
            return read
        hide = cache(partial(book.redaction.hide, key))
        return lambda row: (value := read(row)) and hide(value)

    return hiding


def read_group(book: Book) -> Reader:
    from tokenbook.engine.keys.groups import group_finder

    find = book.kept(group_finder, lambda: group_finder(book))
    return lambda row: group.name if (group := find(row.thread)) else None


def typed_group(book: Book, typed: str) -> str:
    names = [group.name for group in book.config.groups]
    if found := spellings(typed, names):
        return found[0]
    known = f"The groups are {', '.join(names)}." if names else "Add it under [groups.NAME]."
    raise ValueError(f"config.toml has no group {typed!r}. {known}")


def read_repo(book: Book) -> Reader:
    from tokenbook.engine.keys.repos import repos

    find = repos(book).of_thread
    return lambda row: find(row.thread)


def typed_repo(book: Book, typed: str) -> str:
    from tokenbook.engine.keys.repos import repos

    return repos(book).find(typed)


def read_pull_request(book: Book) -> Reader:
    from tokenbook.engine.keys.pull_requests import pull_requests

    find = pull_requests(book).of
    return lambda row: find(row.thread, row.time)


def typed_pull_request(book: Book, typed: str) -> str:
    from tokenbook.engine.keys.pull_requests import pull_requests

    return pull_requests(book).find(typed)


def read_person(book: Book) -> Reader:
    from tokenbook.engine.keys.people import people_by_root

    people = people_by_root(book)
    return lambda row: people[row.root]
