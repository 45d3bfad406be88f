"""Reads responses one by one, for the reports that follow a session request by request."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import starmap
from typing import Any, NamedTuple

from msgspec import Struct

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.read.parts import PartsReader
from tokenbook.ledger.read.rows import select_threaded
from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import NEVER, Response


class Latest(NamedTuple):
    time: int
    line: int
    context: int
    session: str
    tariff: int


class Request(Struct, gc=False):
    """One response, for the views that follow a session request by request."""

    time: int | None
    line: int
    thread: int
    tariff: int
    labels: int
    finished: int
    input: int
    output: int
    cache_write: int
    cache_read: int
    cache_write_1h: int
    web_searches: int
    context: int
    inputs: str
    root: int
    prompt_id: str
    thinking: int = 0
    logged_nanousd: int = 0


class Charged(NamedTuple):
    """A response, with the time and the cost that its telemetry event gave."""

    request: Request
    time: int
    cost_usd: float


class Extent(NamedTuple):
    """Where a session's responses lie."""

    session: str
    times: list[int | None]  # the first and the last, and None if a response has no time
    threads: list[int]
    roots: list[int]


class FirstRequest(NamedTuple):
    order: int
    line: int
    thread: int
    context: int
    time: int | None
    inputs: str


class RequestsReader(PartsReader):
    def extents(self, sessions: Collection[str] | None) -> list[Extent]:
        """Of these sessions, or of all, if they have responses."""
        chosen = "" if sessions is None else f" AND session IN {JSON_LIST}"
        rows: dict[str, list[Any]] = defaultdict(list)
        for part in self._joined:
            for session, *row in self._db.execute(
                "SELECT session, min(time), max(time), count(*) - count(time), thread, root"
                f" FROM threads CROSS JOIN {part} AND thread = threads.id{chosen}"
                " GROUP BY threads.id, root",
                () if sessions is None else (json_list(sessions),),
            ):
                rows[session].append(row)
        found = []
        for session, own in rows.items():
            firsts, lasts, undated, threads, roots = zip(*own, strict=True)
            dated = [time for time in firsts + lasts if time is not None]
            times: list[int | None] = [min(dated), max(dated)] if dated else []
            if any(undated):
                times.append(None)
            found.append(Extent(session, times, sorted(set(threads)), sorted(set(roots))))
        return found

    def responses(self) -> Iterator[tuple[int, int, Response]]:
        """Every response, after its root and its thread."""
        for part in self._parts:
            for thread, response in select_threaded(self._db, part.table, part.where):
                yield part.root, thread, response

    def requests(self, threads: Collection[int]) -> list[Request]:
        """These threads' responses, oldest first."""
        select = f"SELECT {', '.join(Request.__struct_fields__)} FROM"
        query = " UNION ALL ".join(
            f"{select} {part} AND thread IN {JSON_LIST}" for part in self._joined
        )
        values = [json_list(threads)] * len(self._joined)
        rows = self._db.execute(f"{query} ORDER BY time, line, context", values) if query else ()
        return list(starmap(Request, rows))

    def without_event(self, root: int, start: int, end: int, began: int) -> list[tuple[int, int]]:
        """The time and thread of each finished reply that a root logged and no event told of.

        A session that was already open when telemetry `began` sends none, and is left out.
        """
        joined = "threads CROSS JOIN responses ON thread = threads.id"
        rows = self._db.execute(
            "SELECT session, time, thread FROM responses AS logged"
            " CROSS JOIN threads ON threads.id = thread WHERE tariff IN (SELECT id FROM tariffs)"
            " AND root = ? AND time >= ? AND time < ? AND finished AND kind = ''"
            " AND instr(key, '#') = 0 AND NOT EXISTS (SELECT 1 FROM responses CROSS JOIN threads"
            f" ON thread = threads.id WHERE key = logged.key AND claim_rank = {EVENT_RANK})",
            (root, start, end),
        ).fetchall()
        sends = f"SELECT max(claim_rank = {EVENT_RANK}) OR min(time) >= ? FROM {joined}"
        sending = {
            session
            for session in {row[0] for row in rows}
            if self._db.execute(f"{sends} WHERE session = ?", (began, session)).fetchone()[0]
        }
        return [(time, thread) for session, time, thread in rows if session in sending]

    def charged(self, session: str) -> list[Charged]:
        """A charge includes the advisor's calls within its response, so those come with none."""
        if not self._db.execute("SELECT 1 FROM charges WHERE session = ?", (session,)).fetchone():
            return []
        charges = self._db.execute(
            "SELECT key, charges.time, max(cost_usd) FROM threads"
            " CROSS JOIN responses ON thread = threads.id"
            " CROSS JOIN charges USING (session, request_id, root)"
            f" WHERE threads.session = ? AND claim_rank = {EVENT_RANK} AND cost_usd IS NOT NULL"
            f" AND {self._among_roots} GROUP BY key",
            (session,),
        )
        by_key = {key: (time, cost) for key, time, cost in charges}
        own = "SELECT id FROM threads WHERE session = ?2 AND kind != ''"
        found = []
        for part in self._joined if by_key else ():
            select = f"SELECT key, {', '.join(Request.__struct_fields__)} FROM {part}"
            for key, *row in self._db.execute(
                f"{select} AND key IN (SELECT value FROM json_each(?1))"
                f" UNION ALL {select} AND thread IN ({own}) AND instr(key, '#')",
                (json_list(by_key), session),
            ):
                if (whole := key.partition("#")[0]) in by_key:
                    time, cost = by_key[whole]
                    found.append(Charged(Request(*row), time, cost if key == whole else 0))
        return found

    def first_requests(self, threads: Collection[int]) -> list[FirstRequest]:
        """The first of each of these threads, oldest first. A thread may come again."""
        return sorted(
            FirstRequest._make(row)
            for part in self._joined
            for row in self._db.execute(
                f"SELECT min(coalesce(time, {NEVER})), line, thread, context, time, inputs"
                f" FROM {part} AND thread IN {JSON_LIST} AND context > 0 GROUP BY thread",
                (json_list(threads),),
            )
        )

    def peak_contexts(self, threads: Collection[int]) -> dict[int, int]:
        """The largest context in these threads, by tariff."""
        peaks: dict[int, int] = {}
        for part in self._parts:
            query = (
                f"SELECT tariff, max(context) FROM {part} AND thread IN {JSON_LIST}"
                " GROUP BY +tariff"
            )
            for tariff, peak in self._db.execute(query, (json_list(threads),)):
                peaks[tariff] = max(peak, peaks.get(tariff, 0))
        return peaks

    def latest(self, threads: Collection[int], before: int = NEVER) -> Latest | None:
        """The newest response of these threads, of those before a time."""
        found = [
            Latest(*row)
            for part in self._parts
            for row in self._db.execute(
                "SELECT coalesce(time, 0), line, context, session, tariff"
                f" FROM (SELECT * FROM {part} AND thread IN {JSON_LIST}) JOIN threads"
                " ON threads.id = thread WHERE coalesce(time, 0) < ?"
                " ORDER BY 1 DESC, 2 DESC, 3 DESC, 4 DESC LIMIT 1",
                (json_list(threads), before),
            )
        ]
        return max(found, default=None)
