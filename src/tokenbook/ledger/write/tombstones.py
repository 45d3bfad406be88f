"""The bare ids of what was forgotten, and how far each forget holds."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import starmap

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.roots.adding import TOMBSTONE_TABLES
from tokenbook.model.records import ForgottenResponse, ForgottenSession, Record, ResponseUsage

# `reach`. The first only keeps an id out of one directory, and never deletes anything.
DIRECTORY, LEDGER, EVERYWHERE = range(3)
# The `root` of a forget that came in a dump. It outlasts the machine that sent it.
RECEIVED = 0


def reach_of(db: sqlite3.Connection, root: int) -> int:
    """How far a forget of this root's history holds."""
    is_own, is_covered = db.execute(
        "SELECT is_own, machine != '' OR family IN (SELECT family FROM roots WHERE is_own)"
        " FROM roots WHERE id = ?",
        (root,),
    ).fetchone()
    return EVERYWHERE if is_own else LEDGER if is_covered else DIRECTORY


def mark_responses(db: sqlite3.Connection, root: int, keys: Iterable[str], reach: int) -> None:
    db.executemany(
        "INSERT INTO forgotten_responses VALUES (?, ?, ?) ON CONFLICT (root, key)"
        " DO UPDATE SET reach = max(reach, excluded.reach)",
        [(root, key, reach) for key in keys],
    )


def mark_sessions(
    db: sqlite3.Connection, root: int, sessions: Iterable[ForgottenSession], reach: int
) -> None:
    db.executemany(
        "INSERT INTO forgotten_sessions VALUES (?, ?, ?, ?) ON CONFLICT (root, session)"
        " DO UPDATE SET until = max(until, excluded.until), reach = max(reach, excluded.reach)",
        [(root, one.session, one.until, reach) for one in sessions],
    )


def widen(db: sqlite3.Connection, root: int) -> bool:
    """For a directory that turns out to be the user's own. True if it had any forgets."""
    update = f"UPDATE {{}} SET reach = {LEDGER} WHERE root = ? AND reach < {LEDGER}"
    return sum(db.execute(update.format(table), (root,)).rowcount for table in TOMBSTONE_TABLES) > 0


def travelling(db: sqlite3.Connection) -> dict[str, Iterator[Record]]:
    """What a dump carries, by table."""
    where = f"WHERE reach = {EVERYWHERE} GROUP BY 1 ORDER BY 1"
    keys = db.execute(f"SELECT key FROM forgotten_responses {where}")
    sessions = db.execute(f"SELECT session, max(until) FROM forgotten_sessions {where}")
    return {
        "forgotten_responses": starmap(ForgottenResponse, keys),
        "forgotten_sessions": starmap(ForgottenSession, sessions),
    }


class Forgotten:
    """What must stay out of one root."""

    def __init__(self, db: sqlite3.Connection, root: int) -> None:
        self._db, self._root = db, root
        self._applies = (
            f"(reach > {DIRECTORY} OR root = {root:d} OR root IN (SELECT id FROM roots"
            f" WHERE family = (SELECT family FROM roots WHERE id = {root:d})))"
        )
        query = f"SELECT session, max(until) FROM forgotten_sessions WHERE {self._applies}"
        self.until: dict[str, int] = dict(db.execute(f"{query} GROUP BY session"))
        self._until_by_own_forgets: dict[str, int] = dict(
            db.execute(f"{query} AND root != {RECEIVED} GROUP BY session")
        )
        [(self.has_responses,)] = db.execute("SELECT EXISTS (SELECT 1 FROM forgotten_responses)")

    def among(self, keys: Iterable[str]) -> set[str]:
        query = f"SELECT key FROM forgotten_responses WHERE key IN {JSON_LIST} AND {self._applies}"
        return {key for (key,) in self._db.execute(query, (json_list(keys),))}

    def since_forgetting(
        self, session: str, usages: list[ResponseUsage], is_from_log: bool
    ) -> list[ResponseUsage]:
        """Ids are not enough: a newer parser may find responses that were never stored.

        Between dumps only ids count, so that the order in which they are merged does not matter.
        """
        until = (self.until if is_from_log else self._until_by_own_forgets).get(session)
        if until is None:
            return usages
        return [usage for usage in usages if usage.time is None or usage.time > until]

    def confirm(self, session: str, keys: Iterable[str]) -> None:
        """These are in the root's own logs, so a forget that predates `is_own` may travel."""
        if reach_of(self._db, self._root) != EVERYWHERE:
            return
        for table, column, ids in zip(
            TOMBSTONE_TABLES, ("key", "session"), (keys, [session]), strict=True
        ):
            self._db.execute(
                f"UPDATE {table} SET reach = {EVERYWHERE}"
                f" WHERE root = ? AND reach = {LEDGER} AND {column} IN {JSON_LIST}",
                (self._root, json_list(ids)),
            )

    def has_gone_on(self, session: str) -> bool:
        """Whether a forgotten session has had a response since."""
        query = (
            "SELECT 1 FROM threads CROSS JOIN responses ON thread = threads.id"
            " WHERE session = ? AND root = ? LIMIT 1"
        )
        return bool(self._db.execute(query, (session, self._root)).fetchall())
