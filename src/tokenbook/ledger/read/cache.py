"""What one question worked out, kept in the ledger so that the next need not repeat it.

Triggers remove whatever a write outdates, in that write's transaction. They are made only when
something is first kept, because they would slow a first sync. A view stores its work as it closes,
in its own transaction: SQLite refuses that at once if anyone is writing or has written since.
"""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from tokenbook.ledger.db import derived
from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.read.sums import Span, Sums

_MAX_BASES = 16
_GROWING_MS = 2 * 86_400_000  # a session that is this far behind the others has ended
_BASIS = "(SELECT id FROM kept_bases WHERE name = ?)"

Write = tuple[str, Sequence[Sequence[Any]]]  # a statement, and the rows to run it for


class Stretch(NamedTuple):
    """The sums of every response in a span. Their `time` is that of the first."""

    since: int
    until: int
    thresholds: dict[int, int | None]  # by tariff: where its sums were divided
    sums: list[Sums]


class Gap(NamedTuple):
    """Of one run of a counter."""

    session: str
    time: int
    gap: float | None
    guess: float | None


def _sessions_changed(sessions: str) -> str:
    # Not INSERT OR IGNORE: the statement that fires a trigger overrides its conflict clause.
    return f"""
        INSERT INTO changed_sessions SELECT id, name_of.session
        FROM kept_bases, ({sessions}) AS name_of WHERE is_for_gaps AND NOT EXISTS
            (SELECT 1 FROM changed_sessions WHERE basis = id AND session = name_of.session);"""


def _past_changed(session: str, time: str) -> str:
    return f"DELETE FROM kept_pasts WHERE session = {session} AND until >= coalesce({time}, 0);"


def _time_changed(times: str) -> str:
    stretch = "FROM kept_sums WHERE basis = kept_bases.id AND until > time ORDER BY until LIMIT 1"
    return f"""
        DELETE FROM kept_sums WHERE (basis, until) IN (
            SELECT kept_bases.id, (SELECT CASE WHEN since <= time THEN until END {stretch})
            FROM kept_bases, ({times}));"""


def _triggers() -> dict[str, str]:
    # A new row may replace a copy, or be settled with one, that has another time or session.
    copies = "FROM responses WHERE key = NEW.key"
    everything = "".join(f"DELETE FROM {table};" for table in derived.CACHES)
    own = _sessions_changed("SELECT NEW.session AS session")
    events = {
        "BEFORE INSERT ON responses": _time_changed(
            f"SELECT NEW.time AS time UNION ALL SELECT time {copies}"
        )
        + _sessions_changed(
            "SELECT session FROM threads WHERE id = NEW.thread UNION"
            f" SELECT (SELECT session FROM threads WHERE id = thread) {copies}"
        )
        + _past_changed("(SELECT session FROM threads WHERE id = NEW.thread)", "NEW.time")
        + f"""
        DELETE FROM kept_pasts
        WHERE session IN (SELECT (SELECT session FROM threads WHERE id = thread) {copies})
            AND until >= min(coalesce(NEW.time, 0), (SELECT min(coalesce(time, 0)) {copies}));
        DELETE FROM kept_pasts WHERE session = (SELECT session FROM threads WHERE id = NEW.thread)
            AND until >= (SELECT min(time) {copies});""",
        "AFTER UPDATE ON responses": everything,
        "AFTER DELETE ON responses": everything,
        "AFTER UPDATE OF start_time ON counters": _sessions_changed(
            "SELECT DISTINCT session FROM counters WHERE start_time = OLD.start_time"
        ),
    }
    # This one is a view, whose own trigger runs as well.
    events["INSTEAD OF INSERT ON readings"] = own + _past_changed("NEW.session", "NEW.time")
    for change in ("INSERT", "UPDATE"):
        events[f"AFTER {change} ON counters"] = own + _past_changed("NEW.session", "0")
        events |= {f"AFTER {change} ON {table}": own for table in ("forks", "sessions")}
    return {
        f"kept_{event.lower().replace(' ', '_')}": f"{event} BEGIN {body} END"
        for event, body in events.items()
    }


_TRIGGERS = _triggers()


class Keeper:
    """For one snapshot: whether what is kept can be trusted, and what is to be added to it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.bases: dict[str, bool] = {}  # those that are written to, and whether for gaps
        self.writes: list[Write] = []

    @cached_property
    def is_guarded(self) -> bool:
        """Whether every trigger is there. A migration that rebuilds a table drops its triggers."""
        query = f"SELECT count(*) FROM sqlite_master WHERE name IN {JSON_LIST}"
        (found,) = self.db.execute(query, (json_list(_TRIGGERS),)).fetchone()
        return bool(found == len(_TRIGGERS))

    def basis(self, name: str) -> int | None:
        row = self.db.execute(f"SELECT {_BASIS}", (name,)).fetchone()
        return row[0] if self.is_guarded else None

    def store(self) -> None:
        """Call it last in the snapshot's transaction. If it cannot write, nothing is kept."""
        if not self.writes:
            return
        try:
            self._store()
            self.db.commit()
        except sqlite3.OperationalError:
            self.db.rollback()

    def _store(self) -> None:
        db = self.db
        if not self.is_guarded:
            derived.discard_caches(db)
            for name, trigger in _TRIGGERS.items():
                db.execute(f"CREATE TRIGGER IF NOT EXISTS {name} {trigger}")
        add = "INSERT OR IGNORE INTO kept_bases (name, is_for_gaps) VALUES (?, ?)"
        are_new = db.executemany(add, self.bases.items()).rowcount
        for statement, rows in self.writes:
            db.executemany(statement, rows)
        if are_new:
            oldest = f"SELECT id FROM kept_bases ORDER BY id DESC LIMIT -1 OFFSET {_MAX_BASES}"
            for table in derived.CACHES:
                column = "id" if table == "kept_bases" else "basis"
                db.execute(f"DELETE FROM {table} WHERE {column} IN ({oldest})")


class Kept:
    """What is kept for one list of roots."""

    def __init__(self, keeper: Keeper, roots: Iterable[int]) -> None:
        self._keeper, self._db, self._roots = keeper, keeper.db, list(roots)

    def stretches(self, zone: int, span: Span) -> list[Stretch]:
        """Those that end in `span`, oldest first. `zone` only keeps different cuttings apart."""
        rows = self._db.execute(
            "SELECT sums FROM kept_sums WHERE basis = ? AND until > ? AND until <= ?"
            " ORDER BY until",
            (self._keeper.basis(self._name("sums", zone)), *span),
        )
        decode = msgspec.msgpack.Decoder(Stretch).decode
        return [decode(sums) for (sums,) in rows]

    def keep_stretches(self, zone: int, stretches: list[Stretch]) -> None:
        name, encode = self._name("sums", zone), msgspec.msgpack.encode
        of_basis = "basis = (SELECT id FROM kept_bases WHERE name = ?1)"
        overlapped = (
            f"DELETE FROM kept_sums WHERE {of_basis} AND until > ?2 AND since < ?3 AND until <="
            f" coalesce((SELECT min(until) FROM kept_sums WHERE {of_basis} AND until >= ?3), ?3)"
        )
        self._keeper.bases[name] = False
        self._keeper.writes += [
            (overlapped, [(name, one.since, one.until) for one in stretches]),
            (
                f"INSERT INTO kept_sums VALUES ({_BASIS}, ?, ?, ?)",
                [(name, one.until, one.since, encode(one)) for one in stretches],
            ),
        ]

    def changed_sessions(self, rules: int) -> list[str] | None:
        """Those whose kept gaps may be wrong; None if none are kept under these rules and prices.

        A fork begins with another session's counter, so it changes when that one does.
        """
        if (basis := self._keeper.basis(self._name("gaps", rules))) is None:
            return None
        changed = "SELECT session FROM changed_sessions WHERE basis = ?1"
        runs = f"SELECT start_time FROM counters WHERE session IN ({changed})"
        query = f"{changed} UNION SELECT session FROM counters WHERE start_time IN ({runs})"
        return [session for (session,) in self._db.execute(query, (basis,))]

    def gaps(
        self, rules: int, span: Span, among: Collection[str] | None, without: Collection[str]
    ) -> tuple[float | None, float | None]:
        """The sum of the kept gaps, and that of the guesses."""
        chosen = [] if among is None else [json_list(among)]
        gap, guess = self._db.execute(
            "SELECT sum(gap), sum(guess) FROM kept_gaps WHERE basis = ? AND time >= ? AND time < ?"
            f" AND session NOT IN {JSON_LIST}" + f" AND session IN {JSON_LIST}" * len(chosen),
            (self._keeper.basis(self._name("gaps", rules)), *span, json_list(without), *chosen),
        ).fetchone()
        return gap, guess

    def keep_gaps(self, rules: int, sessions: Collection[str], gaps: list[Gap]) -> None:
        """`sessions` are all that changed, or at first all that have a counter."""
        name = self._name("gaps", rules)
        self._keeper.bases[name] = True
        self._keeper.writes += [
            (f"DELETE FROM changed_sessions WHERE basis = {_BASIS}", [(name,)]),
            (
                f"DELETE FROM kept_gaps WHERE basis = {_BASIS} AND session IN {JSON_LIST}",
                [(name, json_list(sessions))],
            ),
            (
                f"INSERT INTO kept_gaps VALUES ({_BASIS}, ?, ?, ?, ?, ?)",
                [(name, one.session, run, *one[1:]) for run, one in enumerate(gaps)],
            ),
        ]

    def past(self, rules: int, session: str) -> bytes | None:
        query = "SELECT (SELECT past FROM kept_pasts WHERE session = ? AND basis = ?)"
        basis = self._keeper.basis(self._name("gaps", rules))
        past: bytes | None = self._db.execute(query, (session, basis)).fetchone()[0]
        return past

    def keep_past(self, rules: int, session: str, until: int, past: bytes) -> None:
        """It is dropped when a counter of the session changes, or anything up to `until`."""
        name = self._name("gaps", rules)
        self._keeper.bases[name] = True
        self._keeper.writes += [
            ("DELETE FROM kept_pasts WHERE until < ?", [(until - _GROWING_MS,)]),
            (f"REPLACE INTO kept_pasts VALUES (?, {_BASIS}, ?, ?)", [(session, name, until, past)]),
        ]

    def _name(self, kind: str, number: int) -> str:
        return f"{kind} {number} {self._roots}"
