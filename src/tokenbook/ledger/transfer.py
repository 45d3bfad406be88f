"""The ledger as a dump's entries, and dumps folded into the ledger."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, starmap
from typing import Any, NamedTuple, TypeVar

from tokenbook.core.text import encodable
from tokenbook.ledger import forgotten, hidden_keys, old_keys
from tokenbook.ledger.coverage import covered, this_machine
from tokenbook.ledger.database import Ledger, Root, json_list
from tokenbook.ledger.dump import Directory, Entry
from tokenbook.ledger.forget import forgotten_but_stored, remove_forgotten, shrink
from tokenbook.ledger.identity import ledger_id
from tokenbook.ledger.rows import select_responses
from tokenbook.ledger.store import FACTS, Store, pair_witnesses
from tokenbook.ledger.telemetry import add_events
from tokenbook.ledger.view import open_view
from tokenbook.model.events import TELEMETRY
from tokenbook.model.records import Group, Record
from tokenbook.sources.claude.telemetry import Event

_ROWS_PER_ENTRY = 200
_NO_ROOT = 0
_Row = TypeVar("_Row")


class Merged(NamedTuple):
    """Numbers of responses, but for `removed_sessions`."""

    responses: int  # that reports now cover
    new: int
    removed: int  # because a dump's machine had forgotten them
    removed_here: int  # those of them that this machine had read itself
    removed_sessions: list[str]
    kept: int  # that a dump with no identity calls forgotten


def entries(ledger: Ledger, roots: dict[int, Root], name: str | None = None) -> Iterator[Entry]:
    """In an order that depends only on what is stored. Call it inside a view."""
    db, stored = ledger.db, ledger.roots()
    own, identity = this_machine(ledger, name), ledger_id(ledger)
    # Forgets go with the user's own history, and never in a dump of a borrowed folder alone.
    speaker = next((n for n in roots if forgotten.reach_of(db, n) == forgotten.EVERYWHERE), None)
    for position, number in enumerate(roots):
        root = stored[number]
        machine, reader = (root.machine, root.ledger) if root.machine else (own, identity)
        if (root.path, reader) == (TELEMETRY, identity):
            machine = own
        yield Entry(Directory(machine, root.source, encodable(root.path), reader))
        if position == 0:
            yield from _of_table("old_keys", old_keys.stored(db))
        in_order = "+root = ? ORDER BY session, agent, time, key"
        for some in _batches(select_responses(db, in_order, number)):
            runs = groupby(some, key=lambda response: response.setting)
            yield Entry(responses=[Group(key, [one.usage for one in run]) for key, run in runs])
        for table, record in FACTS.items():
            yield from _of_table(table, _stored(db, table, record, number))
        if number == speaker:
            for table, rows in forgotten.travelling(db).items():
                yield from _of_table(table, rows)


def merge(
    ledger: Ledger, dumped: Iterable[Entry], own_roots: Sequence[Root], events: Iterable[Event] = ()
) -> Merged:
    """All of it, or if `dumped` raises, nothing. `own_roots` are those that reports cover."""
    with ledger.sole_writer():
        before, doubted = _count(ledger, own_roots), set()
        with ledger.transaction():
            for entry in dumped:
                if entry.directory:
                    arrival = _Arrival(ledger, entry.directory)
                doubted |= arrival.add(entry)
            add_events(ledger, events)
            hidden_keys.reunite(ledger.db)
            pair_witnesses(ledger.db)
            removed, shown = forgotten_but_stored(ledger), covered(ledger, own_roots)
            has_removed = remove_forgotten(ledger)
            kept = len(_held(ledger.db, doubted, shown))
        if has_removed:
            shrink(ledger)
        after, stored = _count(ledger, own_roots), ledger.roots()
    return Merged(
        after,
        max(after - before + len({one.key for one in removed if one.root in shown}), 0),
        len({one.key for one in removed}),
        len({one.key for one in removed if not stored[one.root].machine}),
        sorted({one.session for one in removed}),
        kept,
    )


class _Arrival:
    """Takes in the rows of one directory of a dump.

    A directory of this machine never gains a response from a dump, even from one with this
    ledger's identity, which a cloned disk shares. So any merge can be undone, and no merged
    response can pass for one whose forget may travel.
    """

    def __init__(self, ledger: Ledger, directory: Directory) -> None:
        self._ledger, self._db = ledger, ledger.db
        self._merged = Root(directory.source, directory.path, directory.machine, directory.ledger)
        self._local = None
        if directory.ledger == ledger_id(ledger):
            self._local = ledger.root_id(Root(directory.source, directory.path))
        elif directory.ledger:  # its host may have been renamed
            self._db.execute(
                "UPDATE roots SET machine = ? WHERE (ledger, source, path) = (?, ?, ?)",
                (
                    directory.machine,
                    directory.ledger,
                    directory.source,
                    os.fsencode(directory.path),
                ),
            )
        self._store = Store(self._db, self._local or ledger.add_root(self._merged))

    def add(self, entry: Entry) -> set[str]:
        """Returns the keys that it calls forgotten with no identity to vouch for that."""
        known = old_keys.new_keys(self._db, (one.key for one in entry.old_keys))
        old_keys.replace(self._db, _NO_ROOT, [k for k in entry.old_keys if k.key not in known])
        self._add_responses(old_keys.updated(self._db, entry.responses))
        for table in FACTS:
            self._store.merge(table, getattr(entry, table))
        return self._add_forgets(entry)

    def _add_responses(self, groups: list[Group]) -> None:
        if self._local:
            keys = {usage.key for group in groups for usage in group.usages}
            keys -= _held(self._db, keys, [self._local])
            if keys <= self._store.forgotten.among(keys):
                self._store.add_responses(groups)
                return
            self._local, self._store = None, Store(self._db, self._ledger.add_root(self._merged))
        self._store.add_responses(groups)

    def _add_forgets(self, entry: Entry) -> set[str]:
        if not (entry.forgotten_responses or entry.forgotten_sessions):
            return set()
        new = old_keys.new_keys(self._db, (one.key for one in entry.forgotten_responses))
        keys = {key for one in entry.forgotten_responses if (key := new.get(one.key, one.key))}
        if self._merged.ledger:
            root, reach = forgotten.RECEIVED, forgotten.EVERYWHERE
        else:
            root, reach = self._ledger.add_root(self._merged), forgotten.DIRECTORY
        forgotten.mark_responses(self._db, root, keys, reach)
        forgotten.mark_sessions(self._db, root, entry.forgotten_sessions, reach)
        return set() if self._merged.ledger else keys


def _held(db: sqlite3.Connection, keys: Iterable[str], roots: Iterable[int]) -> set[str]:
    listed = "(SELECT value FROM json_each(?))"
    query = f"SELECT key FROM responses WHERE key IN {listed} AND +root IN {listed}"
    return {key for (key,) in db.execute(query, (json_list(keys), json_list(roots)))}


def _count(ledger: Ledger, roots: Sequence[Root]) -> int:
    with open_view(ledger, roots) as view:
        return view.count()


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


def _batches(rows: Iterator[_Row]) -> Iterator[list[_Row]]:
    return iter(lambda: list(islice(rows, _ROWS_PER_ENTRY)), [])
