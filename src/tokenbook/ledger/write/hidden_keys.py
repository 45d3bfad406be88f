"""Joins the responses whose key a redacted dump hid with their copies under the real key."""

import sqlite3
from collections.abc import Collection, Iterable

from tokenbook.ledger.db import derived
from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.model.shared_ids import HIDDEN, shared_id

_KEYS = "SELECT key FROM (SELECT key FROM responses UNION ALL SELECT key FROM forgotten_responses)"


def reunite(db: sqlite3.Connection) -> None:
    """Call it after a merge, and before what was forgotten is removed."""
    hidden = {key for (key,) in db.execute(f"{_KEYS} WHERE key LIKE '%{HIDDEN}'")}
    if hidden:
        plain = db.execute(f"{_KEYS} WHERE key NOT LIKE '%{HIDDEN}'")
        _rename(db, {(key, shared) for (key,) in plain if (shared := shared_id(key)) in hidden})


def reveal(db: sqlite3.Connection, keys: Iterable[str]) -> None:
    """Call it before these keys are stored from a log. It costs a lookup, and never a scan."""
    plain = {shared: key for key in keys if (shared := shared_id(key)) != key}
    query = f"{_KEYS} WHERE key IN {JSON_LIST}"
    if plain:
        _rename(db, {(plain[key], key) for (key,) in db.execute(query, (json_list(plain),))})


def _rename(db: sqlite3.Connection, pairs: Collection[tuple[str, str]]) -> None:
    """Each pair is a real key, then its hidden form."""
    if pairs:
        for table in ("responses", "forgotten_responses", "copies"):
            db.executemany(f"UPDATE OR IGNORE {table} SET key = ? WHERE key = ?", pairs)
            db.executemany(f"DELETE FROM {table} WHERE key = ?", [pair[1:] for pair in pairs])
        derived.discard(db)
