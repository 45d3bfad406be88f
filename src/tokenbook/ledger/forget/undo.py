"""Finds an earlier forget, and lifts its marks."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

from tokenbook.ledger.db.database import Ledger
from tokenbook.ledger.forget.marking import hidden_name
from tokenbook.ledger.roots.adding import TOMBSTONE_TABLES
from tokenbook.ledger.roots.identity import ledger_id
from tokenbook.ledger.roots.ownership import heirs
from tokenbook.ledger.write import tombstones
from tokenbook.ledger.write.tombstones import RECEIVED, UNDATED, is_undated


class EarlierForget(NamedTuple):
    id: int
    responses: int | None  # unknown unless it was made here, and dated

    @property
    def time(self) -> int | None:
        """None for all the forgets of a ledger from before they were told apart."""
        return None if is_undated(self.id) else self.id


def latest_forget(ledger: Ledger) -> EarlierForget | None:
    """That made here, or else that which came in a backup."""
    db = ledger.db
    if row := db.execute("SELECT forget, responses FROM forgets ORDER BY 1 DESC").fetchone():
        return EarlierForget(*row)
    marks = " UNION ".join(
        f"SELECT forget FROM {table} WHERE root = {RECEIVED} OR forget = {UNDATED}"
        for table in TOMBSTONE_TABLES
    )
    found = [forget for (forget,) in db.execute(marks)]
    return EarlierForget(UNDATED if UNDATED in found else max(found), None) if found else None


def forgets_named(ledger: Ledger, names: Collection[str]) -> list[EarlierForget]:
    return [
        EarlierForget(forget, responses)
        for forget, hidden, responses in ledger.db.execute("SELECT * FROM forgets ORDER BY 1")
        if not {hidden_name(forget, one) for one in names}.isdisjoint(msgspec.json.decode(hidden))
    ]


def forgotten_sessions(ledger: Ledger, prefix: str) -> list[str]:
    query = "SELECT DISTINCT session FROM forgotten_sessions WHERE instr(session, ?) = 1"
    return [session for (session,) in ledger.db.execute(query, (prefix,))]


def lift(ledger: Ledger, forgets: Collection[EarlierForget]) -> None:
    """Dumps then tell of it, unless it undoes the forget of a ledger that is not the user's."""
    db, identity = ledger.db, ledger_id(ledger)
    with ledger.sole_writer(), ledger.transaction():
        is_restored = identity in heirs(db).values()
        for one in forgets:
            tombstones.lift(
                db, one.id, one.id != UNDATED and (is_restored or one.responses is not None)
            )
            if one.id == UNDATED:
                tombstones.lift(db, tombstones.undated_id(identity), travels=True)
