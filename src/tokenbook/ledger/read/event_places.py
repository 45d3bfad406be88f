"""Where the responses that only telemetry tells of ran, since an event names no directory."""

import sqlite3

from msgspec.structs import replace

from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import MAIN_THREAD, Thread


def placed(db: sqlite3.Connection, in_roots: str, session: str, thread: Thread) -> Thread:
    """Where its session began, and on the session's branch if there was only one."""
    began = db.execute(
        f"SELECT cwd FROM sessions WHERE session = ? AND +{in_roots} ORDER BY started, cwd LIMIT 1",
        (session,),
    ).fetchone()
    seen = db.execute(
        f"SELECT cwd, branch FROM threads WHERE session = ? AND claim_rank != {EVENT_RANK}"
        f" AND EXISTS (SELECT 1 FROM responses WHERE thread = threads.id AND +{in_roots})"
        " AND agent = ?",
        (session, MAIN_THREAD),
    ).fetchall()
    cwds, branches = {cwd for cwd, _ in seen}, {branch for _, branch in seen}
    start = began[0] if began else ""
    cwd = start if start in cwds else min(cwds, default=start)
    return replace(thread, cwd=cwd, branch=branches.pop() if len(branches) == 1 else "")
