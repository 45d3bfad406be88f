"""Records a mode of the user's own."""

from tokenbook.ledger.database import Ledger, Root
from tokenbook.ledger.store import Store
from tokenbook.model.records import OWN, ModeChange


def record_mode(ledger: Ledger, root: Root, session: str, time: int, mode: str) -> None:
    """For one session, or with an empty id for all. What came before it is not claimed."""
    with ledger.sole_writer(), ledger.transaction():
        Store(ledger.db, ledger.add_root(root)).put(
            "mode_changes", [ModeChange(session, time, OWN, 1, mode, None)]
        )
