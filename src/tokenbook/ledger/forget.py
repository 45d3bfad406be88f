"""Removes data from the ledger, and from the free pages of its file."""

from collections.abc import Collection, Sequence

from tokenbook.ledger.database import Ledger, json_list
from tokenbook.ledger.store import SESSION_TABLES

_ROOT_TABLES = ("responses", "files", "forgotten_responses", "forgotten_sessions", *SESSION_TABLES)
_SHARED_TABLES = {"threads": "thread", "labels": "labels", "tariffs": "tariff"}


def forget_roots(ledger: Ledger, roots: Sequence[int]) -> None:
    """Remove every trace of these directories. Looking at one again reads it afresh."""
    with ledger.sole_writer():
        with ledger.transaction():
            for root in roots:
                for table in _ROOT_TABLES:
                    ledger.db.execute(f"DELETE FROM {table} WHERE root = ?", (root,))
                ledger.db.execute("DELETE FROM roots WHERE id = ?", (root,))
            _remove_unused_names(ledger)
        _shrink(ledger)


def forget_threads(
    ledger: Ledger,
    roots: Sequence[int],
    threads: Collection[int],
    sessions: Collection[str],
    now: int,
) -> None:
    """Remove these threads' responses, and all else about these sessions, for good."""
    db, listed = ledger.db, "(SELECT value FROM json_each(?))"
    with ledger.sole_writer():
        with ledger.transaction():
            for root in roots:
                db.execute(
                    "INSERT OR IGNORE INTO forgotten_responses SELECT ?, key FROM responses"
                    f" WHERE thread IN {listed} AND root IN {listed}",
                    (root, json_list(threads), json_list(roots)),
                )
            for root in roots:
                db.execute(
                    "DELETE FROM responses WHERE root = ?1"
                    " AND key IN (SELECT key FROM forgotten_responses WHERE root = ?1)",
                    (root,),
                )
                for session in sessions:
                    db.execute(
                        "INSERT OR REPLACE INTO forgotten_sessions VALUES (?, ?, ?)",
                        (root, session, now),
                    )
                    for table in SESSION_TABLES:
                        db.execute(
                            f"DELETE FROM {table} WHERE session = ? AND root = ?", (session, root)
                        )
            _remove_unused_names(ledger)
        _shrink(ledger)


def _remove_unused_names(ledger: Ledger) -> None:
    for table, column in _SHARED_TABLES.items():
        ledger.db.execute(f"DELETE FROM {table} WHERE id NOT IN (SELECT {column} FROM responses)")


def _shrink(ledger: Ledger) -> None:
    ledger.db.execute("VACUUM")
    ledger.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
