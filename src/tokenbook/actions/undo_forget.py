"""Undoes a forget, so that the logs or a backup can bring its work back."""

from collections.abc import Callable
from typing import NamedTuple

from tokenbook.actions.status_summary import leave_summary
from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.key import the_only
from tokenbook.ledger.db.database import Ledger
from tokenbook.ledger.forget.undo import (
    EarlierForget,
    forgets_named,
    forgotten_sessions,
    latest_forget,
    lift,
)
from tokenbook.ledger.read.view import open_view

Target = tuple[str, str]  # "session", "project" or "machine", and what was typed for it


class Undone(NamedTuple):
    forgets: list[EarlierForget]
    read_again: int  # responses that were still in the logs


def undo_forget(
    workspace: Workspace, target: Target | None, confirm_undated: Callable[[], None]
) -> Undone:
    """Without a target, the latest. Undated forgets go all at once, so they are asked about."""
    roots, writing = workspace.roots(), workspace.for_writing()
    with writing.synced(roots) as (ledger, _):
        forgets = _named(workspace, ledger, *target) if target else _latest(ledger)
        if forgets[0].time is None:
            confirm_undated()
        with open_view(ledger, roots) as view:
            before = view.count()
        lift(ledger, forgets)
    with writing.synced(roots) as (ledger, _):
        with open_view(ledger, roots) as view:
            after = view.count()
        leave_summary(workspace, ledger, roots)
    files.remove(paths.audit_file(workspace.home))
    return Undone(forgets, after - before)


def _latest(ledger: Ledger) -> list[EarlierForget]:
    if not (latest := latest_forget(ledger)):
        raise TokenbookError("there is no forget to undo.")
    return [latest]


def _named(workspace: Workspace, ledger: Ledger, kind: str, typed: str) -> list[EarlierForget]:
    names = [typed, workspace.path(typed)] if kind == "project" else [typed]
    if kind == "session":
        starting = forgotten_sessions(ledger, typed) if typed else []
        if named := [one for one in starting if forgets_named(ledger, [f"session {one}"])]:
            names = [typed if typed in named else the_only(named, typed, "sessions", "Type more")]
    if not (found := forgets_named(ledger, [f"{kind} {name}" for name in names])):
        raise TokenbookError(
            f"this ledger has no record of `forget --{kind}` with {typed!r}."
            " `tokenbook forget --undo` alone undoes the latest forget."
        )
    return found
