"""Brings the ledger up to date with the files on disk."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.db.write_lock import Say
from tokenbook.ledger.read.view import Located, View
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.roots.coverage import with_known_places
from tokenbook.ledger.roots.identity import notice_copy
from tokenbook.ledger.sync import moves, worktrees
from tokenbook.ledger.sync.file_index import FileIndex, Pending
from tokenbook.ledger.sync.side_files import sync_side_files
from tokenbook.sources.discovery import find_files
from tokenbook.sources.registry import SOURCES

_File = TypeVar("_File")
Progress = Callable[[int, int], None]  # bytes read, and bytes to read
_SHOW_WORK_SECONDS = 0.02  # showing it touches a file, which is too slow to do for every slice


class Synced(Struct):
    files_read: int = 0
    bytes_read: int = 0
    new_responses: int = 0
    is_cut_short: bool = False
    unreadable: dict[str, str] = {}  # path -> reason; these are tried again by the next sync

    def note_error(self, path: str, error: OSError) -> None:
        self.unreadable[path] = error.strerror or str(error)

    def problems(self, view: View) -> list[Located]:
        """The files that could not be read, then the lines."""
        whole = [Located(path, None, reason) for path, reason in sorted(self.unreadable.items())]
        return [*whole, *view.problems()]


def sync(
    ledger: Ledger,
    roots: Sequence[Root],
    progress: Progress | None = None,
    parallel: bool = True,
    seconds: float | None = None,
    say: Say | None = None,
) -> Synced:
    """With `seconds`, it stops after about that long, and raises `Busy` rather than wait longer."""
    wait = math.inf if seconds is None else seconds
    synced, deadline = Synced(), time.monotonic() + wait
    with ledger.sole_writer(wait, say):
        notice_copy(ledger)
        for root in with_known_places(ledger, roots):
            if not (os.path.lexists(root.path) or _is_expected(ledger, root, root in roots)):
                continue
            on_disk = find_files(SOURCES[root.source], root.path, synced.note_error)
            pending = partial(FileIndex.compare, on_disk=_showing_work(ledger, on_disk))
            _sync_root(ledger, root, pending, synced, progress, parallel, deadline)
            sync_side_files(ledger, root, synced.note_error)
    return synced


def _showing_work(ledger: Ledger, found: Iterator[_File]) -> Iterator[_File]:
    """Listing the files of a slow disk takes long, and writes nothing."""
    while some := list(islice(found, 256)):
        ledger.show_work()
        yield from some


def _is_expected(ledger: Ledger, root: Root, has_status_line: bool) -> bool:
    """Whether a missing directory may still have readings to take in, or files to let go."""
    return bool((has_status_line and SOURCES[root.source].side_files) or ledger.root_id(root))


def sync_files(
    ledger: Ledger, root: Root, paths: Sequence[str], side_files: bool = False, wait: float = 1
) -> Synced:
    """Sync just these transcripts of a root. Raises `Busy` after waiting `wait` seconds."""
    synced = Synced()
    with ledger.sole_writer(wait):
        _sync_root(
            ledger, root, partial(FileIndex.among, paths=paths), synced, None, True, math.inf
        )
        if side_files:
            sync_side_files(ledger, root, synced.note_error)
    return synced


def _sync_root(
    ledger: Ledger,
    root: Root,
    find_pending: Callable[[FileIndex], list[Pending]],
    synced: Synced,
    progress: Progress | None,
    parallel: bool,
    deadline: float,
) -> None:
    source = SOURCES[root.source]
    with ledger.transaction():
        root_id = add_root(ledger, root)
        moves.recognise(ledger, root)
        index = FileIndex(ledger.db, root_id, source.version)
        if pending := find_pending(index):
            from tokenbook.ledger.sync.loading import Loader
            from tokenbook.ledger.sync.workers import read_pending

            to_read = synced.bytes_read + sum(file.unread for file in pending)
            loader, show_at = Loader(ledger, root_id, index, to_read), -math.inf
            for path, read in read_pending(source, pending, index.cursor, parallel):
                if (now := time.monotonic()) > deadline:
                    synced.is_cut_short = True
                    break
                if now >= show_at:
                    ledger.show_work()
                    show_at = now + _SHOW_WORK_SECONDS
                if isinstance(read, str):
                    synced.unreadable[path] = read
                    continue
                synced.new_responses += loader.add(path, read)
                synced.bytes_read += read.bytes_read
                synced.files_read += bool(read.cursor.stamp)
                if progress:
                    progress(synced.bytes_read, to_read)
            moves.recognise(ledger, root)  # what was just read may show where it came from
            loader.finish()
        worktrees.remember(ledger.db, root_id)
