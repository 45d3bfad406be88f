"""The marks that forgets leave, which are bare ids, and where each one holds.

A mark's `root` is its scope: a root's number, or one of the scopes here, which outlast any root.
Unless its `reach` is wider, it holds only in the roots that have that scope.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from msgspec.structs import astuple

from tokenbook.core.folders import is_within
from tokenbook.ledger.db.database import JSON_LIST, Root, json_list
from tokenbook.ledger.roots.adding import TOMBSTONE_TABLES, scope_named
from tokenbook.ledger.roots.ownership import heirs, is_received, line_of, reader_of
from tokenbook.model import records
from tokenbook.model.events import TELEMETRY, events_of
from tokenbook.model.records import (
    ForgottenResponse,
    ForgottenSession,
    Record,
    ResponseUsage,
    UndoneForget,
)
from tokenbook.sources.reader import Cursor

SCOPE, LEDGER, EVERYWHERE = range(3)  # `reach`. Only the last goes into dumps
RECEIVED = 0  # the scope of a forget that came in a trusted dump
COLLECTED = -1  # the scope of all events that were merged from collectors' files
UNDATED = 0  # the `forget` of this ledger's marks from before forgets had ids
_MAX_UNDATED = 10**12

# The log does not tell which of a session's folders these are about.
OF_ANY_PART = (records.Title, records.Listing, records.Use)

_NOT_UNDONE = "WHERE NOT EXISTS (SELECT 1 FROM undone_forgets WHERE forget = :forget)"


def machine_scope(reader: str) -> int:
    return scope_named("machine", reader)


def scopes_of(db: sqlite3.Connection, number: int) -> list[int]:
    [(source, path, machine, reader, family, identity)] = db.execute(
        "SELECT source, path, machine, roots.ledger, family, identity.ledger"
        " FROM roots, identity WHERE id = ?",
        (number,),
    )
    root = Root(source, os.fsdecode(path), machine, reader)
    if not machine:
        kin = db.execute("SELECT id FROM roots WHERE id = ? OR family = ?", (number, family))
        return [one for (one,) in kin]
    if is_received(root, identity):
        return [number]
    scopes = [number, *map(machine_scope, line_of(heirs(db), reader_of(root)))]
    return [*scopes, COLLECTED] if (root.path, reader) == (TELEMETRY, "") else scopes


def holds_in(db: sqlite3.Connection, root: int) -> str:
    """The SQL condition on the marks that hold in a root."""
    return f"(reach > {SCOPE} OR +root IN ({', '.join(map(str, scopes_of(db, root)))}))"


def undated_id(reader: str) -> int:
    """What dumps call a ledger's `UNDATED` forget. It is lower than the time of any dated one."""
    return -machine_scope(reader) % _MAX_UNDATED + 1


def is_undated(forget: int) -> bool:
    return forget <= _MAX_UNDATED


def mark_responses(
    db: sqlite3.Connection, scope: int, marks: Iterable[ForgottenResponse], reach: int
) -> None:
    db.executemany(
        f"INSERT INTO forgotten_responses SELECT :scope, :key, :forget, :reach {_NOT_UNDONE}"
        " ON CONFLICT (root, key, forget) DO UPDATE SET reach = max(reach, excluded.reach)",
        ({"scope": scope, "key": one.key, "reach": reach, "forget": one.forget} for one in marks),
    )


def mark_sessions(
    db: sqlite3.Connection, scope: int, marks: Iterable[ForgottenSession], reach: int
) -> None:
    shared = {"scope": scope, "reach": reach}
    db.executemany(
        "INSERT INTO forgotten_sessions"
        f" SELECT :scope, :session, :forget, :until, :reach {_NOT_UNDONE}"
        " ON CONFLICT (root, session, forget)"
        " DO UPDATE SET until = max(until, excluded.until), reach = max(reach, excluded.reach)",
        ({**shared, "session": m.session, "until": m.until, "forget": m.forget} for m in marks),
    )


def lift(db: sqlite3.Connection, forget: int, travels: bool) -> bool:
    """Take a forget's marks away for good. True if it had any."""
    db.execute(
        "INSERT INTO undone_forgets VALUES (?, ?) ON CONFLICT (forget) DO NOTHING",
        (forget, travels),
    )
    deleted = [
        db.execute(f"DELETE FROM {table} WHERE forget = ?", (forget,)).rowcount
        for table in (*TOMBSTONE_TABLES, "forgets")
    ]
    if any(deleted):  # what the marks kept out is in files that count as read
        db.execute("DELETE FROM files")
        db.execute("DELETE FROM merged_files")
    return any(deleted)


def widen(db: sqlite3.Connection, root: int) -> bool:
    """For a directory that turns out to be the user's own. True if it had any forgets."""
    update = f"UPDATE {{}} SET reach = {LEDGER} WHERE root = ? AND reach < {LEDGER}"
    return sum(db.execute(update.format(table), (root,)).rowcount for table in TOMBSTONE_TABLES) > 0


def travelling(db: sqlite3.Connection, identity: str) -> dict[str, Iterator[Record]]:
    """The marks that a dump carries, by table."""
    forget = f"CASE forget WHEN {UNDATED} THEN {undated_id(identity)} ELSE forget END AS id"
    where = f"WHERE reach = {EVERYWHERE} GROUP BY 1, id ORDER BY 1, id"
    keys = db.execute(f"SELECT key, {forget} FROM forgotten_responses {where}")
    sessions = db.execute(f"SELECT session, max(until), {forget} FROM forgotten_sessions {where}")
    return {
        "forgotten_responses": (ForgottenResponse(*row) for row in keys),
        "forgotten_sessions": (ForgottenSession(*row) for row in sessions),
    }


def travelling_undone(db: sqlite3.Connection) -> list[UndoneForget]:
    query = "SELECT forget FROM undone_forgets WHERE travels ORDER BY 1"
    return [UndoneForget(*row) for row in db.execute(query)]


def every_mark(db: sqlite3.Connection, but: Iterable[str]) -> tuple[set[str], dict[str, int]]:
    """The forgotten keys, and the time until which each session is, wherever the marks hold.

    It leaves out the forgets of the whole machines that `but` names as readers.
    """
    where, scopes = f"WHERE root NOT IN {JSON_LIST}", (json_list(map(machine_scope, but)),)
    keys = {key for (key,) in db.execute(f"SELECT key FROM forgotten_responses {where}", scopes)}
    query = f"SELECT session, max(until) FROM forgotten_sessions {where} GROUP BY 1"
    return keys, dict(db.execute(query, scopes))


def sessions_in_part(db: sqlite3.Connection) -> set[str]:
    """Those of which some folders were forgotten, wherever the marks hold."""
    query = "SELECT DISTINCT session FROM forgotten_sessions WHERE instr(session, '#')"
    return {name.rpartition("#")[0] for (name,) in db.execute(f"{query} AND forget != {UNDATED}")}


def stateless(cursor: Cursor) -> Cursor:
    """A parser's state may hold forgotten paths and titles. Without it, a file still counts as
    read, and is read again from its start if it changes.
    """
    return Cursor(cursor.stamp, cursor.parser, skipped=cursor.skipped)


class Forgotten:
    """What must stay out of one root."""

    def __init__(self, db: sqlite3.Connection, root: int) -> None:
        self._db, self._root = db, root
        [(self.has_responses, self.has_sessions)] = db.execute(
            "SELECT EXISTS (SELECT 1 FROM forgotten_responses),"
            " EXISTS (SELECT 1 FROM forgotten_sessions)"
        )
        self._until, self._is_in_part = cache(self._latest_mark), cache(self._has_marked_part)

    @cached_property
    def _holds(self) -> str:
        return holds_in(self._db, self._root)

    def until(self, session: str) -> int | None:
        """The time up to which a session is forgotten, if it is."""
        return self._until(session, "1") if self.has_sessions else None

    def _has_marked_part(self, session: str) -> bool:
        query = (
            "SELECT 1 FROM forgotten_sessions WHERE session >= ?1 || '#0' AND session < ?1 || '#:'"
            f" AND {self._holds} LIMIT 1"
        )
        return bool(self._db.execute(query, (session,)).fetchall())

    def may_name_part(self, fact: Record) -> bool:
        """Whether a fact may tell of the forgotten folders of a session that also had others."""
        if not self._is_in_part(session := astuple(fact)[0]):
            return False
        if isinstance(fact, OF_ANY_PART):
            return True
        match fact:
            case records.Omission():
                return bool(self.among([fact.after_response]))
            case records.Agent():
                return fact.agent not in self._staying(fact.session, "agent")
            case records.Session() | records.Worktree() if fact.cwd:
                cwds = self._staying(fact.session, "cwd")
                return not any(is_within(cwd, fact.cwd) for cwd in cwds)
        cwd = getattr(fact, "cwd", "")
        return bool(cwd) and cwd not in self._staying(session, "cwd")

    def _staying(self, session: str, column: str) -> set[str]:
        query = (
            f"SELECT {column} FROM threads WHERE session = ?"
            " AND EXISTS (SELECT 1 FROM responses WHERE thread = threads.id)"
        )
        return {value for (value,) in self._db.execute(query, (session,))}

    def among(self, keys: Iterable[str]) -> set[str]:
        if not self.has_responses:
            return set()
        query = f"SELECT key FROM forgotten_responses WHERE key IN {JSON_LIST} AND {self._holds}"
        return {key for (key,) in self._db.execute(query, (json_list(keys),))}

    def since_forgetting(
        self, session: str, usages: list[ResponseUsage], is_from_log: bool, are_events: bool
    ) -> list[ResponseUsage]:
        """Ids are not enough: a newer parser may find responses that were never stored.

        Between dumps only ids count, so that the order in which they are merged does not matter.
        """
        if not self.has_sessions:
            return usages
        until = self._until(session, "1" if is_from_log else f"root != {RECEIVED}")
        if are_events:  # an undated mark does not tell when the forgotten part of a session was
            until = max(until or -1, self._until(events_of(session), f"forget = {UNDATED}") or -1)
        if until is None or until < 0:
            return usages
        told = self.among(usage.request_id for usage in usages)  # known only as events until now
        return [
            usage
            for usage in usages
            if (usage.time is None or usage.time > until) and usage.request_id not in told
        ]

    def has_gone_on(self, session: str) -> bool:
        """Whether a forgotten session has had a response since."""
        query = (
            "SELECT 1 FROM threads CROSS JOIN responses ON thread = threads.id"
            " WHERE session = ? AND root = ? LIMIT 1"
        )
        return bool(self._db.execute(query, (session, self._root)).fetchall())

    def _latest_mark(self, session: str, condition: str) -> int | None:
        query = f"SELECT max(until) FROM forgotten_sessions WHERE session = ? AND {condition}"
        until: int | None = self._db.execute(f"{query} AND {self._holds}", (session,)).fetchone()[0]
        return until
