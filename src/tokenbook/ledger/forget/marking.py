"""Forgets: marks what goes, and removes it from the ledger and the free pages of its file."""

import os
import sqlite3
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from tokenbook.ledger.db.database import JSON_LIST, Ledger, Root, json_list
from tokenbook.ledger.forget.applying import delete_responses, remove_forgotten, remove_unused_names
from tokenbook.ledger.roots.adding import absent, pass_on, scope_named
from tokenbook.ledger.roots.identity import ledger_id
from tokenbook.ledger.roots.ownership import is_received, own_numbers, reader_of
from tokenbook.ledger.write import tombstones
from tokenbook.ledger.write.forgotten_events import stretches
from tokenbook.ledger.write.tombstones import EVERYWHERE, LEDGER, SCOPE
from tokenbook.model.facts import FACTS
from tokenbook.model.records import ForgottenResponse, ForgottenSession

_ROOT_TABLES = ("responses", "files", *FACTS)
_OF_SESSIONS = (*FACTS, "threads CROSS JOIN responses ON thread = threads.id")


class Forget(NamedTuple):
    """What is kept of one, so that it can be undone."""

    time: int
    names: Collection[str]  # by which it can be found. Only their hashes are stored
    responses: int


def forget_roots(ledger: Ledger, roots: Collection[int], forget: Forget | None = None) -> None:
    """Remove all of these directories but the bare ids of what was forgotten there.

    With `forget` they are a merged machine's, and what they held stays out of later merges.
    """
    db = ledger.db
    with ledger.sole_writer():
        with ledger.transaction():
            number = _record(ledger, forget) if forget else 0
            for root, place in ledger.roots().items():
                if root not in roots:
                    continue
                if forget:
                    _mark_machine(ledger, root, place, number)
                for table in _ROOT_TABLES:
                    db.execute(f"DELETE FROM {table} WHERE root = ?", (root,))
                _drop_root(ledger, root, place)
            remove_unused_names(ledger)
        ledger.shrink()


def _drop_root(ledger: Ledger, root: int, place: Root) -> None:
    pass_on(ledger.db, root, absent(place))
    ledger.db.execute("DELETE FROM roots WHERE id = ?", (root,))


def _mark_machine(ledger: Ledger, root: int, place: Root, forget: int) -> None:
    db, scope = ledger.db, tombstones.machine_scope(reader_of(place))
    db.execute("DELETE FROM heirs WHERE ledger = ?", (reader_of(place),))
    for column in ("key", "request_id"):
        db.execute(
            f"INSERT OR IGNORE INTO forgotten_responses SELECT ?, {column}, ?, {SCOPE}"
            f" FROM responses WHERE root = ? AND {column} != ''",
            (scope, forget, root),
        )
    held = " UNION ".join(f"SELECT session FROM {table} WHERE root = ?1" for table in _OF_SESSIONS)
    sessions = [ForgottenSession(one, forget, forget) for (one,) in db.execute(held, (root,))]
    tombstones.mark_sessions(db, scope, sessions, SCOPE)


def is_forgotten_machine(db: sqlite3.Connection, reader: str) -> bool:
    query = (
        "SELECT 1 FROM forgets WHERE EXISTS (SELECT 1 FROM forgotten_sessions"
        " WHERE root = ? AND forget = forgets.forget) LIMIT 1"
    )
    return bool(db.execute(query, (tombstones.machine_scope(reader),)).fetchall())


def drop_if_emptied(ledger: Ledger, root: int) -> bool:
    """A merge that brought only a forgotten machine's old work does not keep its name either."""
    db = ledger.db
    [(source, path, *names)] = db.execute(
        "SELECT source, path, machine, ledger FROM roots WHERE id = ?", (root,)
    ).fetchall() or [("", b"", "", "")]
    place = Root(source, os.fsdecode(path), *names)
    if not (place.machine and is_forgotten_machine(db, reader_of(place))):
        return not source
    tables = ("responses", *FACTS)
    if any(
        db.execute(f"SELECT 1 FROM {t} WHERE root = ? LIMIT 1", (root,)).fetchall() for t in tables
    ):
        return False
    _drop_root(ledger, root, place)
    return True


def forget_responses(
    ledger: Ledger,
    roots: Collection[int],
    chosen: Collection[str],
    sessions: Collection[str],
    in_part: Collection[str],
    forget: Forget,
) -> None:
    """Remove the responses with these keys, and all else about `sessions`. `in_part` stay."""
    db = ledger.db
    with ledger.sole_writer():
        with ledger.transaction():
            number = _record(ledger, forget)
            parts = {one: list(stretches(db, one, chosen, number)) for one in in_part}
            # Only a root that held something marks it, since the root decides how far that holds.
            for root, reach in _reaches(ledger, roots).items():
                known = _known_sessions(ledger, root, sessions)
                marks = [ForgottenSession(one, number, number) for one in known]
                marks += [m for one in _known_sessions(ledger, root, in_part) for m in parts[one]]
                tombstones.mark_sessions(db, root, marks, reach)
                ids = _ids_of(db, root, chosen, in_part)
                tombstones.mark_responses(
                    db, root, [ForgottenResponse(i, number) for i in ids], reach
                )
                delete_responses(db, f"key IN {JSON_LIST} AND +root = ?", json_list(chosen), root)
                for table in FACTS:
                    db.execute(
                        f"DELETE FROM {table} WHERE session IN {JSON_LIST} AND root = ?",
                        (json_list(known), root),
                    )
            remove_forgotten(ledger)
            remove_unused_names(ledger)
        ledger.shrink()


def _ids_of(
    db: sqlite3.Connection, root: int, keys: Collection[str], in_part: Collection[str]
) -> set[str]:
    """The keys that a root holds, with what events know them by."""
    found = set()
    for key, request, prompt, session in db.execute(
        "SELECT key, request_id, prompt_id, session FROM responses"
        f" CROSS JOIN threads ON threads.id = thread WHERE key IN {JSON_LIST} AND +root = ?",
        (json_list(keys), root),
    ):
        found |= {key, request, prompt if session in in_part else ""}
    return found - {""}


def _reaches(ledger: Ledger, roots: Collection[int]) -> dict[int, int]:
    """How far a forget of each root's history holds."""
    stored, identity = ledger.roots(), ledger_id(ledger)
    # A cloned disk shares this ledger's identity, so a dump that has it may still be another's.
    own = {
        number
        for number in own_numbers(ledger, stored)
        if stored[number].machine
        and (stored[number].ledger != identity or is_received(stored[number], identity))
    }
    rows = ledger.db.execute(
        "SELECT id, is_own, machine != '' OR family IN (SELECT family FROM roots WHERE is_own)"
        f" FROM roots WHERE id IN {JSON_LIST}",
        (json_list(roots),),
    )
    return {
        number: EVERYWHERE if is_default or number in own else LEDGER if is_covered else SCOPE
        for number, is_default, is_covered in rows
    }


def _record(ledger: Ledger, forget: Forget) -> int:
    """Returns its id: its time, or a later one if that is taken."""
    used = "SELECT forget FROM forgets UNION ALL SELECT forget FROM undone_forgets"
    taken = {one for (one,) in ledger.db.execute(used)}
    number = next(one for one in count(forget.time) if one not in taken)
    names = json_list(sorted({hidden_name(number, name) for name in forget.names}))
    ledger.db.execute("INSERT INTO forgets VALUES (?, ?, ?)", (number, names, forget.responses))
    return number


def hidden_name(forget: int, name: str) -> int:
    return scope_named(str(forget), name)


def _known_sessions(ledger: Ledger, root: int, sessions: Collection[str]) -> list[str]:
    query = " UNION ".join(
        f"SELECT session FROM {table} WHERE session IN (SELECT value FROM json_each(?1))"
        " AND +root = ?2"
        for table in _OF_SESSIONS
    )
    return [session for (session,) in ledger.db.execute(query, (json_list(sessions), root))]
