"""What the ledger holds from each directory."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tokenbook.ledger.db.database import JSON_LIST, Ledger, Root, json_list, open_ledger
from tokenbook.ledger.roots.coverage import covered, machine_names
from tokenbook.ledger.sync.sync import sync


class StoredDirectory(NamedTuple):
    source: str
    path: str
    machine: str
    is_merged: bool
    is_borrowed: bool  # it is known to have been read only by name
    responses: int
    first_time: int | None
    last_time: int | None
    is_covered: bool
    left_out: int  # responses that no covered directory has
    is_on_disk: bool | None  # None for another machine's


class Loss(NamedTuple):
    """What forgetting whole directories would do, besides emptying them."""

    unreadable: int  # responses that are in no log that is still there
    readings: int  # the status line's, which only the ledger keeps


def stored_directories(ledger: Ledger, roots: Sequence[Root]) -> list[StoredDirectory]:
    """This machine's first. `roots` are those that reports cover."""
    db, found = ledger.db, []
    with ledger.transaction("DEFERRED"):
        stored, shown = ledger.roots(), covered(ledger, roots)
        machines = machine_names(ledger, stored)
        borrowed = {n for (n,) in db.execute("SELECT id FROM roots WHERE is_own = 0")}
        own = "FROM responses WHERE tariff IN (SELECT id FROM tariffs) AND root = ?"
        for number, root in stored.items():
            [(count, first, last)] = db.execute(
                f"SELECT count(*), min(time), max(time) {own}", (number,)
            )
            left_out = 0
            if number not in shown:
                [(left_out,)] = db.execute(
                    f"SELECT count(*) {own} AND NOT EXISTS (SELECT 1 FROM responses AS other"
                    f" WHERE other.key = responses.key AND +other.root IN {JSON_LIST})",
                    (number, json_list(shown)),
                )
            found.append(
                StoredDirectory(
                    root.source,
                    root.path,
                    machines[number],
                    is_merged=bool(root.machine),
                    is_borrowed=number in borrowed and not root.machine,
                    responses=count,
                    first_time=first,
                    last_time=last,
                    is_covered=number in shown,
                    left_out=left_out,
                    is_on_disk=None if root.machine else os.path.isdir(root.path),
                )
            )
    return sorted(found, key=lambda one: (one.is_merged, one.machine, one.source, one.path))


def loss(ledger: Ledger, stored: Collection[int], on_disk: Sequence[Root]) -> Loss:
    """Found by reading the logs afresh, since the ledger does not know which file held what."""
    with open_ledger(None) as fresh:
        sync(fresh, on_disk)
        readable = {key for (key,) in fresh.db.execute("SELECT key FROM responses")}
    query = f"SELECT DISTINCT key FROM responses WHERE root IN {JSON_LIST}"
    held = ledger.db.execute(query, (json_list(stored),))
    readings = f"SELECT count(*) FROM readings WHERE root IN {JSON_LIST}"
    return Loss(
        sum(key not in readable for (key,) in held),
        ledger.db.execute(readings, (json_list(stored),)).fetchone()[0],
    )
