"""Stores what is read from pending files.

A slice's rows and its file's cursor are always in one transaction, so a sync that is killed
resumes from a point where they agree.
"""

import time

from tokenbook.ledger.db.database import CACHE_KB, Ledger
from tokenbook.ledger.sync.file_index import FileIndex
from tokenbook.ledger.write.store import Store, pair_witnesses
from tokenbook.ledger.write.tombstones import stateless
from tokenbook.sources.reader import Slice

# A commit rewrites every index page touched, so frequent ones cost more than the rows do.
COMMIT_SECONDS, _COMMIT_SPACING = 1.0, 1.5  # the first, and each interval over the one before
# Keys are random, so rows are stored at a steady pace only while their index fits in the cache.
_LOG_BYTES_PER_CACHE_KB, _MOST_CACHE_KB = 160_000, 48_000


class Loader:
    """For one root. It works inside the caller's transaction, which it commits now and then."""

    def __init__(self, ledger: Ledger, root: int, index: FileIndex, unread: int) -> None:
        self._ledger, self._index, self._store = ledger, index, Store(ledger.db, root)
        self._interval, self._has_new_keys = COMMIT_SECONDS, False
        self._with_forgotten: set[str] = set()  # paths
        self._commit_at = time.monotonic() + self._interval
        if (wanted := min(unread // _LOG_BYTES_PER_CACHE_KB, _MOST_CACHE_KB)) > CACHE_KB:
            ledger.db.execute(f"PRAGMA cache_size = -{wanted}")

    def add(self, path: str, read: Slice) -> int:
        """Returns the number of new responses."""
        added = self._store.add(read.findings)
        self._has_new_keys |= bool(read.findings.old_keys)
        if self._store.holds_forgotten(read.findings):
            self._with_forgotten.add(path)
        if path in self._with_forgotten and read.cursor.stamp:
            read.cursor = stateless(read.cursor)
        self._index.advance(path, read)
        if time.monotonic() >= self._commit_at:
            pair_witnesses(self._ledger.db)
            self._ledger.db.execute("COMMIT")
            self._ledger.db.execute("BEGIN IMMEDIATE")
            self._interval *= _COMMIT_SPACING
            self._commit_at = time.monotonic() + self._interval
        return added

    def finish(self) -> None:
        pair_witnesses(self._ledger.db)
        self._ledger.db.execute(f"PRAGMA cache_size = -{CACHE_KB}")  # a report may follow
        if self._store.has_new_marks or (
            self._has_new_keys and self._store.forgotten.has_responses
        ):
            from tokenbook.ledger.forget.applying import remove_forgotten

            remove_forgotten(self._ledger)  # a copy and its forget may only now have the same key
