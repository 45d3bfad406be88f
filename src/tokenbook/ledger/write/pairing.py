"""Pairs a response that telemetry tells of with the same one in a transcript.

An event is stored under its request id. Once its partner is found it takes the partner's key, and
`overlap` then counts the two once, as it does any response that two roots hold.
"""

import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.read.event_places import ALONE_EVENTS, Spot, Trail, spots
from tokenbook.ledger.read.rows import ResponseWriter, select_responses
from tokenbook.ledger.write import forgotten_events, whole_runs
from tokenbook.model.events import EVENT_RANK, HIDDEN_KINDS
from tokenbook.model.records import MAIN_THREAD
from tokenbook.pricing.model_ids import base_name
from tokenbook.sources.claude.attribution import UNMARKED_COPY

_FURTHEST_MS = 3_600_000  # an event is dated at a response's end, and a line near its start
_BATCH = 5000
# An advisor's call has the request id of the response that it is a part of, and # in its key.
_HAS_OWN_KEY = "request_id != '' AND key != request_id AND instr(key, '#') = 0"
# Made only once there are events, because it would slow everyone's first sync.
_INDEX = f"CREATE INDEX IF NOT EXISTS by_request_id ON responses (request_id) WHERE {_HAS_OWN_KEY}"
_IS_EVENT = f"(SELECT claim_rank FROM threads WHERE id = {{}}.thread) = {EVENT_RANK}"
_IS_ALONE = (
    "NOT EXISTS (SELECT 1 FROM responses AS other WHERE other.key = responses.key"
    f" AND ({_IS_EVENT.format('other')}) != (claim_rank = {EVENT_RANK}))"
)


class _Witness(NamedTuple):
    time: int
    key: str
    request_id: str
    agent: str
    kind: str
    finished: int
    output: int
    model: str
    input: int
    cache_write: int
    cache_read: int


def keys_of(db: sqlite3.Connection, request_ids: Iterable[str]) -> dict[str, str]:
    """The key that is stored for each of these requests, where it is not the request id."""
    db.execute(_INDEX)
    query = (
        f"SELECT request_id, min(key) FROM responses WHERE {_HAS_OWN_KEY}"
        f" AND request_id IN {JSON_LIST} GROUP BY request_id"
    )
    return dict(db.execute(query, (json_list(request_ids),)))


def pair(db: sqlite3.Connection) -> None:
    """Call it before committing new responses. It looks only at what is new."""
    db.execute(_INDEX)
    [(after,)] = db.execute("SELECT until FROM paired")
    _pair_by_id(db, after)
    sessions = _changed_sessions(db, after)
    _remove(db, whole_runs.covered_keys(db, sessions))
    _pair_by_counts(db, after, sessions)
    forgotten_events.sweep(db, sessions)
    for session in sessions:
        _separate_by_place(db, session)
    db.execute("UPDATE paired SET until = (SELECT coalesce(max(rowid), 0) FROM responses)")


def _pair_by_id(db: sqlite3.Connection, after: int) -> None:
    partner = f"SELECT min(key) FROM responses WHERE {_HAS_OWN_KEY} AND request_id = new.request_id"
    db.execute(
        f"CREATE TEMP TABLE pairs AS SELECT DISTINCT request_id, ({partner}) AS partner"
        " FROM responses AS new NOT INDEXED WHERE rowid > ? AND partner IS NOT NULL AND EXISTS"
        " (SELECT 1 FROM responses AS event WHERE event.key = new.request_id"
        f" AND {_IS_EVENT.format('event')})",
        (after,),
    )
    pairs = db.execute("SELECT * FROM temp.pairs")
    while some := list(islice(pairs, _BATCH)):
        _rename(db, some)
    db.execute("DROP TABLE temp.pairs")


def _changed_sessions(db: sqlite3.Connection, after: int) -> list[str]:
    """Those with events."""
    rows = db.execute(
        "SELECT DISTINCT session FROM threads AS changed"
        " WHERE id IN (SELECT thread FROM responses NOT INDEXED WHERE rowid > ?)"
        " AND EXISTS (SELECT 1 FROM threads WHERE session = changed.session"
        f" AND claim_rank = {EVENT_RANK})",
        (after,),
    )
    return [session for (session,) in rows]


def _separate_by_place(db: sqlite3.Connection, session: str) -> None:
    """A place is a thread's, so events that ran in different ones cannot share a thread."""
    if len(spots(db, "1", session)) < 2:
        return
    trail = Trail(db, "1", session)
    threads: dict[int, dict[Spot | None, list[tuple[int, str, int]]]] = {}
    for thread, root, key, time, prompt, agent in db.execute(
        f"SELECT thread, root, key, time, prompt_id, agent FROM {ALONE_EVENTS} AND session = ?"
        " ORDER BY time",
        (session,),
    ):
        places = threads.setdefault(thread, defaultdict(list))
        places[trail.spot(time, prompt, agent)].append((time, key, root))
    for places in threads.values():
        for events in list(places.values())[1:]:
            for _, key, root in events:
                [one] = select_responses(db, "key = ? AND root = ?", key, root)
                # An event has no file, so this field is free to tell its threads apart.
                place = replace(one.setting.place, file_start=events[0][0])
                ResponseWriter(db, root).put(
                    replace(one, setting=replace(one.setting, place=place))
                )


def _pair_by_counts(db: sqlite3.Connection, after: int, sessions: list[str]) -> None:
    """For responses of which either witness gave no request id."""

    query = (
        "SELECT 1 FROM responses NOT INDEXED CROSS JOIN threads ON threads.id = thread"
        f" WHERE responses.rowid > ? AND place_rank = {UNMARKED_COPY} AND request_id = '' LIMIT 1"
    )
    if db.execute(query, (after,)).fetchall():
        every = f"SELECT DISTINCT session FROM threads WHERE claim_rank = {EVENT_RANK}"
        sessions = [session for (session,) in db.execute(every)]
    if sessions:
        copies = _UnmarkedCopies(db)
        for session in sessions:
            _pair_session(db, session, copies)


class _UnmarkedCopies:
    """A fork whose parent's transcript is gone holds the parent's responses as its own."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._alike: dict[tuple[object, ...], list[_Witness]] = defaultdict(list)
        self.paired: set[str] = set()
        for one in _alone(db, f"place_rank = {UNMARKED_COPY} AND request_id = ''"):
            self._alike[_prompt_of(one)].append(one)

    def __bool__(self) -> bool:
        return bool(self._alike)

    def near(self, events: list[_Witness]) -> list[_Witness]:
        """Those that any of these events could be, oldest first."""
        found = []
        for prompt in set(map(_prompt_of, events)):
            rows = self._alike.get(prompt, [])
            since, until = events[0].time - _FURTHEST_MS, events[-1].time + 1
            found += rows[bisect_left(rows, (since,)) : bisect_left(rows, (until,))]
        return sorted(one for one in found if one.key not in self.paired)


def _prompt_of(row: _Witness) -> tuple[object, ...]:
    return base_name(row.model), row.input, row.cache_write, row.cache_read


def _pair_session(db: sqlite3.Connection, session: str, copies: _UnmarkedCopies) -> None:
    has_log = f"SELECT 1 FROM threads WHERE session = ? AND claim_rank != {EVENT_RANK} LIMIT 1"
    if not (copies or db.execute(has_log, (session,)).fetchall()):
        return
    unnamed = "instr(request_id, session || '/') = 1"
    [(has_unnamed,)] = db.execute(
        f"SELECT max({unnamed}) FROM threads CROSS JOIN responses"
        f" ON thread = threads.id WHERE session = ? AND claim_rank = {EVENT_RANK}"
        " AND key = request_id",
        (session,),
    )
    if has_unnamed is None:
        return
    free = "" if has_unnamed else " AND request_id = ''"
    logged = _alone(db, f"session = ? AND claim_rank != {EVENT_RANK}{free}", session)
    if not (logged or copies):
        return
    events = _alone(db, f"session = ? AND claim_rank = {EVENT_RANK} AND key = request_id", session)
    found: dict[str, str] = {}
    for rows in (logged, copies.near(events)):
        for is_exact in (True, False):
            taken = set(found.values())
            found |= _nearest(
                [one for one in events if one.key not in found],
                [one for one in rows if one.key not in taken],
                session,
                is_exact,
            )
    _rename(db, list(found.items()))
    copies.paired.update(found.values())


def _alone(db: sqlite3.Connection, where: str, *values: str) -> list[_Witness]:
    """The responses that have no other witness yet, oldest first."""
    rows = db.execute(
        f"SELECT coalesce(time, 0), {', '.join(_Witness._fields[1:])} FROM threads"
        " CROSS JOIN responses ON thread = threads.id CROSS JOIN tariffs ON tariffs.id = tariff"
        f" WHERE {where} AND instr(key, '#') = 0 AND {_IS_ALONE} GROUP BY key",
        values,
    )
    return sorted(map(_Witness._make, rows))


def _nearest(
    events: list[_Witness], logged: list[_Witness], session: str, is_exact: bool
) -> dict[str, str]:
    """One to one, the closest pairs first. Unless `is_exact`, an output count may be unfinished."""

    def counts(row: _Witness) -> tuple[object, ...]:
        return _prompt_of(row), row.output if is_exact else None

    def fits(event: _Witness, row: _Witness) -> bool:
        shorter = min(event, row, key=lambda one: one.output)
        return (
            (is_exact or not shorter.finished)
            and (not row.time or abs(row.time - event.time) <= _FURTHEST_MS)
            and (not row.request_id or event.key.startswith(f"{session}/"))
            # Some clients logged hidden calls, but as subagents.
            and not (event.kind in HIDDEN_KINDS and row.agent == MAIN_THREAD)
        )

    alike: dict[tuple[object, ...], list[_Witness]] = defaultdict(list)
    for row in logged:
        alike[counts(row)].append(row)

    def closest(event: _Witness) -> tuple[int, int] | None:
        """The distance to it, and its index."""
        rows = alike.get(counts(event), [])
        at = bisect_left(rows, (event.time,))
        around = range(max(at - 2, 0), min(at + 2, len(rows)))
        near = ((abs(rows[n].time - event.time), n) for n in around if fits(event, rows[n]))
        return min(near, default=None)

    found = {}
    for _, event in sorted((near[0], one) for one in events if (near := closest(one))):
        if near := closest(event):
            found[event.key] = alike[counts(event)].pop(near[1]).key
    return found


def _rename(db: sqlite3.Connection, pairs: list[tuple[str, str]]) -> None:
    """Each pair is an event's key, then its partner's. As a new row, `overlap` will notice it."""
    if not pairs:
        return
    names = [name for _, name, *_ in db.execute("PRAGMA table_info(responses)") if name != "key"]
    columns, event = ", ".join(names), f"key = ?1 AND {_IS_EVENT.format('responses')}"
    db.executemany(
        f"INSERT OR IGNORE INTO responses (key, {columns})"
        f" SELECT ?2, {columns} FROM responses WHERE {event}",
        pairs,
    )
    _remove(db, [pair[:1] for pair in pairs])


def _remove(db: sqlite3.Connection, old: list[tuple[str]]) -> None:
    """The events with these keys."""
    if not old:
        return
    event = f"key = ?1 AND {_IS_EVENT.format('responses')}"
    db.executemany("DELETE FROM settled WHERE key = ?", old)
    db.executemany(f"DELETE FROM responses WHERE {event}", old)
    # Where the event was already there under both keys, the newest row may have gone.
    newest = "(SELECT coalesce(max(rowid), 0) FROM responses)"
    db.execute(f"UPDATE settled_roots SET until = min(until, {newest})")
