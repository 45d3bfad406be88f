"""The answers to the slash commands, and to the start and the end of a session."""

import os
from contextlib import suppress

from tokenbook.actions.status_summary import refresh_summary, start_summary
from tokenbook.core import paths
from tokenbook.core.hook_events import SESSION_END
from tokenbook.core.text import encodable, printable
from tokenbook.engine.book.workspace import Caller, Syncing, Workspace, user_workspace
from tokenbook.frontends.hooks.event import CAVEMAN_STATS, TOKENBOOK, Event
from tokenbook.statusline.background import request_sync

Answer = dict[str, object] | None

_REPORT_SECONDS, _BACKGROUND_SECONDS = 3.0, 0.7
_VERBATIM = "Print the block below verbatim, inside a code fence, and add nothing to it."


def answer(event: Event) -> Answer:
    workspace = _workspace(event)
    if _is_left_to_caveman(workspace, event):
        return None
    output: Answer = None
    if event.command:
        output, is_synced = _command(workspace, event)
    elif event.name == SESSION_END:
        is_synced = refresh_summary(workspace)
    else:
        lines, is_synced = start_summary(workspace)
        # A system message is shown to the user, and never sent to the model.
        output = {"systemMessage": "\n".join(map(printable, lines))}
    # Only now: a forked process must not inherit an open SQLite connection.
    if not is_synced:
        with suppress(OSError):
            claude = workspace.settings_dir
            request_sync(paths.live_dir(claude, workspace.home), claude)
    return output


def _workspace(event: Event) -> Workspace:
    own = user_workspace()
    return own.changed(
        cwd=os.path.realpath(event.cwd) if os.path.isdir(event.cwd) else own.cwd,
        caller=Caller(encodable(event.session), event.transcript),
        syncing=Syncing(
            is_parallel=True,
            seconds=_REPORT_SECONDS if event.command else _BACKGROUND_SECONDS,
        ),
    )


def _is_left_to_caveman(workspace: Workspace, event: Event) -> bool:
    if event.command != CAVEMAN_STATS or event.typed.startswith(TOKENBOOK):
        return False
    from tokenbook.setup import hooks

    return hooks.has_caveman(workspace)


def _command(workspace: Workspace, event: Event) -> tuple[Answer, bool]:
    """With whether the ledger is known to be up to date."""
    from tokenbook.frontends.hooks.slash import slash_text

    is_stats = event.command == CAVEMAN_STATS
    shown = slash_text(workspace, event.arguments, "modes" if is_stats else None)
    if is_stats and not workspace.settings()["caveman_stats_free"]:
        what = f"The command failed. {_VERBATIM}" if shown.has_failed else _VERBATIM
        context = {"hookEventName": event.name, "additionalContext": f"{what}\n\n{shown.text}"}
        return {"hookSpecificOutput": context}, shown.is_synced
    # Blocking the prompt shows the reason to the user, with no request to the API.
    quiet = {"hookEventName": event.name, "suppressOriginalPrompt": True}
    return {"decision": "block", "reason": shown.text, "hookSpecificOutput": quiet}, shown.is_synced
