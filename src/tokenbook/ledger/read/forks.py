"""Finds the parent of a fork whose log names none, from the responses that both hold."""

import sqlite3
from collections.abc import Sequence

from tokenbook.ledger.read.parts import RootRows
from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import MAIN_THREAD, REPLY, Copy, Fork, Response


def lost_claim(a: Response, b: Response) -> Copy | None:
    """Of two copies of one response, what the session that did not make it has inherited."""
    maker, other = (a, b) if a.setting.claim <= b.setting.claim else (b, a)
    session, thread = other.setting.claim.session, other.setting.place.thread
    if session == maker.setting.claim.session or (thread.agent, thread.kind) != (
        MAIN_THREAD,
        REPLY,
    ):
        return None
    return Copy(session, other.usage.time or 0, other.usage.key)


def unnamed_fork(
    db: sqlite3.Connection, parts: Sequence[RootRows], session: str, stored: Sequence[Copy]
) -> Fork | None:
    """`stored` are the claims that the session lost within a root."""
    for copy in sorted([*stored, *_lost_to_other_roots(db, parts, session)], reverse=True):
        if (maker := _maker(db, parts, copy.key)) != session:
            return Fork(session, copy.copied_until, maker)
    return None


def _lost_to_other_roots(
    db: sqlite3.Connection, parts: Sequence[RootRows], session: str
) -> list[Copy]:
    if not any(part.table == "settled" for part in parts):
        return []
    roots = ", ".join(str(part.root) for part in parts)
    rows = db.execute(
        "SELECT own.session, coalesce(responses.time, 0), responses.key FROM threads AS own"
        " CROSS JOIN responses ON responses.thread = own.id"
        " CROSS JOIN settled ON settled.key = responses.key"
        " CROSS JOIN threads AS maker ON maker.id = settled.thread"
        " WHERE (own.session, own.agent, own.kind) = (?, ?, ?) AND maker.session != own.session"
        f" AND own.claim_rank != {EVENT_RANK}"
        f" AND +responses.root IN ({roots}) AND +settled.root IN ({roots})"
        " ORDER BY 2 DESC, 3 DESC LIMIT 1",
        (session, MAIN_THREAD, REPLY),
    )
    return [Copy(*row) for row in rows]


def _maker(db: sqlite3.Connection, parts: Sequence[RootRows], key: str) -> str:
    """Empty if the response was forgotten."""
    for part in parts:
        query = f"SELECT session FROM threads WHERE id = (SELECT thread FROM {part} AND key = ?)"
        if row := db.execute(query, (key,)).fetchone():
            return str(row[0])
    return ""
