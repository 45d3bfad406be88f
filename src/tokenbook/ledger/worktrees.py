"""Notes which directories are git worktrees, while their folders are still there to ask."""

import sqlite3


def remember(db: sqlite3.Connection, root: int) -> None:
    """Called at the end of a root's sync, inside its transaction."""
