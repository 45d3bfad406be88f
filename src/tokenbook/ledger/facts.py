"""What the ledger knows of a session besides its responses."""

import sqlite3
from collections.abc import Collection
from typing import Any, TypeVar

from tokenbook.core.pace import LATEST_SECONDS
from tokenbook.ledger.database import json_list
from tokenbook.model.records import (
    MAIN_THREAD,
    Compaction,
    Counter,
    Fork,
    ModeChange,
    PastReport,
    Reading,
    Record,
    Sample,
)

_Record = TypeVar("_Record", bound=Record)


class SessionFacts:
    """Lists run oldest first, and hold once what several roots have."""

    def __init__(self, db: sqlite3.Connection, in_roots: str) -> None:
        self._db = db
        # Nearly every row is in the roots, but SQLite takes a root to be selective, and would read
        # a whole index by root and time for each session. A plus sign rules those indexes out.
        self._in_roots, self._by_root = f"+{in_roots}", in_roots

    def compactions(self, session: str, agent: str | None = MAIN_THREAD) -> list[Compaction]:
        """Those of one thread, or with None of all, with any that a fork copied."""
        rest = "session = ? AND agent = coalesce(?, agent) GROUP BY key ORDER BY time, min(line)"
        return self._select("compactions", Compaction, rest, session, agent)

    def counters(self, session: str) -> list[Counter]:
        rest = "session = ? GROUP BY key ORDER BY line"
        return self._select("counters", Counter, rest, session)

    def earlier_counters(self, session: str, start_time: int, before: int) -> list[Counter]:
        """Other sessions' values of this run of the counter: what a fork may have begun with."""
        rest = "session != ? AND start_time = ? AND time < ? ORDER BY time, line"
        return self._select("counters", Counter, rest, session, start_time, before)

    def fork(self, session: str) -> Fork | None:
        return max(self._select("forks", Fork, "session = ?", session), default=None)

    def counter_states(self, session: str | None, since: int) -> dict[str, str]:
        """Each session with a counter, and a text that changes whenever its audit may have."""
        own = f"{self._in_roots} AND session = counted.session"
        if session is None and since:
            recent = f"{self._by_root} AND time >= ?2"
            counted = f"""
                SELECT session FROM counters WHERE {recent}
                UNION SELECT session FROM (SELECT DISTINCT session FROM readings
                    WHERE {recent} AND cost_usd IS NOT NULL) AS counted
                WHERE EXISTS (SELECT 1 FROM sessions WHERE {own})"""
        else:
            chosen = f"{self._in_roots} AND {'?1 IS NULL' if session is None else 'session = ?1'}"
            recent = "time >= ?2" if since else "?2 = 0"
            counted = f"""
                SELECT session FROM counters WHERE {chosen} AND {recent}
                UNION SELECT session FROM sessions AS counted WHERE {chosen} AND EXISTS
                    (SELECT 1 FROM readings WHERE {own} AND {recent} AND cost_usd IS NOT NULL)"""
        rows = self._db.execute(
            f"""
            SELECT session, json_array(
                (SELECT json_array(count(*), max(responses.rowid)) FROM threads CROSS JOIN responses
                 ON thread = threads.id WHERE {own}),
                (SELECT count(*) FROM counters WHERE {own}),
                (SELECT count(*) FROM counters
                 WHERE start_time IN (SELECT start_time FROM counters WHERE {own})),
                (SELECT max(time) FROM readings WHERE {own}),
                (SELECT max(parent) FROM forks WHERE {own}))
            FROM ({counted}) AS counted
            """,
            (session, since),
        )
        return dict(rows)

    def limit_readings(self, limit: str, resets_after: int) -> list[tuple[int, int, float]]:
        """When its window resets, the time and the percentage, of every session's readings."""
        resets, percent = f"{limit}_resets_at", f"{limit}_percent"
        return self._db.execute(
            f"SELECT {resets}, time, {percent} FROM readings WHERE {self._in_roots}"
            f" AND {resets} > ? AND {resets} < {LATEST_SECONDS}"
            f" AND {percent} IS NOT NULL ORDER BY 1, 2",
            (resets_after,),
        ).fetchall()

    def samples(self, session: str) -> list[Sample]:
        rest = "session = ? GROUP BY time, nth ORDER BY time, nth"
        return self._select("samples", Sample, rest, session)

    def readings(self, session: str) -> list[Reading]:
        return self._select("readings", Reading, "session = ? GROUP BY time ORDER BY time", session)

    def latest_window(self, session: str) -> Reading | Sample | None:
        """The last word from a status line on the size of the context window."""
        rest = "session = ? AND window IS NOT NULL ORDER BY time DESC LIMIT 1"
        found: list[Reading | Sample] = [*self._select("readings", Reading, rest, session)]
        found += self._select("samples", Sample, rest, session)
        return found[0] if found else None

    def mode_changes(self, roots: Collection[int]) -> list[ModeChange]:
        """Those that name a session, and those that are for every session of `roots`."""
        rest = (
            "(session != '' OR root IN (SELECT value FROM json_each(?)))"
            " GROUP BY session, time, origin, nth ORDER BY time, origin, nth"
        )
        return self._select("mode_changes", ModeChange, rest, json_list(roots))

    def past_reports(self) -> list[PastReport]:
        """The newest of each session of which no transcript was ever seen.

        caveman could mistake a subagent's file for a session, so those are looked for too.
        """
        rest = (
            f"session NOT IN (SELECT session FROM sessions WHERE {self._in_roots})"
            " AND session NOT IN (SELECT 'agent-' || agent FROM threads) ORDER BY time"
        )
        reports = self._select("past_reports", PastReport, rest)
        return list({report.session: report for report in reports}.values())

    def _select(self, table: str, record: type[_Record], rest: str, *values: Any) -> list[_Record]:
        columns = ", ".join(record.__struct_fields__)
        query = f"SELECT {columns} FROM {table} WHERE {self._in_roots} AND {rest}"
        return [record(*row) for row in self._db.execute(query, values)]
