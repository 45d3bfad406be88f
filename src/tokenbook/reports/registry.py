"""Every report, by the name of its command. Its code is imported only when it is asked for."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenbook.core.errors import BadInput

if TYPE_CHECKING:
    from tokenbook.reports.definition import Report

# The headings of `help all`.
TOPICS = USE, WHY, SPEND, SHARE, HISTORY, SET_UP = (
    "See what you used",
    "Find out why",
    "Spend less",
    "Watch and share",
    "Keep and move your history",
    "Set up",
)


class Command(NamedTuple):
    """What is known of a command before it is imported. Its summary is its help's first line."""

    place: str  # where it is defined
    topic: str | None  # None keeps it out of the help
    examples: Mapping[str, str] = {}  # the words after `tokenbook` -> what they give
    uses_own_setup: bool = False  # it reads or runs the user's own agent, so `demo` refuses it


def _folder(name: str, definition: str = "REPORT") -> str:
    return f"tokenbook.reports.{name}.report:{definition}"


REPORTS = {
    "session": Command(
        _folder("session"),
        USE,
        {"session": "The current session", "session --project shop": "The newest in a project"},
    ),
    "overview": Command(
        _folder("overview"), USE, {"overview --by project": "Split the cost by project"}
    ),
    "daily": Command(
        _folder("usage", "DAILY"),
        USE,
        {"daily --since 7d": "The last week", "daily -o days.csv": "For a spreadsheet"},
    ),
    "weekly": Command(_folder("usage", "WEEKLY"), USE, {"weekly --project shop": "One project"}),
    "monthly": Command(
        _folder("usage", "MONTHLY"), USE, {"monthly --source claude": "Only Claude Code"}
    ),
    "sessions": Command(
        _folder("usage", "SESSIONS"), USE, {"sessions --top 5": "The five most expensive"}
    ),
    "projects": Command(
        _folder("usage", "PROJECTS"), USE, {"projects --since 30d": "The last 30 days"}
    ),
    "models": Command(_folder("usage", "MODELS"), USE, {"models --since today": "Today's models"}),
    "usage": Command(
        _folder("usage"),
        USE,
        {
            "usage --by project,branch": "Each branch of each project",
            "usage --by agent": "The main thread and each type of subagent",
        },
    ),
    "blocks": Command(_folder("blocks"), USE, {"blocks --since 7d": "The last week"}),
    "limits": Command(_folder("limits"), USE, {"limits --since 7d": "The last week"}),
    "prompts": Command(
        _folder("prompts"), WHY, {"prompts --top 5": "The five most expensive of the last week"}
    ),
    "context": Command(_folder("context"), WHY, {"context --since 7d": "The last week"}),
    "cache": Command(_folder("cache"), WHY, {"cache --since 7d": "The last week"}),
    "docs": Command(_folder("docs"), WHY, {"docs": "This folder"}),
    "modes": Command(_folder("modes"), WHY, {"modes --all": "Every session"}),
    "audit": Command(_folder("audit"), WHY, {"audit": "Every session"}),
    "prices": Command(
        _folder("prices"),
        WHY,
        {"prices": "The models that you use", "prices claude-opus-5": "One model"},
    ),
    "advise": Command(
        _folder("advise"),
        SPEND,
        {"advise": "From the last 30 days", "advise --project shop": "For one project"},
    ),
    "whatif": Command(
        _folder("whatif"),
        SPEND,
        {
            "whatif --model opus=claude-sonnet-5": "With a cheaper model",
            "whatif --compact-at 150k": "With earlier compactions",
        },
    ),
    "budget": Command(
        _folder("budget"),
        SPEND,
        {"budget": "Each budget", "budget --check": "Exit with 1 if one is reached"},
    ),
    "graph": Command(_folder("graph"), SHARE, {"graph --type all": "Every chart"}),
    "export": Command(_folder("export"), SHARE, {"export -o session.html": "Save a page"}),
    "report": Command(
        _folder("report"),
        SHARE,
        {
            "report --since 7d": "The last week",
            "report --redact -o all.html": "A page without your names",
        },
    ),
    "statement": Command(
        _folder("statement"),
        SHARE,
        {"statement --since 30d -o statement.html": "A page with a line for each repo"},
    ),
    "directories": Command(_folder("directories"), HISTORY, {"directories": "List them"}),
}


def report_named(name: str) -> "Report[Any]":
    if name not in REPORTS:
        raise BadInput(f"{name!r} is not a report. The reports are {', '.join(REPORTS)}.")
    module, _, definition = REPORTS[name].place.partition(":")
    report: Report[Any] = getattr(import_module(module), definition)
    return report


def command_of(report: "Report[Any]") -> str:
    """It imports nothing, since the module of a report that is at hand is loaded already."""
    for name, command in REPORTS.items():
        module, _, definition = command.place.partition(":")
        if getattr(sys.modules.get(module), definition, None) is report:
            return f"tokenbook {name}"
    return "tokenbook"
