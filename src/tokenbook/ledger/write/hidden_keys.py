"""Joins the responses whose key a redacted dump hid with their copies under another key.

A hidden key tells nothing without its writer's secret. So such a response is known by its time,
line and counts, and the two keys are then stored as an old and a new one.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from tokenbook.core import files, paths
from tokenbook.ledger.db.database import JSON_LIST, Ledger, json_list
from tokenbook.ledger.write import migration
from tokenbook.model.records import OldKey, ResponseUsage
from tokenbook.model.shared_ids import HIDDEN, id_in_older_dumps, is_made_up, shared_id

_KEYS = "SELECT key FROM (SELECT key FROM responses UNION ALL SELECT key FROM forgotten_responses)"
_FIGURES = ("time", "line", "input", "output", "cache_write", "cache_read")
_ROWS = f"SELECT root, key, {', '.join(_FIGURES)} FROM responses"
_NO_ROOT = 0


def reunite(ledger: Ledger) -> None:
    """Call it after a merge, and before what was forgotten is removed."""
    db = ledger.db
    if not (hidden := {key for (key,) in db.execute(f"{_KEYS} WHERE instr(key, '{HIDDEN}')")}):
        return
    unusual = {key for (key,) in db.execute(_KEYS) if not is_made_up(key)}
    real = {id_in_older_dumps(key): key for key in unusual}
    # What was forgotten has no figures left, but this ledger's own secret tells its hidden key.
    if ledger.path and (
        secret := files.read(paths.redaction_key_file(os.path.dirname(ledger.path)))
    ):
        real |= {shared_id(key, secret): key for key in unusual}
    _rename(db, {key: real[key] for key in hidden & real.keys()})
    rows = db.execute(f"{_ROWS} WHERE key IN {JSON_LIST}", (json_list(hidden | unusual),))
    _rename(db, _alike(rows))


def reveal(db: sqlite3.Connection, usages: Iterable[ResponseUsage]) -> None:
    """Call it before these are stored from a log. It costs a lookup, and never a scan."""
    if not (unusual := [one for one in usages if not is_made_up(one.key)]):
        return
    real = {id_in_older_dumps(one.key): one.key for one in unusual}
    stored = db.execute(f"{_KEYS} WHERE key IN {JSON_LIST}", (json_list(real),))
    _rename(db, {key: real[key] for (key,) in stored})
    merged = db.execute(
        f"{_ROWS} WHERE tariff IN (SELECT id FROM tariffs) AND time IN {JSON_LIST}"
        f" AND root IN (SELECT id FROM roots WHERE machine != '') AND instr(key, '{HIDDEN}')",
        (json_list(one.time or 0 for one in unusual),),
    )
    logged = {(_NO_ROOT, one.key, *attrgetter(*_FIGURES)(one)) for one in unusual}
    _rename(db, _alike([*merged, *logged]))


def _alike(rows: Iterable[tuple[Any, ...]]) -> dict[str, str]:
    """From hidden keys to the one that their copies are to have, where there is no doubt."""
    copies = defaultdict(list)
    for root, key, *figures in rows:
        copies[tuple(figures)].append((root, key))
    found: dict[str, str] = {}
    for alike in copies.values():
        roots, keys = map(set, zip(*alike, strict=True))
        real = {key for key in keys if HIDDEN not in key}
        if len(roots) == len(alike) and len(real) < 2:
            chosen = min(real or keys)
            found |= dict.fromkeys(keys - {chosen}, chosen)
    return found


def _rename(db: sqlite3.Connection, new: Mapping[str, str]) -> None:
    pairs = list(new.items())
    db.executemany("UPDATE old_keys SET new_key = ?2 WHERE new_key = ?1", pairs)
    db.executemany("UPDATE copies SET key = ?2 WHERE key = ?1", pairs)
    migration.rekey(db, _NO_ROOT, [OldKey(*pair) for pair in pairs])
