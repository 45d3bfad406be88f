"""Joins the responses whose key a redacted dump hid with their copies under the real key."""

import sqlite3

from tokenbook.ledger import overlap
from tokenbook.model.shared_ids import HIDDEN, shared_id


def reunite(db: sqlite3.Connection) -> None:
    """Call it after a merge, and before what was forgotten is removed."""
    keys = (
        "SELECT key FROM (SELECT key FROM responses UNION ALL SELECT key FROM forgotten_responses)"
    )
    hidden = {key for (key,) in db.execute(f"{keys} WHERE key LIKE '%{HIDDEN}'")}
    if not hidden:
        return
    plain = db.execute(f"{keys} WHERE key NOT LIKE '%{HIDDEN}'")
    if pairs := {(key, shared) for (key,) in plain if (shared := shared_id(key)) in hidden}:
        for table in ("responses", "forgotten_responses"):
            db.executemany(f"UPDATE OR IGNORE {table} SET key = ? WHERE key = ?", pairs)
            db.executemany(f"DELETE FROM {table} WHERE key = ?", [pair[1:] for pair in pairs])
        overlap.discard(db)
