"""Removes data from the ledger, and from the free pages of its file."""

from collections.abc import Collection

from tokenbook.ledger import overlap
from tokenbook.ledger.database import Ledger, json_list
from tokenbook.ledger.store import FACTS, FORGOTTEN, TIMED

_ROOT_TABLES = ("responses", "files", *FORGOTTEN, *FACTS)
_SHARED_TABLES = {"threads": "thread", "labels": "labels", "tariffs": "tariff"}


def forget_roots(ledger: Ledger, roots: Collection[int]) -> None:
    """Remove every trace of these directories. Looking at one again reads it afresh."""
    with ledger.sole_writer():
        with ledger.transaction():
            for root in roots:
                for table in _ROOT_TABLES:
                    ledger.db.execute(f"DELETE FROM {table} WHERE root = ?", (root,))
                ledger.db.execute("DELETE FROM roots WHERE id = ?", (root,))
            _remove_unused_names(ledger)
        shrink(ledger)


def forget_threads(
    ledger: Ledger,
    roots: Collection[int],
    threads: Collection[int],
    sessions: Collection[str],
    now: int,
) -> None:
    """Remove these threads' responses, and all else about these sessions, for good."""
    db, listed = ledger.db, "(SELECT value FROM json_each(?))"
    with ledger.sole_writer():
        with ledger.transaction():
            for root in roots:
                for table in ("responses", "settled"):
                    db.execute(
                        f"INSERT OR IGNORE INTO forgotten_responses SELECT ?, key FROM {table}"
                        f" WHERE thread IN {listed} AND root IN {listed}",
                        (root, json_list(threads), json_list(roots)),
                    )
                for session in sessions:
                    db.execute(
                        "INSERT OR REPLACE INTO forgotten_sessions VALUES (?, ?, ?)",
                        (root, session, now),
                    )
                    for table in FACTS:
                        db.execute(
                            f"DELETE FROM {table} WHERE session = ? AND root = ?", (session, root)
                        )
            remove_forgotten(ledger)
        shrink(ledger)


def remove_forgotten(ledger: Ledger) -> bool:
    """Remove what is marked as forgotten, in the caller's transaction. True if there was any."""
    db, before = ledger.db, ledger.db.total_changes
    db.execute(
        "DELETE FROM responses WHERE (key, root) IN (SELECT key, root FROM forgotten_responses)"
    )
    has_gone_on = (
        "SELECT 1 FROM threads CROSS JOIN responses ON thread = threads.id"
        " WHERE session = gone.session AND root = gone.root"
    )
    for table in FACTS:
        # A session that the user went on with is known again, with its title.
        is_old = f"{table}.time <= until" if table in TIMED else f"NOT EXISTS ({has_gone_on})"
        db.execute(
            f"DELETE FROM {table} WHERE (session, root) IN"
            f" (SELECT session, root FROM forgotten_sessions) AND EXISTS"
            " (SELECT 1 FROM forgotten_sessions AS gone"
            f"  WHERE (root, session) = ({table}.root, {table}.session) AND {is_old})"
        )
    if has_removed := db.total_changes > before:
        _remove_unused_names(ledger)
    return has_removed


def shrink(ledger: Ledger) -> None:
    ledger.db.execute("VACUUM")
    with ledger.transaction():
        overlap.discard(ledger.db)
    ledger.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _remove_unused_names(ledger: Ledger) -> None:
    overlap.discard(ledger.db)
    for table, column in _SHARED_TABLES.items():
        ledger.db.execute(f"DELETE FROM {table} WHERE id NOT IN (SELECT {column} FROM responses)")
