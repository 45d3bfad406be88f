"""Notes the repository of each folder that a session worked in, while git's files are there."""

import sqlite3
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace

from tokenbook.ledger.write.store import Store
from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import MAIN_THREAD, ON_DISK, Checkout, DefaultBranch, PullRequest
from tokenbook.sources.git.files import remote_of


def remember(db: sqlite3.Connection, root: int, after_thread: int) -> None:
    """A first answer stands. A borrowed directory's paths are another disk's, so it gets none."""
    [(is_own, family)] = db.execute("SELECT is_own, family FROM roots WHERE id = ?", (root,))
    if not is_own:
        return
    visits = db.execute(
        """SELECT DISTINCT session, cwd FROM threads WHERE id > ?1 AND EXISTS (
               SELECT 1 FROM responses WHERE thread = threads.id
               AND +root IN (SELECT id FROM roots WHERE id = ?2 OR family = ?3))""",
        (after_thread, root, family),
    ).fetchall()
    remote_at, store = cache(remote_of), Store(db, root)
    known = "SELECT repository FROM checkouts WHERE (session, cwd, root) = (?, ?, ?) AND rank <= ?"
    for session, cwd in visits:
        if not (remote := remote_at(cwd)):
            continue
        if not db.execute(known, (session, cwd, root, ON_DISK)).fetchall():
            store.merge("checkouts", [Checkout(session, cwd, ON_DISK, remote.repository)])
        if remote.default_branch:
            store.merge("default_branches", [DefaultBranch(session, *remote)])


def with_branches(db: sqlite3.Connection, links: list[PullRequest]) -> Iterator[PullRequest]:
    """A link without one gets that of its session's last response before it, else the first after.

    If there is no response yet, it is left for the next reading to repeat.
    """
    nearest = f"""
        SELECT branch FROM threads CROSS JOIN responses ON thread = threads.id
        WHERE session = ?1 AND agent = '{MAIN_THREAD}' AND claim_rank != {EVENT_RANK}
        AND time IS NOT NULL ORDER BY time > ?2, abs(time - ?2) LIMIT 1"""
    for link in links:
        found = [(link.branch,)] if link.branch else db.execute(nearest, (link.session, link.time))
        yield from (replace(link, branch=branch) for (branch,) in found)
