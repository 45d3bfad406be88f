"""Whose each root is. An identity decides which are this ledger's own, and never a name.

A ledger that restores a backup as its own becomes the heir of the ledger that wrote it.
"""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.roots.identity import ledger_id, this_machine
from tokenbook.model.events import TELEMETRY


def reader_of(root: Root) -> str:
    """The ledger that read a merged root. Format 1 and collectors give only a name."""
    return root.ledger or root.machine


def heirs(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT ledger, heir FROM heirs"))


def line_of(known: Mapping[str, str], ledger: str) -> list[str]:
    """A ledger, its heir, and so on. The last is the owner of its history."""
    line = [ledger]
    while (heir := known.get(line[-1])) and heir not in line:
        line.append(heir)
    return line


def inherit(ledger: Ledger, earlier: Iterable[str]) -> None:
    own = ledger_id(ledger)
    ledger.db.executemany(
        "REPLACE INTO heirs VALUES (?, ?)", {(one, own) for one in earlier if one != own}
    )


def note_heir(ledger: Ledger, earlier: str, heir: str) -> None:
    """As a dump tells it. No dump makes this ledger an heir, or gives it one."""
    if ledger_id(ledger) not in (earlier, heir):
        ledger.db.execute("INSERT OR IGNORE INTO heirs VALUES (?, ?)", (earlier, heir))


def is_received(root: Root, identity: str) -> bool:
    """Whether it holds the events that this ledger's own receiver was sent."""
    return (root.path, root.ledger) == (TELEMETRY, identity)


def own_numbers(ledger: Ledger, stored: Mapping[int, Root]) -> set[int]:
    """Of these, this machine's directories, the events that it received, and its backups."""
    own = {number for number, root in stored.items() if not root.machine}
    if len(own) == len(stored):
        return own
    identity, name = ledger_id(ledger), this_machine(ledger)
    known, from_team = heirs(ledger.db), team_roots(ledger.db)
    for number, root in stored.items():
        if root.ledger == identity:  # a cloned disk has it too, but mostly under another name
            is_own = root.machine == name or is_received(root, identity)
        else:
            is_own = line_of(known, reader_of(root))[-1] == identity
        if is_own and number not in from_team:
            own.add(number)
    return own


class Known(NamedTuple):
    given: dict[int, str]  # by root, the person that a dump named
    # A root of logs, and the root of an address whose telemetry tells of a session in them.
    witnessed: list[tuple[int, int]]


def known_people(db: sqlite3.Connection, roots: Mapping[int, Root]) -> Known:
    return Known(given_people(db), _witnessed(db, roots))


def given_people(db: sqlite3.Connection) -> dict[int, str]:
    return dict(db.execute("SELECT id, person FROM roots WHERE person != ''"))


def team_roots(db: sqlite3.Connection) -> set[int]:
    """Those that came from team dumps, and so have stand-ins in place of names."""
    return {number for (number,) in db.execute("SELECT id FROM roots WHERE is_team")}


def _witnessed(db: sqlite3.Connection, roots: Mapping[int, Root]) -> list[tuple[int, int]]:
    addresses = [number for number, root in roots.items() if _is_address(root)]
    if not addresses:
        return []
    pairs = db.execute(
        "SELECT DISTINCT root, (SELECT root FROM charges WHERE session = sessions.session"
        f" AND +root IN ({', '.join(map(str, addresses))}) LIMIT 1) AS address FROM sessions"
        f" WHERE root IN ({', '.join(map(str, roots))})"
    )
    return [(logs, address) for logs, address in pairs if address and logs not in addresses]


def _is_address(root: Root) -> bool:
    return root.path == TELEMETRY and not root.ledger and root.machine not in ("", TELEMETRY)
