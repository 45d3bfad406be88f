"""Answers one call of a tool."""

from collections.abc import Callable

from tokenbook.core.errors import BadInput, NotFound, TokenbookError
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.frontends.mcp.arguments import SESSION_ARGUMENTS, checked, without_flags
from tokenbook.frontends.mcp.caller import Found
from tokenbook.frontends.mcp.fitting import LONG_RESULT, SHORT_RESULT, clipped, fitted
from tokenbook.frontends.mcp.tools import CURRENT, MORE, Tool, Values
from tokenbook.present.data import Record
from tokenbook.reports.answer import ask
from tokenbook.reports.options import read_options
from tokenbook.reports.registry import report_named

_SYNC_SECONDS = 15  # after which the answer says that it is incomplete
_UNKNOWN_CALLER = (
    "Cannot tell which session is calling: that needs Claude Code, and a session that is being"
    ' saved. Give the id of a session. The usage tool lists them, with by=["session"].'
)
_NOT_LOGGED = (
    "The response that made this call was not in the log yet. So the cost is a lower bound, and the"
    " context may be one response old (null if there is no earlier one)."
)
_WHOSE = "the cost is the whole session's, and the size of the context is the main thread's."


def answer_call(
    workspace: Workspace, tool: Tool, arguments: Values, find_caller: Callable[[], Found | None]
) -> Record:
    given, report = checked(tool, arguments), report_named(tool.name)
    limit = LONG_RESULT if given.pop(MORE.name, False) or "top" in given else SHORT_RESULT
    current = [name for name in SESSION_ARGUMENTS if given.get(name, "").lower() == CURRENT]
    found, caller = None, None
    if tool.is_about_caller and given.keys() <= set(current):
        found = _certain(find_caller())
        caller, given = found.caller, {}
    elif current:
        found = _certain(find_caller())
        given |= dict.fromkeys(current, found.caller.session)
    asking = workspace.outside_any_shell().changed(
        caller=caller, syncing=Syncing(asks_git=True, seconds=_SYNC_SECONDS)
    )
    answer = ask(asking, report, given)
    data = ({"session": found.caller.session} if found else {}) | answer.data()
    data.pop("problems", None)  # there may be thousands, and a warning names the first
    data["notes"] = [*_about_caller(tool, found), *answer.warnings("json"), *data.get("notes", ())]
    return fitted(tool, data, limit, tool.dated_lists(read_options(report.options, given)))


def _certain(found: Found | None) -> Found:
    if found is None:
        raise TokenbookError(_UNKNOWN_CALLER)
    return found


def _about_caller(tool: Tool, found: Found | None) -> list[str]:
    if found is None:
        return []
    if not tool.is_about_caller:
        return [] if found.is_logged else [_NOT_LOGGED]
    if not found.is_logged:  # and only the log tells which thread called
        return [_NOT_LOGGED, f"If you are a subagent: {_WHOSE}"]
    return [f"You are a subagent: {_WHOSE}"] if found.is_subagent else []


def error_text(tool: Tool, error: Exception) -> str:
    """The cause and its fix, in the tool's own terms."""
    text = str(error)
    if isinstance(error, NotFound) and text.startswith(cause := str(error.__cause__)):
        # The rest is about other folders, which a tool cannot be given.
        text = f'{cause}. The usage tool lists what there is, with by=["session"] or ["project"].'
    elif isinstance(error, BadInput) and error.option:
        text = f"{error.option}: {text}"
    return clipped(without_flags(tool, text))
