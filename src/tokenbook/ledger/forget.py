"""Removes data from the ledger, and from the free pages of its file."""

from collections.abc import Collection
from typing import NamedTuple

from tokenbook.ledger.db import derived
from tokenbook.ledger.db.database import JSON_LIST, Ledger, json_list
from tokenbook.ledger.roots.adding import absent, pass_on
from tokenbook.ledger.write import cursors, tombstones
from tokenbook.model.events import EVENT_RANK, events_of
from tokenbook.model.facts import DATED, FACTS
from tokenbook.model.records import ForgottenSession

_ROOT_TABLES = ("responses", "files", *FACTS)
# Each table of shared values, with the column that refers to it.
_SHARED_TABLES = {
    "threads": "thread FROM responses",
    "labels": "labels FROM responses",
    "tariffs": "tariff FROM responses",
    "listing_contents": "content FROM listing_places",
    "reading_sessions": "session_id FROM reading_figures",
    "reading_settings": "setting FROM reading_figures",
}


class Removed(NamedTuple):
    key: str
    root: int
    session: str


def forget_roots(ledger: Ledger, roots: Collection[int]) -> None:
    """Remove all of these directories but the bare ids of what was forgotten there."""
    with ledger.sole_writer():
        with ledger.transaction():
            for root, place in ledger.roots().items():
                if root not in roots:
                    continue
                pass_on(ledger.db, root, absent(place))
                for table in _ROOT_TABLES:
                    ledger.db.execute(f"DELETE FROM {table} WHERE root = ?", (root,))
                ledger.db.execute("DELETE FROM roots WHERE id = ?", (root,))
            remove_unused_names(ledger)
        ledger.shrink()


def forget_threads(
    ledger: Ledger,
    roots: Collection[int],
    threads: Collection[int],
    sessions: Collection[str],
    now: int,
) -> None:
    """Remove these threads' responses, and all else about these sessions, for good."""
    db = ledger.db
    with ledger.sole_writer():
        with ledger.transaction():
            chosen = [
                key
                for table in ("responses", "settled")
                for (key,) in db.execute(
                    f"SELECT key FROM {table} WHERE thread IN {JSON_LIST} AND root IN {JSON_LIST}",
                    (json_list(threads), json_list(roots)),
                )
            ]
            query = f"SELECT DISTINCT session FROM threads WHERE id IN {JSON_LIST}"
            in_part = {one for (one,) in db.execute(query, (json_list(threads),))} - {*sessions}
            # Only a root that held something marks it, since the root decides how far that holds.
            for root in roots:
                reach = tombstones.reach_of(db, root)
                known = _known_sessions(ledger, root, sessions)
                tombstones.mark_sessions(db, root, [ForgottenSession(s, now) for s in known], reach)
                parts = map(events_of, _known_sessions(ledger, root, in_part))
                tombstones.mark_sessions(db, root, [ForgottenSession(s, now) for s in parts], reach)
                own = f"FROM responses WHERE key IN {JSON_LIST} AND +root = {root:d}"
                held = [key for (key,) in db.execute(f"SELECT key {own}", (json_list(chosen),))]
                tombstones.mark_responses(db, root, held, reach)
                db.execute(f"DELETE {own}", (json_list(held),))
                for table in FACTS:
                    db.execute(
                        f"DELETE FROM {table} WHERE session IN {JSON_LIST} AND root = ?",
                        (json_list(known), root),
                    )
            remove_forgotten(ledger)
            remove_unused_names(ledger)
        ledger.shrink()


def _known_sessions(ledger: Ledger, root: int, sessions: Collection[str]) -> list[str]:
    tables = (*FACTS, "threads CROSS JOIN responses ON thread = threads.id")
    query = " UNION ".join(
        f"SELECT session FROM {table} WHERE session IN (SELECT value FROM json_each(?1))"
        " AND +root = ?2"
        for table in tables
    )
    return [session for (session,) in ledger.db.execute(query, (json_list(sessions), root))]


def _scope(root: int | None) -> tuple[str, str]:
    """The condition on forgets, and that on the rows that they remove."""
    if root is None:
        return f"reach > {tombstones.DIRECTORY}", "1"
    return f"root = {root:d}", f"+root = {root:d}"


def _is_forgotten(root: int | None) -> str:
    forgets, within = _scope(root)
    return f"key IN (SELECT key FROM forgotten_responses WHERE {forgets}) AND {within}"


def forgotten_but_stored(ledger: Ledger, root: int | None = None) -> list[Removed]:
    """The responses that `remove_forgotten` would remove."""
    rows = ledger.db.execute(
        "SELECT key, root, session FROM responses CROSS JOIN threads ON threads.id = thread"
        f" WHERE {_is_forgotten(root)}"
    )
    return list(map(Removed._make, rows))


def remove_forgotten(ledger: Ledger, root: int | None = None) -> bool:
    """Apply the forgets that hold for every root, or else one root's own to it alone.

    It runs in the caller's transaction. True if anything was removed.
    """
    db, before = ledger.db, ledger.db.total_changes
    forgets, within = _scope(root)
    db.execute(f"DELETE FROM responses WHERE {_is_forgotten(root)}")
    query = f"SELECT session, max(until) FROM forgotten_sessions WHERE {forgets} GROUP BY 1"
    sessions = db.execute(query).fetchall()
    # The machine that forgot a session may never have had its events, so names none of them.
    db.executemany(
        f"DELETE FROM responses WHERE +time <= ?2 AND {within} AND thread IN"
        f" (SELECT id FROM threads WHERE session = ?1 AND claim_rank = {EVENT_RANK})",
        sessions,
    )
    for table in FACTS:
        # A session that the user went on with is known again, with its title.
        has_ended = (
            "NOT EXISTS (SELECT 1 FROM threads CROSS JOIN responses ON thread = threads.id"
            f" WHERE threads.session = ?1 AND responses.root = {table}.root)"
        )
        is_old = f"coalesce(time <= ?2, {has_ended})" if table in DATED else has_ended
        db.executemany(
            f"DELETE FROM {table} WHERE session = ?1 AND {within} AND {is_old}",
            sessions if table in DATED else [(session,) for session, _ in sessions],
        )
    if has_removed := db.total_changes > before:
        remove_unused_names(ledger)
    return has_removed


def remove_unused_names(ledger: Ledger) -> None:
    derived.discard(ledger.db)
    cursors.drop_states(ledger.db)
    for table, column in _SHARED_TABLES.items():
        ledger.db.execute(f"DELETE FROM {table} WHERE id NOT IN (SELECT {column})")
