"""The ledger's record of each file: what is new on disk, and how far it has been read."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from tokenbook.sources.reader import Cursor, Slice, Status, database_status, file_stamp

_decode_cursor = msgspec.msgpack.Decoder(Cursor).decode


class Pending(NamedTuple):
    """A file that may hold something new."""

    path: str
    unread: int  # bytes, as far as can be told without opening it


class FileIndex:
    """The files of one kind in one root, changed inside the caller's transactions."""

    def __init__(self, db: sqlite3.Connection, root: int, version: int, kind: str = "") -> None:
        self._db = db
        self._root = root
        self._version = version
        self._kind = kind
        [(self._any_problems,)] = db.execute("SELECT EXISTS (SELECT 1 FROM problems)")

    def compare(self, on_disk: Iterator[tuple[str, Status]]) -> list[Pending]:
        """The files to read. A moved file keeps its cursor; a missing one loses it."""
        known = {
            path: stamp if parser == self._version else ""
            for path, stamp, parser in self._db.execute(
                "SELECT path, stamp, parser FROM files WHERE root = ? AND kind = ?",
                (self._root, self._kind),
            )
        }
        any_known = bool(known)
        changed = [
            (path, status.st_size, str(status.st_ino))
            for path, status in on_disk
            if known.pop(os.fsencode(path), None) != file_stamp(status)
        ]
        gone = {self.cursor(os.fsdecode(path)).inode: path for path in known}
        for path, _, inode in changed:
            # Only a guess, since inodes are reused: the reader checks the content.
            if inode in gone:
                self._db.execute(
                    "UPDATE OR IGNORE files SET path = ?, stamp = '' WHERE root = ? AND path = ?",
                    (os.fsencode(path), self._root, gone.pop(inode)),
                )
        self._db.executemany(
            "DELETE FROM files WHERE root = ? AND path = ?", [(self._root, path) for path in known]
        )
        return [
            Pending(path, self._unread(path, size) if any_known else size)
            for path, size, _ in changed
        ]

    def among(self, paths: Iterable[str]) -> list[Pending]:
        """Which of just these files to read."""
        pending = []
        for path in paths:
            cursor, status = self.cursor(path), database_status(path)
            if (cursor.stamp, cursor.parser) != (file_stamp(status), self._version):
                pending.append(Pending(path, self._unread(path, status.st_size)))
        return pending

    def cursor(self, path: str) -> Cursor:
        row = self._db.execute(
            "SELECT cursor FROM files WHERE root = ? AND path = ?", (self._root, os.fsencode(path))
        ).fetchone()
        try:
            return _decode_cursor(row[0]) if row else Cursor()
        except msgspec.DecodeError:  # another version's: reading again is always safe
            return Cursor()

    def advance(self, path: str, read: Slice) -> None:
        cursor = read.cursor
        position = (cursor.stamp, cursor.parser, cursor.skipped, msgspec.msgpack.encode(cursor))
        where = (self._root, os.fsencode(path))
        self._db.execute(
            "INSERT INTO files (root, path, stamp, parser, skipped, cursor, kind)"
            " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (root, path) DO UPDATE"
            " SET (stamp, parser, skipped, cursor) = (?3, ?4, ?5, ?6)",
            (*where, *position, self._kind),
        )
        if not (read.problems or self._any_problems):
            return
        self._any_problems = True
        file = "(SELECT id FROM files WHERE root = ? AND path = ?)"
        if read.from_start:
            self._db.execute(f"DELETE FROM problems WHERE file = {file}", where)
        for problem in read.problems:
            self._db.execute(
                f"INSERT OR IGNORE INTO problems VALUES ({file}, ?, ?)",
                (*where, problem.line, problem.reason),
            )

    def _unread(self, path: str, size: int) -> int:
        cursor = self.cursor(path)
        resumes = cursor.parser == self._version and cursor.offset <= size
        return size - cursor.offset if resumes else size
