"""Stores the events of the client's telemetry, each person's in a root of its own."""

import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.forget.marking import drop_if_emptied, is_forgotten_machine
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.roots.identity import ledger_id, this_machine
from tokenbook.ledger.write import pairing
from tokenbook.ledger.write.store import Store
from tokenbook.model.events import TELEMETRY
from tokenbook.model.records import NEARBY, Checkout, ResponseGroup, ResponseUsage, Setting
from tokenbook.sources.claude.telemetry import Event
from tokenbook.sources.registry import CLAUDE

_BATCH = 5000
_RECEIVED = "path = ? AND ledger = ?"


def add_events(
    ledger: Ledger, events: Iterable[Event], are_own: bool = False
) -> tuple[set[int], set[str]]:
    """In the caller's transaction, which must then call `pairing.pair`.

    Returns their roots, and the forgotten machines of which some were left out.
    """
    waiting = iter(events)
    stores: dict[str, Store] = {}
    while batch := list(islice(waiting, _BATCH)):
        by_person = defaultdict(list)
        for event in batch:
            by_person["" if are_own or event.is_own else machine_of(event)].append(event)
        for name, own in by_person.items():
            if name not in stores:
                root = Root(CLAUDE.name, TELEMETRY, name) if name else _own_root(ledger)
                stores[name] = Store(ledger.db, add_root(ledger, root))
            _store(ledger, stores[name], own)
        ledger.show_work()
    forgotten = {
        name
        for name, one in stores.items()
        if one.left_out and is_forgotten_machine(ledger.db, name)
    }
    emptied = {name for name in forgotten if drop_if_emptied(ledger, stores[name].root)}
    return {one.root for name, one in stores.items() if name not in emptied}, forgotten


def machine_of(event: Event) -> str:
    """The id that the client makes up is not used: it names no one, and each container has one."""
    return event.address or TELEMETRY


def receive(ledger: Ledger, events: Iterable[Event], wait: float) -> None:
    """Store events of this machine's client. Raises `Busy` after waiting `wait` seconds."""
    with ledger.sole_writer(wait), ledger.transaction():
        add_events(ledger, events, are_own=True)
        pairing.pair(ledger.db)


def last_received(ledger: Ledger) -> int | None:
    query = f"SELECT max(time) FROM charges WHERE root IN (SELECT id FROM roots WHERE {_RECEIVED})"
    time: int | None = ledger.db.execute(query, _received(ledger)).fetchone()[0]
    return time


def _received(ledger: Ledger) -> tuple[bytes, str]:
    return os.fsencode(TELEMETRY), ledger_id(ledger)


def _own_root(ledger: Ledger) -> Root:
    """It is stored as a backup of this machine is, so reports cover it and no sync looks for it."""
    name = this_machine(ledger)
    rename = f"UPDATE OR IGNORE roots SET machine = ? WHERE {_RECEIVED}"
    ledger.db.execute(rename, (name, *_received(ledger)))
    return Root(CLAUDE.name, TELEMETRY, name, ledger_id(ledger))


def _store(ledger: Ledger, store: Store, events: list[Event]) -> None:
    known = pairing.keys_of(ledger.db, (event.response.usage.key for event in events))
    groups: dict[Setting, list[ResponseUsage]] = defaultdict(list)
    for response in (event.response for event in events):
        usage = response.usage
        key = known.get(usage.key)
        groups[response.setting].append(replace(usage, key=key) if key else usage)
    store.add_events(ResponseGroup(*group) for group in groups.items())
    store.merge("charges", [event.charge for event in events])
    # An event names no folder, so a remote that a transcript's folder has is the better word.
    repos = {(event.charge.session, event.repository) for event in events if event.repository}
    store.merge("checkouts", [Checkout(session, "", NEARBY, repo) for session, repo in repos])
