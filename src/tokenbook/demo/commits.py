"""Made-up commits, and what became of them. The demo has no clone that git could be asked about."""

import random

from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.ledger.write.store import Store
from tokenbook.model import records

_IN_REVIEW_MS = 5 * DAY_MS
_FATES = {records.MERGED: 16, records.UNMERGED: 1, records.REVERTED: 1, "": 3}  # "": no commit


def add_commits(workspace: Workspace) -> None:
    """Most sessions end with one."""
    roots = workspace.roots()
    with workspace.for_writing().synced(roots) as (ledger, _):
        with book_of(workspace, ledger, Query(), roots) as book:
            threads = {one.id: one for one in book.threads.of_sessions()}
            last = {threads[one.thread].session: one for one in book.view.requests(threads)}
        with ledger.sole_writer(), ledger.transaction():
            for session, request in last.items():
                rng, thread, time = (
                    random.Random(session),
                    threads[request.thread],
                    request.time or 0,
                )
                [outcome] = rng.choices(list(_FATES), list(_FATES.values()))
                if not outcome:
                    continue
                if book.now - time < _IN_REVIEW_MS and thread.branch not in records.USUAL_DEFAULTS:
                    outcome = records.UNMERGED
                made = session, time, f"{rng.getrandbits(28):07x}", thread.cwd
                store = Store(ledger.db, request.root)
                store.merge("commits", [records.Commit(*made, thread.branch)])
                store.merge("outcomes", [records.CommitOutcome(*made, time, outcome=outcome)])
