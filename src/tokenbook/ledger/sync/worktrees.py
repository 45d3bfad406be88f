"""Notes which directories are git worktrees, while their folders are still there to ask."""

import sqlite3
from functools import cache

from tokenbook.core.folders import checkout_on_disk, folder


def remember(db: sqlite3.Connection, root: int) -> None:
    """Called at the end of a root's sync, inside its transaction. A first answer stands."""
    [(checked, newest)] = db.execute(
        "SELECT coalesce((SELECT last_thread FROM worktree_checks WHERE root = ?), 0),"
        " coalesce((SELECT max(id) FROM threads), 0)",
        (root,),
    )
    if newest <= checked:
        return
    # Having responses in this root leaves out what is forgotten, and other machines' paths.
    visits = db.execute(
        "SELECT session, cwd FROM threads WHERE id > ?"
        " AND EXISTS (SELECT 1 FROM responses WHERE thread = threads.id AND root = ?)",
        (checked, root),
    )
    checkout = cache(checkout_on_disk)
    found = {(session, *tops) for session, cwd in visits if (tops := checkout(cwd))}
    # A main checkout is noted only where a worktree once was, so that it is not taken for that.
    known = {folder(cwd) for (cwd,) in db.execute("SELECT DISTINCT cwd FROM worktrees")}
    db.executemany(
        "INSERT OR IGNORE INTO worktrees (root, session, cwd, project) VALUES (?, ?, ?, ?)",
        [
            (root, name, top, main)
            for name, top, main in found
            if top != main or folder(top) in known
        ],
    )
    from tokenbook.ledger.sync import checkouts

    checkouts.remember(db, root, checked)
    db.execute("INSERT OR REPLACE INTO worktree_checks VALUES (?, ?)", (root, newest))
