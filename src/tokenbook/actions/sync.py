"""Reads what is new in the logs, without a report."""

from typing import NamedTuple

from tokenbook.actions.status_summary import leave_summary
from tokenbook.engine.book.problems import Problems, where_we_looked
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.ledger.read.view import open_view


class SyncOutcome(NamedTuple):
    files_read: int
    bytes_read: int
    new_responses: int
    problems: Problems
    looked_in: str  # a sentence, if no session was found


def sync_history(workspace: Workspace, query: Query) -> SyncOutcome:
    roots = workspace.roots(query)
    with workspace.for_writing().synced(roots) as (ledger, synced):
        with open_view(ledger, roots) as view:
            problems = Problems.of(view, synced)
            is_empty = not (view.sessions() or view.sampled_sessions())
        leave_summary(workspace, ledger, roots)
    looked_in = where_we_looked(roots) if is_empty else ""
    return SyncOutcome(
        synced.files_read, synced.bytes_read, synced.new_responses, problems, looked_in
    )
