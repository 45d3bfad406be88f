"""Keeps out the events of the forgotten part of a session, though an event names no folder.

Forgetting a part marks its request ids, its prompts and its stretches of time. An event that has no
partner in a transcript is judged by those, as `read/event_places.py` places it.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from tokenbook.ledger.db.database import discard_derived
from tokenbook.ledger.read.event_places import ALONE_EVENTS
from tokenbook.ledger.write import tombstones
from tokenbook.ledger.write.tombstones import UNDATED, Forgotten, is_undated
from tokenbook.model.events import EVENT_RANK, HIDDEN_KINDS, events_of
from tokenbook.model.records import ForgottenResponse, ForgottenSession

_LOGGED = (
    "FROM threads CROSS JOIN responses ON thread = threads.id"
    f" WHERE session = ? AND claim_rank != {EVENT_RANK}"
)


class _Stretch(NamedTuple):
    since: int
    until: int
    forget: int


def stretches(
    db: sqlite3.Connection, session: str, going: Collection[str], forget: int
) -> Iterator[ForgottenSession]:
    """From each run of the responses with these keys, up to the next response that stays."""
    query = f"SELECT DISTINCT time, key {_LOGGED} AND time IS NOT NULL ORDER BY 1, 2"
    rows = db.execute(query, (session,)).fetchall()
    runs = [
        (goes, [time for time, _ in run])
        for goes, run in groupby(rows, key=lambda row: row[1] in going)
    ]
    for number, (goes, times) in enumerate(runs):
        if goes:
            is_last = number == len(runs) - 1
            until = max(forget, times[-1]) if is_last else runs[number + 1][1][0] - 1
            yield ForgottenSession(events_of(session, times[0] if number else 0), until, forget)
    if not any(goes for goes, _ in runs):  # it still says that the session lost a part
        yield ForgottenSession(events_of(session), 0, forget)


def sweep(
    db: sqlite3.Connection, sessions: Collection[str] | None = None
) -> list[tuple[str, int, str]]:
    """Remove such events from these sessions, or from all. Returns key, root and session."""
    marked, removed = tombstones.sessions_in_part(db), []
    for session in marked if sessions is None else marked.intersection(sessions):
        for root, key, forget in list(_forgotten_events(db, session)):
            db.execute("DELETE FROM responses WHERE (key, root) = (?, ?)", (key, root))
            charge = "DELETE FROM charges WHERE (session, request_id, root) = (?, ?, ?)"
            db.execute(charge, (session, key, root))
            tombstones.mark_responses(db, root, [ForgottenResponse(key, forget)], tombstones.SCOPE)
            removed.append((key, root, session))
    if removed:
        discard_derived(db)
    return removed


def _forgotten_events(db: sqlite3.Connection, session: str) -> Iterator[tuple[int, str, int]]:
    """Each one's root and key, and the forget that it falls under."""
    staying = {one for (one,) in db.execute(f"SELECT DISTINCT prompt_id {_LOGGED}", (session,))}
    by_root = defaultdict(list)
    query = f"SELECT root, key, time, prompt_id, kind FROM {ALONE_EVENTS} AND session = ?"
    for root, *event in db.execute(query, (session,)):
        by_root[root].append(event)
    for root, events in by_root.items():
        if not (marked := _stretches_in(db, root, session)):
            continue
        gone_prompts = Forgotten(db, root).among(prompt for _, _, prompt, _ in events)
        for key, time, prompt, kind in events:
            stays = bool(prompt) and prompt in staying
            around = [one for one in marked if one.since <= time <= one.until]
            if prompt in gone_prompts:
                if around or not stays:
                    yield root, key, (around or marked)[0].forget
            elif around:
                # An undated mark names no prompt, so one that stays may have lost a reply too.
                is_in_doubt = is_undated(around[0].forget) and kind not in HIDDEN_KINDS
                if is_in_doubt or not stays:
                    yield root, key, around[0].forget


def _stretches_in(db: sqlite3.Connection, root: int, session: str) -> list[_Stretch]:
    """An undated mark spans the whole session, so it spares the events that its maker kept."""
    [(reader,)] = db.execute("SELECT ledger FROM roots WHERE id = ?", (root,))
    rows = db.execute(
        "SELECT CAST(substr(session, length(?1) + 2) AS INTEGER), until, forget"
        " FROM forgotten_sessions WHERE session >= ?1 || '#0' AND session < ?1 || '#:'"
        f" AND forget NOT IN ({UNDATED}, ?2) AND {tombstones.holds_in(db, root)}",
        (session, tombstones.undated_id(reader)),
    )
    return list(map(_Stretch._make, rows))
