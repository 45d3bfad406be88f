"""Takes in the small files beside the transcripts, and the status line's readings."""

import os
import stat
import time
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from tokenbook.core import files, paths
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.sync.file_index import FileIndex
from tokenbook.model.facts import Findings
from tokenbook.sources.discovery import OnError
from tokenbook.sources.reader import MAX_PROBLEMS_PER_FILE, Cursor, Slice, file_stamp
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import STATUS_LINE, SideFiles

if TYPE_CHECKING:
    from tokenbook.ledger.write.store import Store

MAX_FILE_BYTES = 64 * 2**20
_SPOOLED = ("readings.jsonl", "taken-")  # how the names of `statusline.readings`' files start


def sync_side_files(ledger: Ledger, root: Root, on_error: OnError) -> None:
    source, spooled = SOURCES[root.source], []
    # Taking readings removes them, so only a ledger that keeps them may.
    if ledger.path and STATUS_LINE in source.abilities:
        for folder in [*_former_spools(ledger, root), paths.live_dir(root.path, ledger.folder)]:
            try:
                spooled += _take_readings(folder)
            except OSError as error:
                on_error(folder, error)
    if not (source.side_files or spooled):
        return
    with ledger.transaction():
        root_id = add_root(ledger, root)
        store = cache(partial(_store, ledger, root_id))
        for kind in source.side_files:
            if ledger.path is None and not kind.is_needed_for_one_file:
                continue
            index = FileIndex(ledger.db, root_id, kind.version, kind.table)
            for path, _ in index.compare(_on_disk(kind, root.path, on_error)):
                try:
                    _import(kind, path, store(), index)
                except OSError as error:
                    on_error(path, error)
        for path in spooled:
            _import_readings(ledger, path, store())
    for path in spooled:
        files.remove(path)


def _store(ledger: Ledger, root: int) -> "Store":
    """Imported and made only when there is something to store."""
    from tokenbook.ledger.write.store import Store

    return Store(ledger.db, root)


def _take_readings(folder: str) -> list[str]:
    """The status line's code is imported only if it has left something."""
    if not (os.path.isdir(folder) and any(one.startswith(_SPOOLED) for one in os.listdir(folder))):
        return []
    from tokenbook.statusline import readings

    return readings.take(folder, time.time())


def _import_readings(ledger: Ledger, path: str, store: "Store") -> None:
    from tokenbook.ledger.sync.checkouts import with_branches
    from tokenbook.sources.status_line import parse_readings, parse_repositories

    with open(path, "rb") as file:
        while lines := file.readlines(2**20):
            store.put("readings", parse_readings(data := b"".join(lines)))
            checkouts, links = parse_repositories(data)
            store.merge("checkouts", checkouts)
            store.merge("pull_requests", list(with_branches(ledger.db, links)))


def _former_spools(ledger: Ledger, root: Root) -> list[str]:
    """The status line may have left readings under a path that the directory has since left."""
    families, stored = ledger.families(), ledger.roots()
    own = families.get(ledger.root_id(root) or 0)
    places = (stored[number].path for number, family in families.items() if family == own)
    return [paths.live_dir_of(path, ledger.folder) for path in places if path != root.path]


def _on_disk(
    kind: SideFiles, directory: str, on_error: OnError
) -> Iterator[tuple[str, os.stat_result]]:
    try:
        found = kind.find(directory)
    except OSError as error:
        on_error(error.filename or directory, error)
        return
    for path in found:
        try:
            if stat.S_ISREG((status := os.stat(path)).st_mode):
                yield path, status
        except FileNotFoundError:
            continue
        except OSError as error:
            on_error(path, error)


def _import(kind: SideFiles, path: str, store: "Store", index: FileIndex) -> None:
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(f"larger than {MAX_FILE_BYTES >> 20} MB")
        facts, problems = kind.parse(path, file.read())
    store.put(kind.table, facts)
    cursor = Cursor(stamp=file_stamp(status), parser=kind.version, skipped=len(problems))
    index.advance(path, Slice(cursor, True, 0, Findings(), problems[:MAX_PROBLEMS_PER_FILE]))
