"""Results that one question worked out, stored in the ledger so that the next need not.

A set of results is found by its name, its roots, its terms (such as prices) and the code that made
it. Each result is about one session or one stretch of time, and holds until `changes` names that.
A view saves its work as it closes, in its own transaction. SQLite refuses that at once if anyone is
writing or has written since, so nothing is ever saved from an outdated snapshot.
"""

import os
import sqlite3
import zlib
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Generic, NamedTuple, TypeVar

from msgspec import msgpack

from tokenbook.ledger.db.database import JSON_LIST, discard_caches, json_list
from tokenbook.ledger.read.changes import QUARTER_MS, watch
from tokenbook.ledger.read.sums import Span
from tokenbook.model.records import NEVER

_MAX_SETS, _MAX_SETS_OF_A_NAME = 128, 6
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_RULES = (
    "analysis",
    "engine",
    os.path.join("ledger", "read"),
    "pricing",
    os.path.join("reports", "advise"),
)
_Value = TypeVar("_Value")


class _Stored(NamedTuple):
    session: str | None
    since: int
    until: int
    relatives: str | None
    value: bytes


@cache
def _code() -> int:
    """A number that changes when other code is installed, even under the same version."""

    def files(folder: str) -> Iterator[tuple[str, int, int]]:
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                yield from files(entry.path)

    found = sorted(one for folder in _RULES for one in files(os.path.join(_PACKAGE, folder)))
    return zlib.crc32(msgpack.encode(found))


class ResultStore:
    """For one snapshot: the sets that were asked for, and what is to be added to them."""

    def __init__(self, db: sqlite3.Connection, roots: Iterable[int]) -> None:
        """`roots` are those among which copies of a response were settled."""
        self.db, self._roots = db, list(roots)
        self._sets: dict[tuple[str, str], _Set] = {}

    def set(self, name: str, terms: object) -> "_Set":
        """`terms` is anything that msgspec can encode."""
        text = msgpack.encode([_code(), self._roots, terms], order="deterministic")
        key = name, f"{zlib.crc32(text):x} {zlib.adler32(text):x} {len(text)}"
        if key not in self._sets:
            self._sets[key] = _Set(self, *key)
        return self._sets[key]

    @cached_property
    def is_watched(self) -> bool:
        """Whether the triggers are sure to be there. A change of the schema may drop some."""
        query = "SELECT 1 FROM result_sets WHERE schema = ? LIMIT 1"
        return bool(self.db.execute(query, (self._schema(),)).fetchall())

    def save(self) -> None:
        """Call it last in the snapshot's transaction. If it cannot write, nothing is saved."""
        if not (news := [one for one in self._sets.values() if one.has_news]):
            return
        try:
            if not self.is_watched:
                discard_caches(self.db)
                watch(self.db)
            for one in news:
                one.save(self._schema())
            self._drop_oldest()
            self.db.commit()
        except sqlite3.OperationalError:
            self.db.rollback()

    def _schema(self) -> int:
        return int(self.db.execute("PRAGMA schema_version").fetchone()[0])

    def _drop_oldest(self) -> None:
        oldest = self.db.execute(
            "SELECT id FROM (SELECT id, row_number() OVER (ORDER BY saved DESC) AS of_all,"
            " row_number() OVER (PARTITION BY name ORDER BY saved DESC) AS of_name"
            " FROM result_sets) WHERE of_all > ? OR of_name > ?",
            (_MAX_SETS, _MAX_SETS_OF_A_NAME),
        ).fetchall()
        self.db.executemany("DELETE FROM results WHERE result_set = ?", oldest)
        self.db.executemany("DELETE FROM result_sets WHERE id = ?", oldest)
        self.db.execute("DELETE FROM changes WHERE after < (SELECT min(saved) FROM result_sets)")


class _Set:
    def __init__(self, store: ResultStore, name: str, terms: str) -> None:
        self.db, self._key = store.db, (name, terms)
        query = "SELECT id, saved FROM result_sets WHERE (name, terms) = (?, ?)"
        row = self.db.execute(query, self._key).fetchone() if store.is_watched else None
        self.id: int | None = row[0] if row else None
        changed = "SELECT part FROM changes WHERE after >= ?"
        parts = [part for (part,) in self.db.execute(changed, row[1:])] if row else []
        self.changed_quarters = sorted(part for part in parts if isinstance(part, int))
        self._changed_sessions = {part for part in parts if isinstance(part, str)}
        self.added: dict[str | Span, _Stored] = {}
        self.has_news = False

    @cached_property
    def outdated_sessions(self) -> set[str]:
        if not (changed := self._changed_sessions):
            return changed
        rows = self.db.execute(
            "SELECT session FROM results, json_each(relatives) AS relative"
            f" WHERE result_set = ? AND relatives IS NOT NULL AND relative.value IN {JSON_LIST}",
            (self.id, json_list(changed)),
        )
        return changed.union(session for (session,) in rows)

    def save(self, schema: int) -> None:
        db, outdated = self.db, self.outdated_sessions
        db.execute(
            "INSERT INTO result_sets (name, terms, schema, saved)"
            " SELECT ?, ?, ?, coalesce(max(saved), 0) + 1 FROM result_sets WHERE 1"
            " ON CONFLICT (name, terms) DO UPDATE SET saved = excluded.saved",
            (*self._key, schema),
        )
        query = "SELECT id FROM result_sets WHERE (name, terms) = (?, ?)"
        [(number,)] = db.execute(query, self._key)
        sessions = outdated.union(part for part in self.added if isinstance(part, str))
        db.execute(
            f"DELETE FROM results WHERE result_set = ? AND session IN {JSON_LIST}",
            (number, json_list(sessions)),
        )
        # Stretches never overlap, so the search can end at the first that reaches a span's end.
        of_set = "FROM results WHERE result_set = ?1"
        overlapped = (
            f"DELETE {of_set} AND until > ?2 AND since < ?3 AND until <= coalesce("
            f"(SELECT min(until) {of_set} AND until >= ?3), ?3)"
        )
        if any(isinstance(part, Span) for part in self.added):
            quarters = [
                (number, n * QUARTER_MS, (n + 1) * QUARTER_MS) for n in self.changed_quarters
            ]
            db.executemany(overlapped, quarters)
        for part, result in self.added.items():
            if isinstance(part, Span):
                db.execute(overlapped, (number, *part))
            db.execute("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?)", (number, *result))


class StretchResults(Generic[_Value]):
    """Each is about all the responses in a span."""

    def __init__(self, stored: _Set, kind: type[_Value]) -> None:
        self._set, self._decode = stored, msgpack.Decoder(kind).decode

    def ending_in(self, span: Span) -> Iterator[_Value]:
        """Oldest first."""
        changed = self._set.changed_quarters
        for since, until, value in self._set.db.execute(
            "SELECT since, until, value FROM results WHERE result_set = ?"
            " AND until > ? AND until <= ? ORDER BY until",
            (self._set.id, *span),
        ).fetchall():
            at = bisect_left(changed, since // QUARTER_MS)
            if at == len(changed) or changed[at] * QUARTER_MS >= until:
                yield self._decode(value)

    def put(self, span: Span, value: _Value) -> None:
        self._set.added[span] = _Stored(None, *span, None, msgpack.encode(value))
        self._set.has_news = True


class SessionResults(Generic[_Value]):
    """Each is about one session. `relatives` names the other sessions that it may depend on."""

    def __init__(
        self, stored: _Set, kind: type[_Value], relatives: Callable[[str], Collection[str]]
    ) -> None:
        self._set, self._relatives = stored, relatives
        self._decode = msgpack.Decoder(kind).decode

    def get(self, sessions: Collection[str]) -> dict[str, _Value]:
        """Of those among these sessions that have a result which still holds."""
        found = self._select(f"session IN {JSON_LIST}", json_list(sessions))
        added = self._set.added
        found |= {session: added[session].value for session in sessions if session in added}
        return {session: self._decode(value) for session, value in found.items()}

    def lacking(self, sessions: list[str], storable: Collection[str]) -> list[str]:
        """All of `sessions` but those among `storable` that have a result."""
        stored = self._set
        rows = stored.db.execute("SELECT session FROM results WHERE result_set = ?", (stored.id,))
        known = {session for (session,) in rows} - stored.outdated_sessions | stored.added.keys()
        return [one for one in sessions if not (one in storable and one in known)]

    def put(self, session: str, value: _Value, until: int = NEVER) -> None:
        relatives = self._relatives(session)
        self._set.added[session] = _Stored(
            session, 0, until, json_list(relatives) if relatives else None, msgpack.encode(value)
        )
        self._set.has_news = True

    def of_all(
        self,
        work_out: Callable[[Collection[str] | None], Mapping[str, tuple[_Value, int]]],
        since: int = 0,
    ) -> list[_Value]:
        """For a result that few sessions have: those whose latest time is `since` or later.

        `work_out` is given the sessions that changed, or at first None for all. It returns the
        result and its latest time, for those that have one. Do not mix this with `put`.
        """
        stored = self._set
        if not stored.has_news and (stored.id is None or stored.outdated_sessions):
            found = work_out(None if stored.id is None else stored.outdated_sessions)
            for session, (value, until) in found.items():
                self.put(session, value, until)
            stored.has_news = True
        values = self._select("until >= ?", since)
        values |= {str(k): one.value for k, one in stored.added.items() if one.until >= since}
        return [self._decode(values[session]) for session in sorted(values)]

    def _select(self, condition: str, value: object) -> dict[str, bytes]:
        stored = self._set
        query = f"SELECT session, value FROM results WHERE result_set = ? AND {condition}"
        rows = stored.db.execute(query, (stored.id, value))
        return {session: one for session, one in rows if session not in stored.outdated_sessions}


class Results:
    """What is stored for one list of roots. `terms` is all else that a result depends on."""

    def __init__(
        self, store: ResultStore, roots: Iterable[int], relatives: Callable[[str], Collection[str]]
    ) -> None:
        self._store, self._roots, self._relatives = store, list(roots), relatives

    def by_session(self, name: str, terms: object, kind: type[_Value]) -> SessionResults[_Value]:
        return SessionResults(self._set(name, terms), kind, self._relatives)

    def by_stretch(self, name: str, terms: object, kind: type[_Value]) -> StretchResults[_Value]:
        return StretchResults(self._set(name, terms), kind)

    def _set(self, name: str, terms: object) -> _Set:
        return self._store.set(f"{name} {self._roots}", terms)
