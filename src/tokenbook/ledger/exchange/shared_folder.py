"""The files of a folder that is merged again and again, and which of them have changed."""

import hashlib
import os
import re
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

DUMP, EVENTS, STRAY = "dump", "events", "stray"

# Hidden files, what editors and sync tools are still writing, and the bins of file servers.
_PASSED_OVER = re.compile(
    r"[.~].* | .*(~ | \.(tmp|temp|part|partial|filepart|crdownload|!sync|parquet))"
    r" | @eaDir | \#recycle | \#snapshot | \$RECYCLE\.BIN | lost\+found"
    r" | System\ Volume\ Information",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_COARSEST_CLOCK_MS = 2000  # of a file system. A second write within one tick leaves no trace
_CHUNK = 2**20


class Failure(NamedTuple):
    path: str
    reason: str  # a sentence that names it


class Remembered(NamedTuple):
    stamp: str
    size: int
    sha256: bytes
    kind: str
    roots: str


class FoundFile(NamedTuple):
    path: str
    real_path: bytes
    stamp: str  # empty if it changed too recently for a stamp to be trusted
    size: int
    before: Remembered | None


class Content(NamedTuple):
    sha256: bytes
    # Where the file has only grown: the start of its first line that may be new, and its number.
    offset: int = 0
    line: int = 1


class SharedFolders:
    """It lists them at once. Merging then moves each of `pending` to one of the other lists."""

    def __init__(
        self, db: sqlite3.Connection, folders: Iterable[str], now: int, reads_all: bool = False
    ) -> None:
        self._db = db
        self.pending: list[FoundFile] = []
        self.merged: list[str] = []
        self.unchanged: list[str] = []
        self.strays: list[str] = []
        self.failures: list[Failure] = []
        rows = db.execute(f"SELECT path, {', '.join(Remembered._fields)} FROM merged_files")
        known = {row[0]: Remembered(*row[1:]) for row in rows}
        if reads_all:
            known = {path: one._replace(stamp="", sha256=b"") for path, one in known.items()}
        found = {
            os.fsencode(os.path.realpath(path)): (status.st_mtime_ns, path, status)
            for folder in folders
            for path, status in self._walk(folder)
        }
        # Oldest first, so that the names in a machine's newest dump stay.
        for real, (_, path, status) in sorted(found.items(), key=lambda pair: pair[1][:2]):
            file = FoundFile(path, real, _stamp(status, now), status.st_size, known.get(real))
            if file.before and file.stamp and file.stamp == file.before.stamp:
                self._count_as_before(path, file.before)
            else:
                self.pending.append(file)

    def keep(self, file: FoundFile, before: Remembered) -> None:
        """For a file that was written again with the same bytes."""
        self._db.execute(
            "UPDATE merged_files SET stamp = ? WHERE path = ?", (file.stamp, file.real_path)
        )
        self._count_as_before(file.path, before)

    def remember(
        self, file: FoundFile, content: Content, kind: str, roots: Iterable[int], lines: bytes = b""
    ) -> None:
        earlier = file.before.roots.split() if file.before else []
        listed = " ".join(["", *sorted({*earlier, *map(str, roots)}), ""])
        row = (file.real_path, file.stamp, file.size, content.sha256, kind, listed, lines)
        self._db.execute("REPLACE INTO merged_files VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        (self.strays if kind == STRAY else self.merged).append(file.path)

    def merged_lines(self, file: FoundFile) -> bytes:
        """As they are now: an undone forget, in an earlier file of this merge, discards them."""
        query = "SELECT lines FROM merged_files WHERE path = ?"
        return b"".join(lines for (lines,) in self._db.execute(query, (file.real_path,)))

    def fail(self, path: str, error: OSError) -> None:
        self.failures.append(Failure(path, f"cannot read {path}: {error.strerror or error}"))

    def _count_as_before(self, path: str, before: Remembered) -> None:
        (self.strays if before.kind == STRAY else self.unchanged).append(path)

    def _walk(self, top: str) -> Iterator[tuple[str, os.stat_result]]:
        """Links to folders are not followed, since one could lead to the whole disk."""
        for folder, below, names in os.walk(top, onerror=lambda e: self.fail(e.filename, e)):
            below[:] = [name for name in below if not _PASSED_OVER.fullmatch(name)]
            for name in names:
                if _PASSED_OVER.fullmatch(name):
                    continue
                try:
                    status = os.stat(path := os.path.join(folder, name))
                except OSError as error:
                    if is_named_as_data(path) and os.path.lexists(path):
                        self.fail(path, error)
                    continue
                if stat.S_ISREG(status.st_mode):
                    yield path, status


def is_named_as_data(path: str) -> bool:
    """Such a file is meant to be merged, so it is a failure if it cannot be."""
    return ".jsonl" in os.path.basename(path).lower()


def content_of(file: FoundFile, opened: BinaryIO) -> Content:
    """Of the bytes that were there when it was listed. It may be growing."""
    digest, position, offset, line = hashlib.sha256(), 0, 0, 1
    resumed = (0, 1)
    if file.before and file.before.kind == EVENTS and file.before.size <= file.size:
        while chunk := opened.read(min(_CHUNK, file.before.size - position)):
            digest.update(chunk)
            if b"\n" in chunk:
                offset, line = position + chunk.rindex(b"\n") + 1, line + chunk.count(b"\n")
            position += len(chunk)
        if digest.digest() == file.before.sha256:
            resumed = offset, line
    while chunk := opened.read(min(_CHUNK, file.size - position)):
        digest.update(chunk)
        position += len(chunk)
    return Content(digest.digest(), *resumed)


def _stamp(status: os.stat_result, now: int) -> str:
    """A sync tool can set a file's time back, but not the time at which its inode changed."""
    times = (status.st_mtime_ns, status.st_ctime_ns)
    if any(abs(now - time // 1_000_000) <= _COARSEST_CLOCK_MS for time in times):
        return ""
    return " ".join(map(str, (status.st_size, status.st_ino, *times)))
