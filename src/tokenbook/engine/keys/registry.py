"""The grouping keys. One entry here makes a key work in --by, --where, completion and redaction."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import first_day, is_month, period_label
from tokenbook.engine.book.threads import ROLES, NamedThread, is_among
from tokenbook.engine.keys import readers
from tokenbook.engine.keys.readers import Keyed as Keyed
from tokenbook.engine.keys.readers import Reader
from tokenbook.engine.keys.short_names import short_ids, short_names
from tokenbook.ledger.read.sums import AT_LINKS

UNKNOWN, NONE = "(unknown)", "(none)"


class Key(Struct, frozen=True):
    title: str
    reader: Callable[[Book], Reader]
    split: tuple[str, ...] = ()  # the ledger's columns that it is read from, besides the tariff
    period: str | None = None  # that no sum may straddle
    cuts: Callable[[Book], Iterable[int]] | None = None  # other times that no sum may straddle
    # For a key of a thread: whether the thread has a value. It lets the ledger do the filtering.
    has: Callable[[NamedThread, str], bool] | None = None
    of_thread: Callable[[NamedThread], str] | None = None  # that value, if its letter case may vary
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


def _thread(title: str, field: str, hidden_as: str | None, safe: tuple[str, ...] = ()) -> Key:
    return Key(
        title,
        readers.of_thread(field),
        ("thread",),
        has=lambda thread, wanted: getattr(thread, field) == wanted,
        of_thread=attrgetter(field),
        hidden_as=hidden_as,
        safe_values=safe,
    )


def _place(title: str, field: str, has: Callable[[NamedThread, str], bool]) -> Key:
    def find(book: Book, typed: str) -> str:
        from tokenbook.engine.keys.lookup import find_project

        return typed if typed == UNKNOWN else find_project(book, typed)

    return Key(
        title,
        readers.of_thread(field),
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
        labels, value = book.labels, attrgetter(field)
        return lambda row: value(labels[row.labels])

    return Key(title, reader, ("labels",), hidden_as=field, note=note)


KEYS = {
    "day": _period("day", "Day"),
    "week": _period("week", "Week of"),
    "month": _period("month", "Month"),
    "session": Key(
        "Session",
        readers.of_thread("session"),
        ("thread",),
        has=lambda thread, wanted: thread.session == wanted,
        find=readers.typed_session,
        shorten=short_ids,
        hidden_as="session",
        spans_sessions=True,
    ),
    "project": _place("Project", "project", NamedThread.is_in),
    "directory": _place("Directory", "directory", lambda one, path: is_among(path, one.directory)),
    "model": Key("Model", readers.of_tariff("model"), absent=UNKNOWN, hidden_as="model"),
    "branch": _thread("Branch", "branch", "branch"),
    "agent": _thread("Agent", "agent", "agent_type", ROLES),
    "role": _thread("Role", "role", None),
    "purpose": _thread("Purpose", "purpose", None),
    "skill": _label("Skill", "skill"),
    "plugin": _label("Plugin", "plugin"),
    "mcp": _label(
        "MCP server",
        "mcp_server",
        "This is the whole cost of the responses that Claude Code marks as using a server."
        " For the cost of the server's results alone, see: tokenbook context",
    ),
    "mode": Key(
        "Mode", readers.read_mode, ("thread",), cuts=readers.mode_changes, hidden_as="mode"
    ),
    "machine": Key("Machine", readers.read_machine, hidden_as="machine"),
    "source": Key("Source", readers.read_source),
    "provider": Key(
        "Provider", readers.of_tariff("provider"), absent=UNKNOWN, hidden_as="provider"
    ),
    "prompt": Key(
        "Prompt",
        readers.read_prompt,
        ("thread", "prompt_id"),
        find=readers.typed_prompt,
        shorten=short_ids,
        absent=UNKNOWN,
        hidden_as="prompt_id",
    ),
    "repo": Key(
        "Repo",
        readers.from_real_names("repo", readers.read_repo),
        ("thread",),
        find=readers.typed_repo,
        hidden_as="repository",
    ),
    "pr": Key(
        "Pull request",
        readers.from_real_names("pr", readers.read_pull_request),
        ("thread", AT_LINKS),
        find=readers.typed_pull_request,
        hidden_as="pull_request",
        note="A pull request counts all the work on its branch, once Claude Code has linked it to a"
        " session. On a default branch such as main, it counts only that session's work.",
    ),
    "group": Key(
        "Group",
        readers.from_real_names("group", readers.read_group),
        ("thread",),
        find=readers.typed_group,
        hidden_as="group",
    ),
    "person": Key(
        "Person", readers.from_real_names("person", readers.read_person), hidden_as="person"
    ),
}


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
