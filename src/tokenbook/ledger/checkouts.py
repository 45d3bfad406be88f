"""Notes the repository of each folder that a session worked in, while git's files are there."""

import sqlite3
from functools import cache

from tokenbook.ledger.store import Store
from tokenbook.model.records import ON_DISK, Checkout, DefaultBranch
from tokenbook.sources.git_files import remote_of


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
