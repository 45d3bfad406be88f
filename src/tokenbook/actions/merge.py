"""Adds dumps and files of telemetry to the history."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from tokenbook.actions.status_summary import leave_summary
from tokenbook.core import files, paths
from tokenbook.engine.book.workspace import Workspace
from tokenbook.ledger.exchange.dump_format import BadFile, read_dump
from tokenbook.ledger.exchange.event_files import EventFiles, holds_events
from tokenbook.ledger.exchange.merge import Merged, merge
from tokenbook.ledger.exchange.shared_folder import SharedFolders
from tokenbook.ledger.exchange.telemetry import receive
from tokenbook.ledger.roots.identity import this_machine
from tokenbook.sources.ci import current_job
from tokenbook.sources.claude.telemetry import Event

_WAIT_SECONDS = 3.0  # for another writer. After a refusal, Claude Code sends its events again


class MergeOutcome(NamedTuple):
    merged: Merged
    telemetry: EventFiles
    folders: SharedFolders | None  # if any was named


def merge_files(workspace: Workspace, typed: Sequence[str], are_mine: bool) -> MergeOutcome:
    given = [os.path.expanduser(path) for path in typed]
    places = list(filter(os.path.isdir, given))
    named = [path for path in given if path not in places]
    for path in named:
        _check(path)
    roots, ran_here = workspace.roots(), are_mine or current_job(workspace.environ)
    with workspace.for_writing().synced(roots) as (ledger, _):
        telemetry = EventFiles(this_machine(ledger) if ran_here else "")
        folders = SharedFolders(ledger.db, places, workspace.clock(), reads_all=are_mine)
        merged = merge(ledger, roots, named, telemetry, folders, are_mine)
        if named or folders.merged:
            leave_summary(workspace, ledger, roots)
    if merged.removed:
        files.remove(paths.audit_file(workspace.home))
    return MergeOutcome(merged, telemetry, folders if places else None)


def store_events(workspace: Workspace, events: Sequence[Event]) -> None:
    """Those that this machine's receiver was sent."""
    if events:
        # Transcripts first: an event that finds its partner waiting is the least work.
        with workspace.synced(workspace.roots()) as (ledger, _):
            receive(ledger, events, _WAIT_SECONDS)


def _check(path: str) -> None:
    """Reads a dump to its end, so that a bad one is refused before the ledger is opened."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise BadFile(f"{path} is not a file")
    if not holds_events(path):
        for _ in read_dump(path):
            pass
