"""The ledger as a dump's entries, and dumps folded into the ledger."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, starmap
from typing import Any, TypeVar

from tokenbook.core.text import encodable
from tokenbook.ledger import old_keys
from tokenbook.ledger.coverage import this_machine
from tokenbook.ledger.database import Ledger, Root
from tokenbook.ledger.forget import remove_forgotten, shrink
from tokenbook.ledger.rows import select_responses
from tokenbook.ledger.store import FACTS, FORGOTTEN, Store
from tokenbook.sources.dump import Directory, Entry
from tokenbook.sources.records import Group, Record

_ROWS_PER_ENTRY = 200
_Row = TypeVar("_Row")


def entries(ledger: Ledger, roots: dict[int, Root], name: str | None = None) -> Iterator[Entry]:
    """In an order that depends only on what is stored. Call it inside a view."""
    own = this_machine(ledger, name)
    for number, root in roots.items():
        yield Entry(Directory(root.machine or own, root.source, encodable(root.path)))
        in_order = "+root = ? ORDER BY session, agent, time, key"
        for some in _batches(select_responses(ledger.db, in_order, number)):
            runs = groupby(some, key=lambda response: response.setting)
            yield Entry(responses=[Group(key, [one.usage for one in run]) for key, run in runs])
        # What was forgotten here of another machine's history must not delete it there.
        for table, record in (FACTS if root.machine else FACTS | FORGOTTEN).items():
            for facts in _batches(_stored(ledger.db, table, record, number)):
                fields: dict[str, Any] = {table: facts}
                yield Entry(**fields)


def merge(ledger: Ledger, dumped: Iterable[Entry], own_roots: Sequence[Root]) -> None:
    """All of it, or if `dumped` raises, nothing. A backup of `own_roots` returns to them."""
    machine = this_machine(ledger)
    own = {Directory(machine, root.source, root.path): root for root in own_roots}
    with ledger.sole_writer():
        with ledger.transaction():
            for entry in dumped:
                if place := entry.directory:
                    root = own.get(place) or Root(place.source, place.path, place.machine)
                    store = Store(ledger.db, ledger.add_root(root))
                store.add_responses(old_keys.updated(ledger.db, entry.responses))
                for table in FACTS | FORGOTTEN:
                    store.merge(table, getattr(entry, table))
            has_removed = remove_forgotten(ledger)
        if has_removed:
            shrink(ledger)


def _stored(
    db: sqlite3.Connection, table: str, record: type[Record], root: int
) -> Iterator[Record]:
    columns = ", ".join(record.__struct_fields__)
    query = f"SELECT {columns} FROM {table} WHERE root = ? ORDER BY {columns}"
    return starmap(record, db.execute(query, (root,)))


def _batches(rows: Iterator[_Row]) -> Iterator[list[_Row]]:
    return iter(lambda: list(islice(rows, _ROWS_PER_ENTRY)), [])
