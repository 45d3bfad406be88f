"""The ledger as a dump's entries."""

import sqlite3
from collections.abc import Callable, Iterator
from itertools import groupby, islice, starmap
from operator import attrgetter
from typing import Any, TypeVar
from zlib import crc32

from tokenbook.core.text import encodable
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.exchange.dump_format import Directory, Entry
from tokenbook.ledger.read.rows import select_responses
from tokenbook.ledger.roots.identity import ledger_id, this_machine
from tokenbook.ledger.roots.ownership import given_people, heirs, reader_of, team_roots
from tokenbook.ledger.write import migration, tombstones
from tokenbook.model.facts import FACTS
from tokenbook.model.records import Record, ResponseGroup

_ROWS_PER_ENTRY, _SESSIONS_PER_LINE = 200, 16
_Row = TypeVar("_Row")


def entries(ledger: Ledger, roots: dict[int, Root], person: str = "") -> Iterator[Entry]:
    """In an order that depends only on what is stored. Call it inside a view.

    `person` is whose this machine is.
    """
    db, stored = ledger.db, ledger.roots()
    own, identity = this_machine(ledger), ledger_id(ledger)
    # Forgets go with the user's own history, and never in a dump of a borrowed folder alone.
    default = {number for (number,) in db.execute("SELECT id FROM roots WHERE is_own")}
    speaker = next((number for number in roots if number in default), None)
    given, from_team, known = given_people(db), team_roots(db), heirs(db)
    for position, number in enumerate(roots):
        root, is_own = stored[number], not roots[number].machine
        directory = Directory(
            own if is_own else root.machine,
            root.source,
            encodable(root.path),
            root.ledger if root.machine else identity,
            (person if is_own else "") or given.get(number, ""),
            is_team=number in from_team,
            is_writers=is_own,
            heir=known.get(reader_of(root), ""),
        )
        # They come first, since a reader must know of them before it takes what they let in.
        undone = [] if position or speaker is None else tombstones.travelling_undone(db)
        yield Entry(directory, undone_forgets=undone)
        if position == 0:
            yield from _of_table("old_keys", migration.old_keys(db))
        in_order = "+root = ? ORDER BY session, agent, time, key"
        responses = select_responses(db, in_order, number)
        for some in _lines(responses, attrgetter("setting.claim.session"), 1):
            runs = groupby(some, key=lambda response: response.setting)
            yield Entry(
                responses=[ResponseGroup(key, [one.usage for one in run]) for key, run in runs]
            )
        for table, record in FACTS.items():
            stored_rows = _stored(db, table, record, number)
            for facts in _lines(stored_rows, attrgetter("session"), _SESSIONS_PER_LINE):
                yield from _of_table(table, iter(facts))
        if number == speaker:
            for table, rows in tombstones.travelling(db, identity).items():
                yield from _of_table(table, rows)


def current_keys(ledger: Ledger) -> Iterator[tuple[str, str]]:
    """Each id that a stored response has had, with its key today; empty if it was no response."""
    return ledger.db.execute(
        "SELECT key, new_key FROM old_keys"
        " UNION ALL SELECT request_id, key FROM responses WHERE instr(key, '#') = 0"
        " UNION ALL SELECT key, key FROM responses"
    )


def _of_table(table: str, rows: Iterator[Record]) -> Iterator[Entry]:
    for some in _batches(rows):
        fields: dict[str, Any] = {table: some}
        yield Entry(**fields)


def _stored(
    db: sqlite3.Connection, table: str, record: type[Record], root: int
) -> Iterator[Record]:
    columns = ", ".join(record.__struct_fields__)
    query = f"SELECT {columns} FROM {table} WHERE root = ? ORDER BY {columns}"
    return starmap(record, db.execute(query, (root,)))


def _lines(
    rows: Iterator[_Row], session_of: Callable[[_Row], str], size: int
) -> Iterator[list[_Row]]:
    """Of about `size` sessions each. Their ids choose where a line ends, so that new work leaves
    the other lines as they were, and a reader can pass over those."""
    waiting: list[_Row] = []
    for session, own in groupby(rows, session_of):
        for row in own:
            waiting.append(row)
            if len(waiting) == _ROWS_PER_ENTRY:
                yield waiting
                waiting = []
        if waiting and crc32(session.encode()) % size == 0:
            yield waiting
            waiting = []
    if waiting:
        yield waiting


def _batches(rows: Iterator[_Row]) -> Iterator[list[_Row]]:
    return iter(lambda: list(islice(rows, _ROWS_PER_ENTRY)), [])
