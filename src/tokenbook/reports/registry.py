"""Every report, by the name of its command. Its code is imported only when it is asked for."""

import sys
from importlib import import_module
from typing import Any

from tokenbook.core.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenbook.reports.definition import Report


def _folder(name: str, definition: str = "REPORT") -> str:
    return f"tokenbook.reports.{name}.report:{definition}"


# Command -> `module:name` of its definition, in the order of the help page.
REPORTS = {
    "session": _folder("session"),
    "overview": _folder("overview"),
    "daily": _folder("usage", "DAILY"),
    "weekly": _folder("usage", "WEEKLY"),
    "monthly": _folder("usage", "MONTHLY"),
    "sessions": _folder("usage", "SESSIONS"),
    "projects": _folder("usage", "PROJECTS"),
    "models": _folder("usage", "MODELS"),
    "usage": _folder("usage"),
    "prompts": _folder("prompts"),
    "advise": _folder("advise"),
    "graph": _folder("graph"),
    "export": _folder("export"),
    "report": _folder("report"),
    "audit": _folder("audit"),
    "cache": _folder("cache"),
    "context": _folder("context"),
    "whatif": _folder("whatif"),
    "limits": _folder("limits"),
    "blocks": _folder("blocks"),
    "modes": _folder("modes"),
    "docs": _folder("docs"),
    "statement": _folder("statement"),
    "budget": _folder("budget"),
    "prices": _folder("prices"),
    "directories": _folder("directories"),
}


def report_named(name: str) -> "Report[Any]":
    if name not in REPORTS:
        raise BadInput(f"{name!r} is not a report. The reports are {', '.join(REPORTS)}.")
    module, _, definition = REPORTS[name].partition(":")
    report: Report[Any] = getattr(import_module(module), definition)
    return report


def command_of(report: "Report[Any]") -> str:
    """It imports nothing, since the module of a report that is at hand is loaded already."""
    for name, place in REPORTS.items():
        module, _, definition = place.partition(":")
        if getattr(sys.modules.get(module), definition, None) is report:
            return f"tokenbook {name}"
    return "tokenbook"
