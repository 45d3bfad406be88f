"""What the ledger knows of a session besides its responses."""

import sqlite3
from typing import Any, TypeVar

from tokenbook.sources.records import (
    MAIN_THREAD,
    Compaction,
    Counter,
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
        self._in_roots = in_roots

    def compactions(self, session: str) -> list[Compaction]:
        """Those of the main thread, with any that a fork copied."""
        rest = "session = ? AND agent = ? GROUP BY key ORDER BY time, min(line)"
        return self._select("compactions", Compaction, rest, session, MAIN_THREAD)

    def counters(self, session: str) -> list[Counter]:
        rest = "session = ? GROUP BY key ORDER BY line"
        return self._select("counters", Counter, rest, session)

    def inherited_counter(self, session: str, start_time: int, before: int) -> Counter | None:
        """Another session's last reading of the same run of the counter: what a fork began with."""
        rest = "session != ? AND start_time = ? AND time < ? ORDER BY time DESC, line DESC LIMIT 1"
        found = self._select("counters", Counter, rest, session, start_time, before)
        return found[0] if found else None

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

    def mode_changes(self) -> list[ModeChange]:
        """Those of every session."""
        rest = "true GROUP BY session, time, origin, nth ORDER BY time, origin, nth"
        return self._select("mode_changes", ModeChange, rest)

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
