"""Where the responses that only telemetry tells of ran, since an event names no directory.

An event ran where its prompt did. If its prompt ran in several places or is not known, it ran where
the last response before it did. Events that ran in different places get threads of their own.
"""

import sqlite3
from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import MAIN_THREAD, Thread

# To follow FROM. An event takes its partner's key, so one with its own key has none.
ALONE_EVENTS = (
    "threads CROSS JOIN responses ON thread = threads.id"
    f" WHERE claim_rank = {EVENT_RANK} AND key = request_id AND NOT EXISTS (SELECT 1 FROM responses"
    " AS other WHERE other.key = responses.key"
    f" AND (SELECT claim_rank FROM threads WHERE id = other.thread) != {EVENT_RANK})"
)


class Spot(NamedTuple):
    cwd: str
    branch: str


class Trail:
    """Where a session's transcript shows it to have been."""

    def __init__(self, db: sqlite3.Connection, in_roots: str, session: str) -> None:
        self._visits: dict[tuple[str, str], list[tuple[int, Spot]]] = defaultdict(list)
        for time, prompt, agent, cwd, branch in db.execute(
            "SELECT coalesce(time, 0), prompt_id, agent, cwd, branch FROM threads"
            " CROSS JOIN responses ON thread = threads.id"
            f" WHERE session = ? AND claim_rank != {EVENT_RANK} AND {in_roots} ORDER BY 1, 4, 5",
            (session,),
        ):
            for key in {(prompt, agent), ("", agent)}:
                self._visits[key].append((time, Spot(cwd, branch)))

    def spot(self, time: int, prompt: str, agent: str) -> Spot | None:
        keys = ((prompt, agent), ("", agent), (prompt, MAIN_THREAD), ("", MAIN_THREAD))
        visits = next(filter(None, map(self._visits.get, keys)), None)
        return visits[max(bisect_left(visits, (time + 1,)) - 1, 0)][1] if visits else None


def spots(db: sqlite3.Connection, in_roots: str, session: str) -> list[Spot]:
    rows = db.execute(
        f"SELECT DISTINCT cwd, branch FROM threads WHERE session = ? AND claim_rank != {EVENT_RANK}"
        f" AND EXISTS (SELECT 1 FROM responses WHERE thread = threads.id AND {in_roots})",
        (session,),
    )
    return sorted(map(Spot._make, rows))


def placed(
    db: sqlite3.Connection, in_roots: str, session: str, number: int, thread: Thread
) -> Thread:
    """A thread of events, with the folder and branch of its first one."""
    if not (seen := spots(db, in_roots, session)):
        query = f"SELECT cwd FROM sessions WHERE session = ? AND {in_roots} ORDER BY started, cwd"
        began = db.execute(query, (session,)).fetchone()
        return replace(thread, cwd=began[0] if began else "", branch="")
    spot = seen[0]
    if len(seen) > 1:
        query = "SELECT time, prompt_id FROM responses WHERE thread = ?"
        if first := db.execute(f"{query} ORDER BY key != request_id, time", (number,)).fetchone():
            spot = Trail(db, in_roots, session).spot(first[0], first[1], thread.agent) or spot
    return replace(thread, cwd=spot.cwd, branch=spot.branch)
