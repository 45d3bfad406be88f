"""Reads the ledger as one snapshot, limited to some roots, with each response in it once."""

import os
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from itertools import starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from tokenbook.ledger import overlap
from tokenbook.ledger.coverage import covered, machine_names
from tokenbook.ledger.database import Ledger, Root, json_list
from tokenbook.ledger.event_places import placed
from tokenbook.ledger.facts import SessionFacts
from tokenbook.ledger.kept import Keeper, Kept
from tokenbook.ledger.overlap import Part
from tokenbook.ledger.rows import select_threaded
from tokenbook.ledger.sums import SessionSums
from tokenbook.ledger.sums import Span as Span
from tokenbook.ledger.sums import Sums as Sums
from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import (
    ADVISOR,
    MAIN_THREAD,
    NEVER,
    REPLY,
    Labels,
    Response,
    Session,
    Tariff,
    Thread,
    Worktree,
)

if TYPE_CHECKING:
    from tokenbook.ledger.people import Known

# No sum has responses both up to and after the link of a pull request. A team has thousands of
# those, which is too many to ask for a span between each two.
AT_LINKS = "links"
_FEW_THREADS = 200  # up to here, reading their responses beats reading a time range
_LIST = "(SELECT value FROM json_each(?))"
_SPLITS = {"thread": "0", "labels": "0", "prompt_id": "''"}  # each with its value when not split
_PROMPT = "input + cache_write + cache_read"
_TOKENS = (
    "sum(input), sum(output), sum(cache_write), sum(cache_read), sum(cache_write_1h),"
    " sum(web_searches)"
)


class StoredThread(NamedTuple):
    id: int
    session: str
    thread: Thread
    noted_type: str  # the subagent's type according to its parent or its meta file
    is_event: bool = False  # only telemetry tells of its responses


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


class Charged(NamedTuple):
    """A response, with the time and the cost that its telemetry event gave."""

    request: Request
    time: int
    cost_usd: float


class Located(NamedTuple):
    file: str
    line: int | None
    reason: str


@contextmanager
def open_view(ledger: Ledger, roots: Sequence[Root]) -> Iterator["View"]:
    """It never waits for a writer."""
    for is_last_try in (False, True):
        with ledger.transaction("DEFERRED"):
            stored = covered(ledger, roots)
            if (parts := overlap.parts(ledger.db, stored)) is not None:
                keeper = Keeper(ledger.db)
                yield View(ledger, stored, parts, keeper)
                keeper.store()
                return
            if is_last_try:
                with overlap.settled_privately(ledger.db, stored) as parts:
                    yield View(ledger, stored, parts, Keeper(ledger.db))
                return
        overlap.settle_unless_busy(ledger, stored)


@cache
def _position(value: str, first: int, end: int) -> str:
    """SQL that finds, by halving, where a value lies among the sorted parameters in this range."""
    if first == end:
        return str(first)
    half = (first + end) // 2
    upper, lower = _position(value, half + 1, end), _position(value, first, half)
    return f"CASE WHEN {value} > ?{half} THEN {upper} ELSE {lower} END"


class View:
    def __init__(
        self, ledger: Ledger, roots: dict[int, Root], parts: list[Part], keeper: Keeper
    ) -> None:
        self.roots = roots
        self._ledger, self._db = ledger, ledger.db
        self._in_roots = f"root IN ({', '.join(map(str, roots))})"
        self._parts, self._keeper = parts, keeper
        self.kept = Kept(keeper, roots)
        self.facts = SessionFacts(ledger.db, self._in_roots, parts)

    def of_sources(self, sources: Collection[str]) -> "View":
        roots = {number: root for number, root in self.roots.items() if root.source in sources}
        parts = [part for part in self._parts if part.root in roots]
        return View(self._ledger, roots, parts, self._keeper)

    def machines(self, own_name: str | None = None) -> dict[int, str]:
        """The name of each root's machine."""
        return machine_names(self._ledger, self.roots, own_name)

    def people(self) -> "Known":
        from tokenbook.ledger.people import known_people

        return known_people(self._db, self.roots)

    def disks(self) -> dict[str, set[str]]:
        """By session, names for the machines that hold it. A borrowed directory is one apart."""
        found: dict[str, set[str]] = {}
        for session, disk in self._db.execute(
            "SELECT session, CASE WHEN machine != '' THEN machine || ledger"
            " WHEN is_own = 0 THEN '/' || id ELSE '' END"
            f" FROM sessions CROSS JOIN roots ON id = root WHERE {self._in_roots}"
        ):
            found.setdefault(session, set()).add(disk)
        return found

    def roots_of(self, session: str) -> list[int]:
        query = f"SELECT root FROM sessions WHERE session = ? AND {self._in_roots}"
        return [root for (root,) in self._db.execute(query, (session,))]

    def responses(self) -> Iterator[tuple[int, int, Response]]:
        """Every response, after its root and its thread."""
        for part in self._parts:
            for thread, response in select_threaded(self._db, part.table, part.where):
                yield part.root, thread, response

    def tariffs(self) -> dict[int, Tariff]:
        return {row[0]: Tariff(*row[1:]) for row in self._db.execute("SELECT * FROM tariffs")}

    def labels(self) -> dict[int, Labels]:
        return {row[0]: Labels(*row[1:]) for row in self._db.execute("SELECT * FROM labels")}

    def first_time(self, span: Span, threads: Collection[int] | None) -> int | None:
        """A time in `span` that no response of `threads` precedes; None if they have none in it."""
        values: list[Any] = []
        if threads is not None and len(threads) <= _FEW_THREADS:
            select = f"min(+time) FROM {{}} AND thread IN {_LIST} AND +time >= ? AND +time < ?"
            values.append(json_list(threads))
        else:
            select = "(SELECT min(time) FROM {} AND tariff = tariffs.id AND time >= ? AND time < ?)"
            select += " FROM tariffs"
        # Each part narrows the search. The settled ones come first, so few copies are passed over.
        first = span.end
        for part in self._parts:
            times = self._db.execute(f"SELECT {select.format(part)}", [*values, span.start, first])
            first = min([first, *(time for (time,) in times if time is not None)])
        return first if first < span.end else None

    def sums(
        self,
        span: Span | None,
        tariffs: Collection[int],
        *,
        threshold: int | None = None,
        threads: Collection[int] | None = None,
        split: Collection[str] = (),
    ) -> Iterator[Sums]:
        """Add up the responses in `span`, or with None those that have no time.

        `split` names the columns of `_SPLITS` that sums must not mix, and perhaps `AT_LINKS`.
        """
        keys = [
            "tariff",
            f"{_PROMPT} > {threshold:d}" if threshold else "",
            *(column if column in split else "" for column in _SPLITS),
        ]
        shown = [
            key or empty for key, empty in zip(keys, ("0", "0", *_SPLITS.values()), strict=True)
        ]
        time = str(span.start) if span else "NULL"
        if span and AT_LINKS in split:
            keys, time = [*keys, self._links_before], "min(time)"
        few = threads is not None and len(threads) <= _FEW_THREADS
        # A plus sign keeps SQLite from using the index on that column.
        conditions = [f"{'+' if few else ''}tariff IN {_LIST}"]
        values: list[Any] = [json_list(tariffs)]
        conditions.append("time >= ? AND time < ?" if span else "time IS NULL")
        values += span or ()
        if threads is not None:
            conditions.append(f"{'' if few else '+'}thread IN {_LIST}")
            values.append(json_list(threads))
        for part in self._parts:
            rows = self._db.execute(
                f"SELECT {part.root}, {', '.join(shown)}, {time},"
                f" {'min(time), max(time)' if 'thread' in split else 'NULL, NULL'},"
                f" count(*), sum(finished), {_TOKENS}, total(logged_nanousd)"
                f" FROM {part} AND {' AND '.join(conditions)}"
                f" GROUP BY {', '.join(filter(None, keys))}",
                values,
            )
            yield from map(Sums._make, rows)

    @cached_property
    def _links_before(self) -> str:
        """SQL for how many links precede a response. All views of a snapshot share the function."""
        rows = self._db.execute("SELECT DISTINCT time FROM pull_requests WHERE time ORDER BY time")
        self._db.create_function("links_before", 1, partial(bisect_left, [one for (one,) in rows]))
        return "links_before(time)"

    def session_sums(
        self,
        session: str,
        times: Collection[int],
        prompts: Collection[int],
        after: tuple[int, int] | None = None,
    ) -> list[SessionSums]:
        """No sum has responses both up to and beyond one of these times or prompt sizes.

        With `after`, only those after a time, which are known to start at a row.
        """
        is_main = f"agent = '{MAIN_THREAD}' AND kind IN ('{REPLY}', '{ADVISOR}')"
        values: list[Any] = [session]
        keys = ["tariff", is_main, "time IS NULL"]
        for value, cuts in (("time", times), (_PROMPT, prompts)):
            if cuts:
                keys.append(_position(value, len(values) + 1, len(values) + 1 + len(cuts)))
                values += sorted(cuts)
        found: list[SessionSums] = []
        for part in self._joined:
            is_own = part.startswith("responses")
            first_row = "min(responses.rowid)" if is_own else "NULL"
            later = f" AND +time > {after[0]:d}" if after else ""
            later += f" AND responses.rowid >= {after[1]:d}" if after and is_own else ""
            rows = self._db.execute(
                f"SELECT min(time), max(time), tariff, {first_row},"
                f" {is_main}, min({_PROMPT}), max({_PROMPT}), {_TOKENS} FROM threads"
                f" CROSS JOIN {part} AND thread = threads.id AND session = ?1{later}"
                f" GROUP BY {', '.join(keys)}",
                values,
            )
            found += map(SessionSums._make, rows)
        return found

    def count(self, threads: Collection[int] | None = None) -> int:
        # Naming every tariff lets SQLite count one root's part of the index, and not all of it.
        among, values = (
            (" AND tariff IN (SELECT id FROM tariffs)", ())
            if threads is None
            else (f" AND thread IN {_LIST}", (json_list(threads),))
        )
        queries = (f"SELECT count(*) FROM {part}{among}" for part in self._parts)
        return sum(self._db.execute(query, values).fetchone()[0] for query in queries)

    def threads(self, sessions: Collection[str] | None = None) -> list[StoredThread]:
        """The threads that have responses, in these sessions or in all."""
        used = [f"EXISTS (SELECT 1 FROM {part} AND thread = threads.id)" for part in self._joined]
        rows = self._db.execute(
            "SELECT id, session, agent, agent_type, kind, cwd, branch, claim_rank,"
            f" (SELECT max(agent_type) FROM agents WHERE {self._in_roots}"
            "   AND agents.session = threads.session AND agents.agent = threads.agent)"
            f" FROM threads WHERE ({' OR '.join(used) or 0})"
            + ("" if sessions is None else f" AND session IN {_LIST}"),
            () if sessions is None else (json_list(sessions),),
        )
        found = []
        for row in rows:
            thread, is_event = Thread(*row[2:7]), row[7] == EVENT_RANK
            if is_event:
                thread = placed(self._db, self._in_roots, row[1], thread)
            found.append(StoredThread(row[0], row[1], thread, row[8] or "", is_event))
        return found

    @cached_property
    def _joined(self) -> list[str]:
        """The parts, joined for reading by thread or key: SQL cannot unite hundreds of them."""
        roots: dict[tuple[str, str], list[str]] = {}
        for part in self._parts:
            roots.setdefault((part.table, part.condition), []).append(str(part.root))
        return [
            f"{table} WHERE +root IN ({', '.join(ids)}){condition}"
            for (table, condition), ids in roots.items()
        ]

    def charged(self, session: str) -> list[Charged]:
        """A charge includes the advisor's calls within its response, so those come with none."""
        charges = self._db.execute(
            "SELECT key, charges.time, max(cost_usd) FROM threads"
            " CROSS JOIN responses ON thread = threads.id CROSS JOIN charges"
            " ON (charges.session, charges.request_id, charges.root)"
            " = (threads.session, responses.request_id, responses.root)"
            f" WHERE threads.session = ? AND claim_rank = {EVENT_RANK} AND cost_usd IS NOT NULL"
            f" AND +responses.{self._in_roots} GROUP BY key",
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

    def sessions_of(self, threads: Collection[int]) -> set[str]:
        query = f"SELECT DISTINCT session FROM threads WHERE id IN {_LIST}"
        return {session for (session,) in self._db.execute(query, (json_list(threads),))}

    def sessions_starting(self, prefix: str) -> list[str]:
        """The known sessions whose id starts so, with or without responses."""
        starts = "session >= ?1 AND session < ?1 || char(1114111)"
        named = self._db.execute(f"SELECT DISTINCT session FROM threads WHERE {starts}", (prefix,))
        found = {thread.session for thread in self.threads([session for (session,) in named])}
        seen = " UNION ".join(
            f"SELECT session FROM {table} WHERE {starts} AND {self._in_roots}"
            for table in ("sessions", "samples", "readings")
        )
        return sorted(found.union(session for (session,) in self._db.execute(seen, (prefix,))))

    def sessions(self) -> list[Session]:
        """Every session that a file was seen for, oldest first."""
        query = f"SELECT session, started, cwd FROM sessions WHERE {self._in_roots} ORDER BY 2, 1"
        return [Session(*row) for row in self._db.execute(query)]

    def worktrees(self) -> list[Worktree]:
        """Every worktree that a session is known to have worked in."""
        query = f"SELECT session, cwd, project FROM worktrees WHERE {self._in_roots} ORDER BY 2, 3"
        return list(starmap(Worktree, self._db.execute(query)))

    def titles(self, sessions: Collection[str]) -> dict[str, str]:
        rows = self._db.execute(
            f"SELECT session, title FROM titles WHERE {self._in_roots} AND session IN {_LIST}"
            " ORDER BY rank, time, line, title",
            (json_list(sessions),),
        )
        return dict(rows)

    def requests(self, threads: Collection[int]) -> list[Request]:
        """These threads' responses, oldest first."""
        select = f"SELECT {', '.join(Request.__struct_fields__)} FROM"
        query = " UNION ALL ".join(
            f"{select} {part} AND thread IN {_LIST}" for part in self._joined
        )
        values = [json_list(threads)] * len(self._joined)
        rows = self._db.execute(f"{query} ORDER BY time, line, context", values) if query else ()
        return list(starmap(Request, rows))

    def active_threads(self, span: Span | None, threads: Collection[int] | None) -> set[int]:
        """Those, of `threads` or of all, that have a response in `span`."""
        within = (
            " AND tariff IN (SELECT id FROM tariffs) AND time >= ? AND time < ?" if span else ""
        )
        queries = (f"SELECT DISTINCT thread FROM {part}{within}" for part in self._parts)
        found = {thread for query in queries for (thread,) in self._db.execute(query, span or ())}
        return found if threads is None else found.intersection(threads)

    def first_contexts(self, threads: Collection[int]) -> list[tuple[int, int]]:
        """Threads with the context of their first request, oldest first. One may come again."""
        found = [
            row
            for part in self._parts
            for row in self._db.execute(
                f"SELECT min(coalesce(time, {NEVER})), line, thread, context FROM {part}"
                f" AND thread IN {_LIST} AND context > 0 GROUP BY thread",
                (json_list(threads),),
            )
        ]
        return [(thread, context) for _, _, thread, context in sorted(found)]

    def peak_contexts(self, threads: Collection[int]) -> dict[int, int]:
        """The largest context in these threads, by tariff."""
        peaks: dict[int, int] = {}
        for part in self._parts:
            query = (
                f"SELECT tariff, max(context) FROM {part} AND thread IN {_LIST} GROUP BY +tariff"
            )
            for tariff, peak in self._db.execute(query, (json_list(threads),)):
                peaks[tariff] = max(peak, peaks.get(tariff, 0))
        return peaks

    def quarter_hours(
        self, span: Span, threads: Collection[int] | None
    ) -> Iterator[tuple[int, int]]:
        """The start of each quarter of an hour that has responses, and how many."""
        among = "" if threads is None else f"AND +thread IN {_LIST}"
        for part in self._parts:
            yield from self._db.execute(
                f"SELECT time / 900000 * 900000, count(*) FROM {part} AND time >= ? AND time < ?"
                f" AND tariff IN (SELECT id FROM tariffs) {among} GROUP BY 1",
                (*span, *([] if threads is None else [json_list(threads)])),
            )

    def latest(self, threads: Collection[int], before: int = NEVER) -> Latest | None:
        """The newest response of these threads, of those before a time."""
        found = [
            Latest(*row)
            for part in self._parts
            for row in self._db.execute(
                "SELECT coalesce(time, 0), line, context, session, tariff"
                f" FROM (SELECT * FROM {part} AND thread IN {_LIST}) JOIN threads"
                " ON threads.id = thread WHERE coalesce(time, 0) < ?"
                " ORDER BY 1 DESC, 2 DESC, 3 DESC, 4 DESC LIMIT 1",
                (json_list(threads), before),
            )
        ]
        return max(found, default=None)

    def sampled_sessions(self) -> list[Session]:
        """Those that only a state file tells of, with their last time, oldest first."""
        rows = self._db.execute(
            f"SELECT session, max(time), cwd FROM samples WHERE {self._in_roots} GROUP BY session"
            " ORDER BY 2, 1"
        ).fetchall()
        counted = {stored.session for stored in self.threads([row[0] for row in rows])}
        return [Session(*row) for row in rows if row[0] not in counted]

    def problems(self) -> list[Located]:
        rows = self._db.execute(
            "SELECT path, line, reason FROM problems CROSS JOIN files ON files.id = file"
            f" WHERE {self._in_roots} ORDER BY path, line"
        )
        return [Located(os.fsdecode(path), line, reason) for path, line, reason in rows]

    def skipped_lines(self) -> int:
        query = f"SELECT total(skipped) FROM files WHERE {self._in_roots} AND skipped > 0"
        return int(self._db.execute(query).fetchone()[0])
