"""The tables that only hold what was worked out from the others, and can be made again."""

import sqlite3

CACHES = ("results", "result_sets", "changes")


def discard_caches(db: sqlite3.Connection) -> None:
    for table in CACHES:
        db.execute(f"DELETE FROM {table}")


def discard(db: sqlite3.Connection) -> None:
    """For whatever removes responses or other facts, or renumbers responses."""
    discard_caches(db)
    db.execute("DELETE FROM settled")
    db.execute("DELETE FROM settled_roots")
    db.execute("UPDATE paired SET until = 0")
