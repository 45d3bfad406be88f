"""Corrects what an earlier parser stored under a key that today's no longer gives."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace as changed

from tokenbook.ledger.db import derived
from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.write.tombstones import SCOPE
from tokenbook.model.records import OldKey, ResponseGroup


def replace(db: sqlite3.Connection, root: int, keys: Sequence[OldKey]) -> None:
    """Move rows and forgets to their new keys. `root` is about to be given its own rows again.

    Its old rows are deleted, not moved, so that nothing wrong in them is settled with the new.
    """
    new = {one.key: one.new_key for one in keys if one.key != one.new_key}
    if not new:
        return
    db.executemany("INSERT OR REPLACE INTO old_keys VALUES (?, ?)", new.items())
    before = db.total_changes
    held = [(key, new[key]) for key in _held(db, "responses", new)]
    db.executemany(
        f"UPDATE OR IGNORE responses SET key = ?2 WHERE key = ?1 AND ?2 != '' AND root != {root:d}",
        held,
    )
    db.executemany("DELETE FROM responses WHERE key = ?", [(key,) for key, _ in held])
    if forgotten := [(key, new[key]) for key in _held(db, "forgotten_responses", new) if new[key]]:
        _forget_under_new_keys(db, forgotten)
    if db.total_changes > before:
        derived.discard(db)


def _held(db: sqlite3.Connection, table: str, keys: Iterable[str]) -> list[str]:
    query = f"SELECT DISTINCT key FROM {table} WHERE key IN {JSON_LIST}"
    return [key for (key,) in db.execute(query, (json_list(keys),))]


def _forget_under_new_keys(db: sqlite3.Connection, pairs: list[tuple[str, str]]) -> None:
    db.executemany("UPDATE OR IGNORE forgotten_responses SET key = ?2 WHERE key = ?1", pairs)
    # The line that gives the new key may have been stored before the one that gives the old.
    db.executemany(
        "DELETE FROM responses WHERE key = ?1 AND EXISTS (SELECT 1 FROM forgotten_responses AS gone"
        f" WHERE gone.key = ?1 AND (gone.root = responses.root OR reach > {SCOPE}))",
        [(key,) for _, key in pairs],
    )


def stored(db: sqlite3.Connection) -> Iterator[OldKey]:
    return (OldKey(*row) for row in db.execute("SELECT key, new_key FROM old_keys ORDER BY key"))


def new_keys(db: sqlite3.Connection, keys: Iterable[str]) -> dict[str, str]:
    """Today's key for each of these that is an old one; empty if it was no response."""
    query = f"SELECT key, new_key FROM old_keys WHERE key IN {JSON_LIST}"
    return dict(db.execute(query, (json_list(keys),)))


def updated(db: sqlite3.Connection, groups: list[ResponseGroup]) -> list[ResponseGroup]:
    """Responses from a dump, which may be older than the correction, under today's keys."""
    new = new_keys(db, (usage.key for group in groups for usage in group.usages))
    if not new:
        return groups
    renamed = (
        ResponseGroup(
            group.setting,
            [changed(one, key=key) for one in group.usages if (key := new.get(one.key, one.key))],
        )
        for group in groups
    )
    return [group for group in renamed if group.usages]
