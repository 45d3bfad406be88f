"""Counts once a response that several roots hold. Their own rows stay as they are.

The table `settled` has such responses for one list of roots of each source. A response that
changes gets a higher rowid, so only rows beyond `settled_roots.until` need looking at.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce

from msgspec.structs import replace

from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.read.parts import RootRows
from tokenbook.ledger.read.rows import ResponseWriter, select_responses
from tokenbook.ledger.roots.ownership import team_roots
from tokenbook.model.records import Response
from tokenbook.model.settle import settle

_MAX_UNCHECKED = 2000  # rows that a view looks through before it takes the lock to record that
_SCAN_FROM = 0.05  # the share of new rows from which one pass over all keys beats looking each up


def parts(db: sqlite3.Connection, roots: dict[int, Root]) -> list[RootRows] | None:
    """The settled ones first. None if some must be settled first."""
    settled: list[RootRows] = []
    own: list[RootRows] = []
    for source, ids in _by_source(roots).items():
        holding = []
        if len(ids) > 1:
            until = _settled_until(db, source, ids)
            if (
                until is None
                or _newest(db) - until > _MAX_UNCHECKED
                or any(_shared(db, ids, until))
            ):
                return None
            holding = [root for root in ids if _has_settled(db, root)]
        settled += [RootRows("settled", root) for root in holding]
        unsettled = " AND key NOT IN (SELECT key FROM settled)" if holding else ""
        own += [RootRows("responses", root, unsettled) for root in ids]
    return settled + own


def settle_unless_busy(ledger: Ledger, roots: dict[int, Root]) -> None:
    """Does nothing if the ledger cannot be written to at once."""
    db = ledger.db
    (wait,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute("PRAGMA busy_timeout = 0")
    try:
        with suppress(sqlite3.OperationalError), ledger.transaction():
            _settle_roots(db, roots)
    finally:
        db.execute(f"PRAGMA busy_timeout = {wait:d}")


@contextmanager
def settled_privately(db: sqlite3.Connection, roots: dict[int, Root]) -> Iterator[list[RootRows]]:
    """Settle without writing to the ledger, in the caller's transaction, which this ends.

    Temporary copies hide the tables that settling writes to, for this connection alone.
    """
    try:
        for table in ("settled", "settled_roots", "threads", "labels", "tariffs"):
            schema = (
                "SELECT sql FROM main.sqlite_master WHERE tbl_name = ? AND type != 'trigger'"
                " AND sql IS NOT NULL ORDER BY type DESC"
            )
            for (statement,) in db.execute(schema, (table,)).fetchall():
                db.execute(statement.replace("CREATE TABLE", "CREATE TEMP TABLE", 1))
            db.execute(f"INSERT INTO temp.{table} SELECT * FROM main.{table}")
        _settle_roots(db, roots)
        found = parts(db, roots)
        assert found is not None
        yield found
    finally:
        db.rollback()


def _settle_roots(db: sqlite3.Connection, roots: dict[int, Root]) -> None:
    """A shared response is credited to the root with the best claim; among equals, the first."""
    for source, ids in _by_source(roots).items():
        if len(ids) == 1:
            continue
        if (until := _settled_until(db, source, ids)) is None:
            of_source = "SELECT id FROM roots WHERE source = ?"
            db.execute(f"DELETE FROM settled WHERE root IN ({of_source})", (source,))
        writers = {root: ResponseWriter(db, root, "settled") for root in ids}
        from_team = team_roots(db)
        for key, holders in _shared(db, ids, until or 0):
            copies = {
                root: next(select_responses(db, "key = ? AND root = ?", key, root))
                for root in sorted(map(int, holders.split(",")), key=ids.index)
            }
            owner = min(copies, key=lambda root: copies[root].setting.claim.rank)
            plain = [copy for root, copy in copies.items() if root not in from_team]
            settled = reduce(settle, copies.values())
            if 0 < len(plain) < len(copies):
                settled = _with_real_names(settled, reduce(settle, plain))
            writers[owner].put(settled)
        record = (source, _listed(ids), _newest(db))
        db.execute("INSERT OR REPLACE INTO settled_roots VALUES (?, ?, ?)", record)


def _with_real_names(settled: Response, plain: Response) -> Response:
    """A team dump's stand-ins give way to the names in a copy with as good a claim."""
    if plain.setting.claim.rank != settled.setting.claim.rank:
        return settled
    named = plain.setting
    return Response(
        replace(settled.setting, claim=named.claim, place=named.place, labels=named.labels),
        replace(settled.usage, inputs=plain.usage.inputs),
    )


def _by_source(roots: dict[int, Root]) -> dict[str, list[int]]:
    ids: dict[str, list[int]] = defaultdict(list)
    for number, root in roots.items():
        ids[root.source].append(number)
    return ids


def _listed(ids: list[int]) -> str:
    return ", ".join(map(str, ids))


def _newest(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(rowid), 0) FROM responses").fetchone()[0])


def _has_settled(db: sqlite3.Connection, root: int) -> bool:
    query = "SELECT 1 FROM settled WHERE tariff IN (SELECT id FROM tariffs) AND root = ? LIMIT 1"
    return bool(db.execute(query, (root,)).fetchall())


def _settled_until(db: sqlite3.Connection, source: str, ids: list[int]) -> int | None:
    query = "SELECT until FROM settled_roots WHERE source = ? AND roots = ?"
    row = db.execute(query, (source, _listed(ids))).fetchone()
    return int(row[0]) if row else None


def _shared(db: sqlite3.Connection, ids: list[int], after: int) -> Iterator[tuple[str, str]]:
    """The keys of newer rows that several of these roots hold, each with those roots."""
    among = f"+root IN ({_listed(ids)})"
    if after < _newest(db) * (1 - _SCAN_FROM):
        return db.execute(
            f"SELECT key, group_concat(root) FROM responses WHERE {among} GROUP BY key"
            " HAVING count(*) > 1 AND max(rowid) > ?",
            (after,),
        )
    return db.execute(
        f"SELECT key, group_concat(root) FROM responses WHERE {among} AND key IN"
        f" (SELECT key FROM responses NOT INDEXED WHERE rowid > ? AND {among})"
        " GROUP BY key HAVING count(*) > 1",
        (after,),
    )
