"""Adds a root. One that was forgotten as a whole gets its earlier forgets back."""

import os
import sqlite3

from tokenbook.ledger.db.database import Ledger, Root, inserted_id, root_columns

TOMBSTONE_TABLES = ("forgotten_responses", "forgotten_sessions")


def add_root(ledger: Ledger, root: Root) -> int:
    insert = "INSERT INTO roots (source, path, machine, ledger) VALUES (?, ?, ?, ?)"
    if not (number := ledger.root_id(root)):
        number = inserted_id(ledger.db.execute(insert, root_columns(root)))
        pass_on(ledger.db, absent(root), number)
    return number


def absent(root: Root) -> int:
    """The scope of a directory's marks while it is itself forgotten."""
    return scope_named(root.source, root.path, root.ledger or root.machine)


def scope_named(*parts: str) -> int:
    """A hash, so that it keeps no name. It is below zero, where no root's number is."""
    import hashlib  # slow to import, and a repeat report adds no root

    return -1 - int.from_bytes(hashlib.sha256(os.fsencode("\0".join(parts))).digest()[:7])


def pass_on(db: sqlite3.Connection, root: int, heir: int) -> None:
    """Pass a root's forgets to another number."""
    for table in TOMBSTONE_TABLES:
        db.execute(f"UPDATE OR REPLACE {table} SET root = ? WHERE root = ?", (heir, root))
