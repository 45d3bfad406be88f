"""Which reports an agent may ask for, with which options, and what it is told about them."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from tokenbook.engine.keys.registry import KEYS
from tokenbook.reports.options import Option
from tokenbook.reports.registry import report_named

CURRENT = "current"  # in place of an id: the caller's session
MORE = Option("more", "", "A longer answer.", kind="switch")  # the server's own, for every tool

Values = Mapping[str, Any]


class Tool(Struct, frozen=True):
    """A report of the registry, under the same name."""

    name: str
    description: str
    arguments: tuple[str, ...]  # names of the report's options
    is_about_caller: bool = False  # unless an argument says what else it is about
    main_lists: tuple[str, ...] = ()  # the keys of those that answer the question
    omitted: tuple[str, ...] = ()  # keys at any depth, or whole paths, that add too little
    details: tuple[str, ...] = ()  # the same, for what only a longer answer has
    has_own_titles: bool = False  # its `title` keys are our words, and not a session's title
    # The lists that run oldest first, given the arguments. A cut keeps their end.
    dated_lists: Callable[[Values], tuple[str, ...]] = lambda _: ()

    @property
    def options(self) -> list[Option]:
        offered = {option.name: option for option in report_named(self.name).options}
        return [*(offered[name] for name in self.arguments), MORE]


def _dated_rows(given: Values) -> tuple[str, ...]:
    first_key = given["by"][0]
    is_dated = KEYS[first_key].period or first_key == "session"
    return ("rows",) if is_dated and not (given["sort"] or given["top"]) else ()


_TOOLS = (
    Tool(
        "session",
        "How full this session's context is (the main thread's), and what the session has cost,"
        " with its subagents.",
        ("id",),
        is_about_caller=True,
        omitted=("rows", "main", "subagents", "compaction_calls", "hidden_calls"),
    ),
    Tool(
        "usage",
        "Tokens and cost of all sessions, in total and grouped by day, project, model and more.",
        ("by", "since", "until", "project", "session", "where", "sort", "top"),
        main_lists=("rows",),
        omitted=("points",),
        dated_lists=_dated_rows,
    ),
    Tool(
        "advise",
        "What should change to cost less: ranked advice for recent work, or for one session."
        " Savings are replays or bounds, not measured. Ask the user before changing a setting.",
        ("id", "since", "project"),
        main_lists=("advice", "applied", "applied.harms"),
        omitted=("settings", "sessions", "prompts", "file"),
        details=(
            *("whatif_command", "trial_command"),
            *("applied.notes", "sessions_for", "sessions_against", "took_effect"),
        ),
        has_own_titles=True,
        dated_lists=lambda _: ("applied",),
    ),
    Tool(
        "context",
        "What fills this session's context (tool results, files, start-up), and what that cost."
        " With since or project, it is about all sessions there.",
        ("id", "since", "project"),
        is_about_caller=True,
        main_lists=("items",),
    ),
    Tool(
        "cache",
        "When this session paid again for cached tokens, why, and what that cost."
        " With since or project, it is about all sessions there.",
        ("id", "since", "project"),
        is_about_caller=True,
        main_lists=("causes",),
    ),
    Tool(
        "limits",
        "How much of the subscription's 5-hour and 7-day limits is used, and by what.",
        ("since", "source"),
        main_lists=("windows", "other_sources", "other_sources.windows"),
        omitted=("history",),
        dated_lists=lambda _: ("windows", "blocks"),
    ),
)
TOOLS = {tool.name: tool for tool in _TOOLS}
