"""The answers to the hooks that `hooks.event` found to be for us."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec import field
from msgspec.structs import asdict

from tokenbook.actions.status_summary import leave_summary
from tokenbook.core import paths
from tokenbook.core.hook_events import SESSION_END, SESSION_START
from tokenbook.core.text import encodable, printable
from tokenbook.engine.book.workspace import Caller, Syncing, Workspace, user_workspace
from tokenbook.frontends.hooks.event import CAVEMAN_STATS, TOKENBOOK, Event
from tokenbook.frontends.hooks.messages import budget_warnings, start_summary
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.sync.sync import Synced
from tokenbook.sources.source import STATUS_LINE
from tokenbook.statusline.background import request_sync

Answer = dict[str, object] | None

_REPORT_SECONDS, _BACKGROUND_SECONDS = 3.0, 0.7
_VERBATIM = "Print the block below verbatim, inside a code fence, and add nothing to it."


class _HookWorkspace(Workspace, frozen=True):
    """Remembers its syncs, since one that was cut short must go on even if the answer fails."""

    syncs: list[Synced] = field(default_factory=list)

    @contextmanager
    def synced(
        self, roots: Sequence[Root], is_callers_enough: bool = False
    ) -> Iterator[tuple[Ledger, Synced]]:
        with super().synced(roots, is_callers_enough) as (ledger, synced):
            self.syncs.append(synced)
            yield ledger, synced


def answer(event: Event, is_plugin: bool) -> Answer:
    workspace = _workspace(event)
    claude = workspace.settings_dir
    if _is_answered_elsewhere(workspace, event, is_plugin):
        return None
    output = _command(workspace, event) if event.command else _message(workspace, event)
    # Only now: a forked process must not inherit an open SQLite connection.
    if any(synced.is_cut_short for synced in workspace.syncs):
        with suppress(OSError):
            request_sync(paths.live_dir(claude, workspace.home), claude)
    return output


def _workspace(event: Event) -> _HookWorkspace:
    own = user_workspace()
    there = own.changed(
        cwd=os.path.realpath(event.cwd) if os.path.isdir(event.cwd) else own.cwd,
        caller=Caller(encodable(event.session), event.transcript),
        syncing=Syncing(
            is_parallel=True,
            seconds=_REPORT_SECONDS if event.command else _BACKGROUND_SECONDS,
        ),
    )
    return _HookWorkspace(**asdict(there))


def _is_answered_elsewhere(workspace: Workspace, event: Event, is_plugin: bool) -> bool:
    is_cavemans = event.command == CAVEMAN_STATS and not event.typed.startswith(TOKENBOOK)
    if not (is_plugin or is_cavemans):
        return False
    from tokenbook.setup import hooks

    return (is_plugin and hooks.are_installed(workspace)) or (
        is_cavemans and hooks.has_caveman(workspace)
    )


def _message(workspace: Workspace, event: Event) -> Answer:
    if event.name == SESSION_END:
        roots = workspace.roots(needs=STATUS_LINE)
        with workspace.synced(roots) as (ledger, _):
            leave_summary(workspace, ledger, roots)
        return None
    lines = start_summary(workspace) if event.name == SESSION_START else budget_warnings(workspace)
    # A system message is shown to the user, and never sent to the model.
    return {"systemMessage": "\n".join(map(printable, lines))} if lines else None


def _command(workspace: Workspace, event: Event) -> Answer:
    from tokenbook.frontends.hooks.slash import slash_text

    is_stats = event.command == CAVEMAN_STATS
    text, succeeded = slash_text(workspace, event.arguments, "modes" if is_stats else None)
    if is_stats and not workspace.settings()["caveman_stats_free"]:
        what = _VERBATIM if succeeded else f"The command failed. {_VERBATIM}"
        context = {"hookEventName": event.name, "additionalContext": f"{what}\n\n{text}"}
        return {"hookSpecificOutput": context}
    # Blocking the prompt shows the reason to the user, with no request to the API.
    quiet = {"hookEventName": event.name, "suppressOriginalPrompt": True}
    return {"decision": "block", "reason": text, "hookSpecificOutput": quiet}
