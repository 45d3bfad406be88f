"""Removes what the marks of forgets name, wherever those were made."""

import sqlite3
from collections.abc import Collection
from functools import cache, partial
from typing import NamedTuple

import msgspec

from tokenbook.ledger.db.database import JSON_LIST, Ledger, discard_derived, json_list
from tokenbook.ledger.write import tombstones
from tokenbook.ledger.write.forgotten_events import sweep
from tokenbook.ledger.write.tombstones import SCOPE, Forgotten, stateless
from tokenbook.model.events import EVENT_RANK
from tokenbook.model.facts import DATED, FACTS, TABLES
from tokenbook.sources.reader import Cursor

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


def _within(ledger: Ledger, scope: int | None) -> tuple[str, str]:
    """The condition on marks, and that on the rows that they remove."""
    if scope is None:
        return f"reach > {SCOPE}", "1"
    merged = [number for number, root in ledger.roots().items() if root.machine]
    roots = [number for number in merged if scope in tombstones.scopes_of(ledger.db, number)]
    return f"root = {scope:d}", f"+root IN ({', '.join(map(str, roots))})"


def delete_responses(db: sqlite3.Connection, where: str, *values: object) -> list[Removed]:
    """With what telemetry said that they cost."""
    rows = db.execute(
        "SELECT key, root, (SELECT session FROM threads WHERE id = thread), request_id"
        f" FROM responses WHERE {where}",
        values,
    ).fetchall()
    db.executemany("DELETE FROM responses WHERE (key, root) = (?, ?)", [row[:2] for row in rows])
    charged = "DELETE FROM charges WHERE (root, session, request_id) = (?, ?, ?)"
    db.executemany(charged, [row[1:] for row in rows])
    return [Removed(*row[:3]) for row in rows]


def remove_forgotten(ledger: Ledger, scopes: Collection[int] = ()) -> tuple[list[Removed], bool]:
    """Apply the marks that hold for every root, and those of these scopes.

    It runs in the caller's transaction. Returns the responses, and whether anything was removed.
    """
    db, before = ledger.db, ledger.db.total_changes
    removed = [one for scope in (None, *scopes) for one in _apply(db, *_within(ledger, scope))]
    removed += map(Removed._make, sweep(db))
    _remove_names_of_parts(db)
    if has_removed := db.total_changes > before:
        remove_unused_names(ledger)
    return removed, has_removed


def _apply(db: sqlite3.Connection, marks: str, within: str) -> list[Removed]:
    keys = f"SELECT key FROM forgotten_responses WHERE {marks}"
    removed = delete_responses(db, f"key IN ({keys}) AND {within}")
    query = f"SELECT session, max(until) FROM forgotten_sessions WHERE {marks} GROUP BY 1"
    sessions = db.execute(query).fetchall()
    # The machine that forgot a session may never have had its events, so names none of them.
    events = f"thread IN (SELECT id FROM threads WHERE session = ? AND claim_rank = {EVENT_RANK})"
    for one in sessions:
        removed += delete_responses(db, f"{events} AND +time <= ? AND {within}", *one)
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
    return removed


def _remove_names_of_parts(db: sqlite3.Connection) -> None:
    """From the sessions that also worked elsewhere, and so stay."""
    sessions, forgotten = json_list(tombstones.sessions_in_part(db)), cache(partial(Forgotten, db))
    for table, record in FACTS.items():
        columns, key = ", ".join(record.__struct_fields__), f"root, {TABLES[table].key}"
        query = f"SELECT {key}, {columns} FROM {table} WHERE session IN {JSON_LIST}"
        width = len(key.split(","))
        for row in db.execute(query, (sessions,)).fetchall():
            if forgotten(row[0]).may_name_part(record(*row[width:])):
                values = ", ".join("?" * width)
                db.execute(f"DELETE FROM {table} WHERE ({key}) = ({values})", row[:width])


def remove_unused_names(ledger: Ledger) -> None:
    discard_derived(ledger.db)
    _drop_parser_states(ledger.db)
    # If a forgotten session goes on, its title is in a line of a dump that has not changed.
    ledger.db.execute("UPDATE merged_files SET lines = x''")
    for table, column in _SHARED_TABLES.items():
        ledger.db.execute(f"DELETE FROM {table} WHERE id NOT IN (SELECT {column})")


def _drop_parser_states(db: sqlite3.Connection) -> None:
    """Of every file, since nothing records which sessions a file has held."""
    rows = db.execute("SELECT stamp, parser, skipped, id FROM files").fetchall()
    db.executemany(
        "UPDATE files SET cursor = ? WHERE id = ?",
        (
            (msgspec.msgpack.encode(stateless(Cursor(stamp, parser, skipped=skipped))), file)
            for stamp, parser, skipped, file in rows
        ),
    )
