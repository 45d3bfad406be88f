"""Records a mode of the user's own."""

from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.write.store import Store
from tokenbook.model.records import OWN, ModeChange


def record_mode(ledger: Ledger, root: Root, session: str, time: int, mode: str) -> None:
    """For one session, or with an empty id for all. What came before it is not claimed."""
    with ledger.sole_writer(), ledger.transaction():
        Store(ledger.db, add_root(ledger, root)).put(
            "mode_changes", [ModeChange(session, time, OWN, 1, mode, None)]
        )
