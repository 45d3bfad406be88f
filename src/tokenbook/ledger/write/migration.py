"""Corrects what earlier releases stored: keys that today's parsers no longer give, and forgets
that marked too little. Only a log can show either, so no schema step can do it.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from tokenbook.ledger.db.database import JSON_LIST, discard_derived, json_list
from tokenbook.ledger.roots.adding import TOMBSTONE_TABLES
from tokenbook.ledger.write import tombstones
from tokenbook.ledger.write.tombstones import EVERYWHERE, LEDGER, SCOPE, UNDATED
from tokenbook.model.events import events_of
from tokenbook.model.records import (
    ForgottenResponse,
    ForgottenSession,
    OldKey,
    ResponseGroup,
    ResponseUsage,
)

_LONGEST_REPLY_MS = 120_000  # as good as always. An event is dated at its response's end


def rekey(db: sqlite3.Connection, root: int, keys: Sequence[OldKey]) -> None:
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
        discard_derived(db)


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


def old_keys(db: sqlite3.Connection) -> Iterator[OldKey]:
    return (OldKey(*row) for row in db.execute("SELECT key, new_key FROM old_keys ORDER BY key"))


def new_keys(db: sqlite3.Connection, keys: Iterable[str]) -> dict[str, str]:
    """Today's key for each of these that is an old one; empty if it was no response."""
    if not db.execute("SELECT 1 FROM old_keys LIMIT 1").fetchall():
        return {}
    query = f"SELECT key, new_key FROM old_keys WHERE key IN {JSON_LIST}"
    return dict(db.execute(query, (json_list(keys),)))


def under_new_keys(db: sqlite3.Connection, groups: list[ResponseGroup]) -> list[ResponseGroup]:
    """Responses from a dump, which may be older than the correction, under today's keys."""
    new = new_keys(db, (usage.key for group in groups for usage in group.usages))
    if not new:
        return groups
    renamed = (
        ResponseGroup(
            group.setting,
            [replace(one, key=key) for one in group.usages if (key := new.get(one.key, one.key))],
        )
        for group in groups
    )
    return [group for group in renamed if group.usages]


def let_travel(db: sqlite3.Connection, root: int, session: str, keys: Iterable[str]) -> None:
    """The first release did not note whose work it forgot. These are in the user's own logs."""
    for table, column, ids in zip(
        TOMBSTONE_TABLES, ("key", "session"), (keys, [session]), strict=True
    ):
        db.execute(
            f"UPDATE {table} SET reach = {EVERYWHERE} WHERE root = ?1 AND reach = {LEDGER}"
            " AND (SELECT is_own FROM roots WHERE id = ?1)"
            f" AND {column} IN (SELECT value FROM json_each(?2))",
            (root, json_list(ids)),
        )


def complete_marks(db: sqlite3.Connection, session: str, gone: Sequence[ResponseUsage]) -> bool:
    """An undated forget marked only keys. Their log tells the rest. True if that was news."""
    before = db.total_changes
    [(identity,)] = db.execute("SELECT ledger FROM identity")
    forget = tombstones.undated_id(identity)
    query = f"SELECT root, reach FROM forgotten_responses WHERE key = ? AND forget = {UNDATED}"
    for one in gone:
        for scope, reach in db.execute(query, (one.key,)).fetchall():
            ids = [
                ForgottenResponse(name, forget) for name in (one.request_id, one.prompt_id) if name
            ]
            tombstones.mark_responses(db, scope, ids, reach)
            if one.time:
                name, until = events_of(session, one.time), one.time + _LONGEST_REPLY_MS
                tombstones.mark_sessions(db, scope, [ForgottenSession(name, until, forget)], reach)
    return db.total_changes > before
