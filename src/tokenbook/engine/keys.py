"""The grouping keys. One entry here makes a key work in --by, --where, completion and redaction."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import attrgetter
from typing import Protocol

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.periods import first_day, is_month, period_label
from tokenbook.engine.short_names import short_ids, short_names
from tokenbook.engine.threads import MAIN, ROLES, NamedThread, is_among

UNKNOWN, NONE = "(unknown)", "(none)"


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


class Key(Struct, frozen=True):
    title: str
    reader: Callable[[Book], Reader]
    split: tuple[str, ...] = ()  # the ledger's columns that it is read from, besides the tariff
    period: str | None = None  # that no sum may straddle
    cuts: Callable[[Book], Iterable[int]] | None = None  # other times that no sum may straddle
    # For a key of a thread: whether the thread has a value. It lets the ledger do the filtering.
    has: Callable[[NamedThread, str], bool] | None = None
    find: Callable[[Book, str], str] | None = None  # from what a user types to a value
    shorten: Callable[[set[str]], dict[str, str]] | None = None
    absent: str = NONE  # the name of the group without a value
    hidden_as: str | None = None  # the field whose stand-ins its values get; None if they are safe
    safe_values: tuple[str, ...] = ()
    spans_sessions: bool = False  # its rows say how many sessions they have, and when
    note: str = ""  # what a reader of its rows must know


def _period(period: str, title: str) -> Key:
    def reader(book: Book) -> Reader:
        label = partial(period_label, period, first_weekday=book.first_weekday)
        return lambda row: label(book.moment(row.time).date()) if row.time else None

    def find(book: Book, typed: str) -> str:
        if period != "month" and is_month(typed):
            raise ValueError(f"{typed!r} is a month. Give a date, or month={typed}.")
        return period_label(period, first_day(typed, book.zone, book.now), book.first_weekday)

    return Key(title, reader, period=period, find=find, absent=UNKNOWN)


def _of_thread(field: str) -> Callable[[Book], Reader]:
    value = attrgetter(field)

    def reader(book: Book) -> Reader:
        threads = book.threads
        return lambda row: value(threads[row.thread])

    return reader


def _thread(title: str, field: str, hidden_as: str | None, safe: tuple[str, ...] = ()) -> Key:
    def has(thread: NamedThread, wanted: str) -> bool:
        return is_same(getattr(thread, field), wanted)

    return Key(
        title, _of_thread(field), ("thread",), has=has, hidden_as=hidden_as, safe_values=safe
    )


def _place(title: str, field: str, has: Callable[[NamedThread, str], bool]) -> Key:
    def find(book: Book, typed: str) -> str:
        from tokenbook.engine.lookup import find_project

        return typed if typed == UNKNOWN else find_project(book, typed)

    return Key(
        title,
        _of_thread(field),
        ("thread",),
        has=lambda one, path: not getattr(one, field) if path == UNKNOWN else has(one, path),
        find=find,
        shorten=short_names,
        absent=UNKNOWN,
        hidden_as="project",
        safe_values=(UNKNOWN,),
        spans_sessions=True,
    )


def _label(title: str, field: str, note: str = "") -> Key:
    def reader(book: Book) -> Reader:
        labels, value = book.kept("labels", book.view.labels), attrgetter(field)
        return lambda row: value(labels[row.labels])

    return Key(title, reader, ("labels",), hidden_as=field, note=note)


def _find_session(book: Book, typed: str) -> str:
    from tokenbook.engine.lookup import find_session

    return find_session(book.view, typed)


def _prompt(book: Book) -> Reader:
    from tokenbook.engine.prompts import prompt_names

    return prompt_names(book)


def _find_prompt(book: Book, typed: str) -> str:
    from tokenbook.engine.prompts import find_prompt

    return find_prompt(book, typed)


def _of_tariff(field: str) -> Callable[[Book], Reader]:
    def reader(book: Book) -> Reader:
        tariffs, value = book.kept("tariffs", book.view.tariffs), attrgetter(field)
        return lambda row: value(tariffs[row.tariff])

    return reader


def _mode(book: Book) -> Reader:
    from tokenbook.engine.mode_log import mode_logs

    logs = mode_logs(book)

    def mode(row: Keyed) -> str | None:
        thread, log = book.threads[row.thread], logs.get(row.root)
        return log.mode_at(thread.session, row.time) if log and thread.role == MAIN else None

    return mode


def _mode_changes(book: Book) -> Iterable[int]:
    from tokenbook.engine.mode_log import mode_logs

    return {time for log in mode_logs(book).values() for time in log.times}


def _machine(book: Book) -> Reader:
    machines = book.view.machines()
    return lambda row: machines[row.root]


def _source(book: Book) -> Reader:
    sources = {number: root.source for number, root in book.view.roots.items()}
    return lambda row: sources[row.root]


def _from_real_names(key: str, reader: Callable[[Book], Reader]) -> Callable[[Book], Reader]:
    """For a key that stand-ins would not give: its values are worked out first, then hidden."""

    def hiding(book: Book) -> Reader:
        read = reader(book.unredacted)
        if not book.redaction:
            return read
        hide = cache(partial(book.redaction.hide, key))
        return lambda row: (value := read(row)) and hide(value)

    return hiding


def _group(book: Book) -> Reader:
    from tokenbook.engine.groups import group_finder

    find = book.kept(group_finder, lambda: group_finder(book))
    return lambda row: group.name if (group := find(row.thread)) else None


def _find_group(book: Book, typed: str) -> str:
    names = [group.name for group in book.config.groups]
    for name in names:
        if is_same(name, typed):
            return name
    known = f"The groups are {', '.join(names)}." if names else "Add it under [groups.NAME]."
    raise ValueError(f"config.toml has no group {typed!r}. {known}")


def _repo(book: Book) -> Reader:
    from tokenbook.engine.repos import repos

    find = repos(book).of_thread
    return lambda row: find(row.thread)


def _find_repo(book: Book, typed: str) -> str:
    from tokenbook.engine.repos import repos

    return repos(book).find(typed)


def _pull_request(book: Book) -> Reader:
    from tokenbook.engine.pull_requests import pull_requests

    find = pull_requests(book).of
    return lambda row: find(row.thread, row.time)


def _pull_request_changes(book: Book) -> Iterable[int]:
    from tokenbook.engine.pull_requests import pull_requests

    return set(pull_requests(book).changes())


def _find_pull_request(book: Book, typed: str) -> str:
    from tokenbook.engine.pull_requests import pull_requests

    return pull_requests(book).find(typed)


def _person(book: Book) -> Reader:
    from tokenbook.engine.people import people_by_root

    people = people_by_root(book)
    return lambda row: people[row.root]


KEYS = {
    "day": _period("day", "Day"),
    "week": _period("week", "Week of"),
    "month": _period("month", "Month"),
    "session": Key(
        "Session",
        _of_thread("session"),
        ("thread",),
        has=lambda thread, wanted: thread.session == wanted,
        find=_find_session,
        shorten=short_ids,
        hidden_as="session",
        spans_sessions=True,
    ),
    "project": _place("Project", "project", NamedThread.is_in),
    "directory": _place("Directory", "directory", lambda one, path: is_among(path, one.directory)),
    "model": Key("Model", _of_tariff("model"), absent=UNKNOWN, hidden_as="model"),
    "branch": _thread("Branch", "branch", "branch"),
    "agent": _thread("Agent", "agent", "agent_type", ROLES),
    "role": _thread("Role", "role", None),
    "purpose": _thread("Purpose", "purpose", None),
    "skill": _label("Skill", "skill"),
    "plugin": _label("Plugin", "plugin"),
    "mcp": _label(
        "MCP server",
        "mcp_server",
        "This is the whole cost of the responses that the client marks as using a server."
        " For the cost of its results alone, see: tokenbook context",
    ),
    "mode": Key("Mode", _mode, ("thread",), cuts=_mode_changes, hidden_as="mode"),
    "machine": Key("Machine", _machine, hidden_as="machine"),
    "source": Key("Source", _source),
    "provider": Key("Provider", _of_tariff("provider"), absent=UNKNOWN, hidden_as="provider"),
    "prompt": Key(
        "Prompt",
        _prompt,
        ("thread", "prompt_id"),
        find=_find_prompt,
        shorten=short_ids,
        absent=UNKNOWN,
        hidden_as="prompt_id",
    ),
    "repo": Key(
        "Repo",
        _from_real_names("repo", _repo),
        ("thread",),
        find=_find_repo,
        hidden_as="repository",
    ),
    "pr": Key(
        "Pull request",
        _from_real_names("pr", _pull_request),
        ("thread",),
        cuts=_pull_request_changes,
        find=_find_pull_request,
        hidden_as="pull_request",
    ),
    "group": Key(
        "Group", _from_real_names("group", _group), ("thread",), find=_find_group, hidden_as="group"
    ),
    "person": Key("Person", _from_real_names("person", _person), hidden_as="person"),
}


def is_same(value: str | None, wanted: str) -> bool:
    return (value or "").casefold() == wanted.casefold()


def parse_keys(given: Iterable[str]) -> list[str]:
    """Keys as they are typed, several to an item if separated by commas. Raises ValueError."""
    return list(dict.fromkeys(_known(key) for listed in given for key in listed.split(",")))


def parse_conditions(given: Iterable[str]) -> list[tuple[str, str]]:
    """From `KEY=VALUE`. Raises ValueError."""
    conditions = []
    for typed in given:
        key, equals, value = typed.partition("=")
        if not equals:
            raise ValueError(f"{typed!r} is not KEY=VALUE, as in model=claude-opus-5.")
        key, value = _known(key), value.strip()
        if value in (NONE, UNKNOWN):  # an empty path is refused, so a place keeps this name
            value = UNKNOWN if key in ("project", "directory") else ""
        conditions.append((key, value))
    return conditions


def _known(typed: str) -> str:
    if (key := typed.strip().lower()) not in KEYS:
        raise ValueError(f"{key!r} is not one of {', '.join(KEYS)}.")
    return key
