"""What the ledger knows of whose its roots are, apart from their machines' names."""

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from tokenbook.ledger.db.database import Root
from tokenbook.model.events import TELEMETRY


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
