"""Corrects what an earlier parser stored under a key that today's no longer gives."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import astuple
from msgspec.structs import replace as changed

from tokenbook.ledger import overlap
from tokenbook.ledger.database import json_list
from tokenbook.sources.records import Group, OldKey


def replace(db: sqlite3.Connection, root: int, keys: Sequence[OldKey]) -> None:
    """Move rows and forgets to their new keys. `root` is about to be given its own rows again."""
    if not keys:
        return
    pairs = list(map(astuple, keys))
    db.executemany("INSERT OR REPLACE INTO old_keys VALUES (?, ?)", pairs)
    db.executemany(
        "UPDATE OR IGNORE forgotten_responses SET key = ?2 WHERE key = ?1 AND ?2 != ''", pairs
    )
    before = db.total_changes
    db.executemany(
        f"UPDATE OR IGNORE responses SET key = ?2 WHERE key = ?1 AND ?2 != '' AND root != {root:d}",
        pairs,
    )
    db.executemany("DELETE FROM responses WHERE key = ?", [(key,) for key, _ in pairs])
    if db.total_changes > before:
        overlap.discard(db)


def stored(db: sqlite3.Connection) -> Iterator[OldKey]:
    return (OldKey(*row) for row in db.execute("SELECT key, new_key FROM old_keys ORDER BY key"))


def new_keys(db: sqlite3.Connection, keys: Iterable[str]) -> dict[str, str]:
    """Today's key for each of these that is an old one; empty if it was no response."""
    query = "SELECT key, new_key FROM old_keys WHERE key IN (SELECT value FROM json_each(?))"
    return dict(db.execute(query, (json_list(keys),)))


def updated(db: sqlite3.Connection, groups: list[Group]) -> list[Group]:
    """Responses from a dump, which may be older than the correction, under today's keys."""
    new = new_keys(db, (usage.key for group in groups for usage in group.usages))
    return [
        Group(
            group.setting,
            [changed(one, key=key) for one in group.usages if (key := new.get(one.key, one.key))],
        )
        for group in groups
    ]
