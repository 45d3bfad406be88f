"""Triggers that note which sessions and times a write touches, in that write's transaction.

They are made only when a result is first stored, because they would slow a first sync.
"""

import sqlite3
from collections.abc import Iterator

from tokenbook.ledger.db.database import CACHES

QUARTER_MS = 900_000
_PREFIX = "note_change"
_ROWS = {"INSERT": ("NEW",), "UPDATE": ("OLD", "NEW"), "DELETE": ("OLD",)}
_LATEST_SAVE = "(SELECT max(saved) FROM result_sets)"
# The others write to this view, and so stay short: each connection reads every trigger's text.
# It avoids conflicts, since the statement that fires a trigger overrides its conflict clauses.
_NOTE = f"""INSTEAD OF INSERT ON {_PREFIX} WHEN NEW.part IS NOT NULL BEGIN
    DELETE FROM changes WHERE part = NEW.part AND after < {_LATEST_SAVE};
    INSERT INTO changes SELECT NEW.part, {_LATEST_SAVE} WHERE {_LATEST_SAVE} IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM changes WHERE part = NEW.part);
END"""


def unwatch(db: sqlite3.Connection) -> None:
    """No stored result is trusted after this, since it changes the schema."""
    own = f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB '{_PREFIX}*'"
    for (name,) in db.execute(own).fetchall():
        db.execute(f"DROP TRIGGER {name}")


def watch(db: sqlite3.Connection) -> None:
    """Make the triggers afresh, for the tables that there are now."""
    unwatch(db)
    db.execute(f"CREATE VIEW IF NOT EXISTS {_PREFIX} AS SELECT NULL AS part")
    for number, trigger in enumerate([_NOTE, *_of_responses(), *_of_facts(db), *_of_names()]):
        db.execute(f"CREATE TRIGGER {_PREFIX}_{number} {trigger}")


def _of_responses() -> Iterator[str]:
    """A row may replace a copy, or be settled with one, that has another time or session."""
    for change, rows in _ROWS.items():
        touched = [f"SELECT {row}.time AS time, {row}.thread AS thread" for row in rows]
        touched += [f"SELECT time, thread FROM responses WHERE key = {row}.key" for row in rows]
        copies = f"({' UNION ALL '.join(touched)})"
        session = "(SELECT session FROM threads WHERE id = thread)"
        noted = (f"SELECT {part} FROM {copies}" for part in (f"time / {QUARTER_MS}", session))
        yield _trigger(f"BEFORE {change} ON responses", *noted)


def _of_facts(db: sqlite3.Connection) -> Iterator[str]:
    tables = db.execute(
        "SELECT type, owner.name FROM sqlite_master AS owner WHERE type IN ('table', 'view')"
        " AND EXISTS (SELECT 1 FROM pragma_table_info(owner.name) WHERE name = 'session')"
        " AND EXISTS (SELECT 1 FROM pragma_table_info(owner.name) WHERE name = 'root')"
    ).fetchall()
    for kind, table in tables:
        for change, rows in _ROWS.items():
            noted = [f"VALUES ({row}.session)" for row in rows]
            if table == "counters":  # a fork's counter goes on from another session's
                run = "SELECT session FROM counters WHERE start_time = {}.start_time"
                noted += map(run.format, rows)
            if kind == "table":
                yield _trigger(f"AFTER {change} ON {table}", *noted)
            elif change != "UPDATE":
                yield _trigger(f"INSTEAD OF {change} ON {table}", *noted)


def _of_names() -> Iterator[str]:
    """Any response may use one of these rows."""
    everything = "".join(f"DELETE FROM {table};" for table in CACHES)
    for event in ("ON threads", "ON tariffs", "ON labels", "OF is_team ON roots"):
        is_new = " WHEN OLD.is_team != NEW.is_team" if event.endswith("roots") else ""
        yield f"AFTER UPDATE {event}{is_new} BEGIN {everything} END"


def _trigger(event: str, *parts: str) -> str:
    return f"{event} BEGIN {''.join(f'INSERT INTO {_PREFIX} {part};' for part in parts)} END"
