"""Stores the user's tags, and takes them back."""

from collections.abc import Mapping, Sequence

from tokenbook.ledger.db.database import JSON_LIST, Ledger, json_list
from tokenbook.ledger.write.store import Store
from tokenbook.model.records import Tag


def next_time(ledger: Ledger, now: int) -> int:
    """A time that names one command's tags, and that puts them after all others."""
    [(latest,)] = ledger.db.execute("SELECT coalesce(max(time), 0) FROM tags")
    return max(now, int(latest) + 1)


def add_tags(ledger: Ledger, by_root: Mapping[int, Sequence[Tag]]) -> None:
    with ledger.sole_writer(), ledger.transaction():
        for root, tags in by_root.items():
            Store(ledger.db, root).merge("tags", tags)
        times = json_list({tag.time for tags in by_root.values() for tag in tags})
        ledger.db.execute(f"UPDATE tags SET is_typed_here = 1 WHERE time IN {JSON_LIST}", (times,))


def undo_last(ledger: Ledger) -> list[tuple[str, str]]:
    """The keys and values of this ledger's last command. Its rows stay, to undo it in dumps too."""
    own = "is_typed_here AND NOT is_undone"
    last = f"{own} AND time = (SELECT max(time) FROM tags WHERE {own})"
    with ledger.sole_writer(), ledger.transaction():
        found = ledger.db.execute(f"SELECT DISTINCT sets, value FROM tags WHERE {last}").fetchall()
        ledger.db.execute(f"UPDATE tags SET is_undone = 1, value = '' WHERE {last}")
    return sorted(found)
