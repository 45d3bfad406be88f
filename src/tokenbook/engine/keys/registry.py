"""The grouping keys. One entry here makes a key work in --by, --where, completion and redaction."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import first_day, is_month, period_label
from tokenbook.engine.book.threads import ROLES, NamedThread
from tokenbook.engine.book.threads import UNKNOWN as UNKNOWN
from tokenbook.engine.keys.key import NONE as NONE
from tokenbook.engine.keys.key import Key as Key
from tokenbook.engine.keys.key import Keyed as Keyed
from tokenbook.engine.keys.key import Reader
from tokenbook.engine.keys.short_names import short_ids, short_names
from tokenbook.ledger.read.sums import AT_LINKS
from tokenbook.sources.source import Lazy


def _in(module: str, name: str) -> Lazy:
    """A key's own module is imported only when the key is used, since `daily` needs none."""
    return Lazy(f"{__package__}.{module}", name)


def _of_thread(field: str) -> Callable[[Book], Reader]:
    def reader(book: Book) -> Reader:
        threads, value = book.threads, attrgetter(field)
        return lambda row: value(threads[row.thread])

    return reader


def _of_tariff(field: str) -> Callable[[Book], Reader]:
    def reader(book: Book) -> Reader:
        tariffs, value = book.tariffs, attrgetter(field)
        return lambda row: value(tariffs[row.tariff])

    return reader


def _by_root(names: dict[int, str]) -> Reader:
    return lambda row: names[row.root]


def _sources(book: Book) -> Reader:
    return _by_root({number: root.source for number, root in book.view.roots.items()})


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
        _of_thread(field),
        ("thread",),
        has=lambda thread, wanted: getattr(thread, field) == wanted,
        of_thread=attrgetter(field),
        hidden_as=hidden_as,
        safe_values=safe,
    )


def _place(title: str, field: str, has: Callable[[NamedThread, str], bool]) -> Key:
    return Key(
        title,
        _of_thread(field),
        ("thread",),
        has=has,
        find=_in("projects", f"find_{field}"),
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
        _of_thread("session"),
        ("thread",),
        has=lambda thread, wanted: thread.session == wanted,
        find=_in("lookup", "typed_session"),
        shorten=short_ids,
        hidden_as="session",
        spans_sessions=True,
    ),
    "project": _place("Project", "project", NamedThread.is_chosen_by),
    "directory": _place("Directory", "directory", NamedThread.began_in),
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
        "This is the whole cost of the responses that Claude Code marks as using a server."
        " For the cost of the server's results alone, see: tokenbook context",
    ),
    "mode": Key(
        "Mode", _in("modes", "reader"), ("thread",), cuts=_in("modes", "changes"), hidden_as="mode"
    ),
    "machine": Key("Machine", lambda book: _by_root(book.view.machines()), hidden_as="machine"),
    "source": Key("Source", _sources),
    "provider": Key("Provider", _of_tariff("provider"), absent=UNKNOWN, hidden_as="provider"),
    "prompt": Key(
        "Prompt",
        _in("prompts", "prompt_names"),
        ("thread", "prompt_id"),
        find=_in("prompts", "find_prompt"),
        shorten=short_ids,
        absent=UNKNOWN,
        hidden_as="prompt_id",
    ),
    "repo": Key(
        "Repo",
        _in("repos", "reader"),
        ("thread",),
        find=_in("repos", "find"),
        needs_real_names=True,
        hidden_as="repository",
        tagged_as="repo",
        follows_tags=("pr",),
    ),
    "pr": Key(
        "Pull request",
        _in("pull_requests", "reader"),
        ("thread", AT_LINKS),
        find=_in("pull_requests", "find"),
        needs_real_names=True,
        hidden_as="pull_request",
        tagged_as="pr",
        note="A pull request has the work on its commits and its branch. On a default branch such"
        " as main, a link gives it only that session's work.",
    ),
    "commit": Key(
        "Commit",
        _in("commits", "commit_reader"),
        ("thread", AT_LINKS),
        find=_in("commits", "find_commit"),
        shorten=short_ids,
        needs_real_names=True,
        hidden_as="sha",
        note="A response belongs to the next commit that its session made in its repo.",
    ),
    "outcome": Key(
        "Outcome",
        _in("commits", "outcome_reader"),
        ("thread", AT_LINKS),
        find=_in("commits", "find_outcome"),
        absent=UNKNOWN,
        needs_real_names=True,
        note="An outcome is what became of a session's next commit, as far as"
        " your clone knows. It is unknown if the clone or the commit is not there, or if the"
        " agent's log names no commits.",
    ),
    "tag": Key(
        "Tag", lambda _: lambda _: None, needs_real_names=True, hidden_as="tag", tagged_as="tag"
    ),
    "group": Key(
        "Group",
        _in("groups", "reader"),
        ("thread",),
        find=_in("groups", "find"),
        needs_real_names=True,
        hidden_as="group",
        follows_tags=("repo", "pr"),
    ),
    "person": Key(
        "Person",
        lambda book: _by_root(_in("people", "people_by_root")(book)),
        needs_real_names=True,
        hidden_as="person",
        tagged_as="person",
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
