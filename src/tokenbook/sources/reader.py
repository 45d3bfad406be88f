"""Reads a growing JSON Lines file a slice at a time, noticing when it is no longer the same."""

import os
import zlib
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.model.records import Findings, Problem
from tokenbook.sources.damaged import CROWDED, is_crowded, is_whole
from tokenbook.sources.source import Parser, Source, Unpack

MAX_LINE_BYTES = 256 * 2**20
MAX_PROBLEMS_PER_FILE = 1000  # further ones are counted, but not located
_CHUNK_BYTES = 2**18
_FINGERPRINT_BYTES = 4096


class Cursor(Struct, array_like=True):
    """How far a file has been read, and how to recognise it."""

    stamp: str = ""  # `file_stamp` when the end was reached; empty while there is more to read
    parser: int = 0
    inode: str = ""
    size: int = 0
    mtime: float = 0
    offset: int = 0
    line: int = 1
    in_oversized_line: bool = False
    skipped: int = 0
    fingerprint: int = 0
    state: bytes = b""


class Slice(Struct, array_like=True):
    cursor: Cursor
    from_start: bool
    bytes_read: int
    findings: Findings
    problems: list[Problem]


def file_stamp(status: os.stat_result) -> str:
    """Changes whenever the file may have."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def read_slice(source: Source, path: str, known: Cursor, budget: int) -> Slice:
    """Read about `budget` bytes from where `known` ends, or from the start of a changed file."""
    with open(path, "rb", 0) as file:
        status = os.fstat(file.fileno())
        unpack = source.packed.get(os.path.splitext(path)[1])
        resumes = (
            not unpack and known.parser == source.version and _is_continuation(file, status, known)
        )
        cursor = replace(known) if resumes else Cursor(parser=source.version)
        began = cursor.offset
        parser = source.parser(path, cursor.state)
        lines = _Lines(file, cursor, parser)
        at_end = lines.read_packed(unpack) if unpack else lines.read_until(began + budget)
        cursor.stamp = file_stamp(status) if at_end else ""
        cursor.inode = str(status.st_ino)
        cursor.size = max(status.st_size, cursor.offset)
        cursor.mtime = status.st_mtime
        cursor.fingerprint = _fingerprint(file, cursor.offset)
        cursor.state = parser.finish()
    return Slice(cursor, not resumes, cursor.offset - began, parser.findings, lines.problems)


def _is_continuation(file: BinaryIO, status: os.stat_result, known: Cursor) -> bool:
    grew = status.st_size > known.size
    untouched = status.st_size == known.size and status.st_mtime == known.mtime
    return (
        str(status.st_ino) == known.inode
        and (grew or untouched)
        and _fingerprint(file, known.offset) == known.fingerprint
    )


def _fingerprint(file: BinaryIO, offset: int) -> int:
    """A checksum of both ends of the bytes before `offset`."""
    length = min(offset, _FINGERPRINT_BYTES)
    checksum = 0
    for start in (offset - length, 0):
        file.seek(start)
        checksum = zlib.crc32(file.read(length), checksum)
    return checksum


class _Lines:
    """Hands a file's lines to a parser, and advances the cursor past them."""

    def __init__(self, file: BinaryIO, cursor: Cursor, parser: Parser) -> None:
        self._file = file
        self._cursor = cursor
        self._read = parser.read
        self.problems: list[Problem] = []

    def read_until(self, stop: int) -> bool:
        """Read whole lines until the offset `stop` is passed. True at the end of the file."""
        while self._cursor.offset < stop:
            self._file.seek(self._cursor.offset)
            chunk = self._file.read(_CHUNK_BYTES)
            if not chunk:
                return True
            if b"\n" in chunk and not self._cursor.in_oversized_line:
                self._read_ended_lines(chunk)
            elif not self._read_long_or_last_line(chunk):
                return True
        return False

    def read_packed(self, unpack: Unpack) -> bool:
        """Read the whole of a file that cannot be resumed."""
        for number, record in enumerate(unpack(self._file, MAX_LINE_BYTES + 1), 1):
            if len(record) > MAX_LINE_BYTES:
                raise OSError(f"holds a record longer than {MAX_LINE_BYTES >> 20} MB")
            if reason := CROWDED if is_crowded(record) else self._read(record, number):
                self._skip(number, reason)
        self._cursor.offset = self._file.tell()
        return True

    def _read_ended_lines(self, chunk: bytes) -> None:
        find, read, view = chunk.find, self._read, memoryview(chunk)
        start, number = 0, self._cursor.line
        while end := find(b"\n", start) + 1:
            if reason := read(view[start:end], number):
                self._skip(number, reason)
            start = end
            number += 1
        self._cursor.offset += start
        self._cursor.line = number

    def _read_long_or_last_line(self, chunk: bytes) -> bool:
        """Returns whether the line has ended. It is measured before it is held in memory."""
        cursor, length = self._cursor, 0
        while not (last := chunk.find(b"\n") + 1) and chunk:
            length += len(chunk)
            chunk = self._file.read(_CHUNK_BYTES)
        length, ended = length + last, last > 0

        if cursor.in_oversized_line or length > MAX_LINE_BYTES:
            if not cursor.in_oversized_line:
                self._skip(cursor.line, f"longer than {MAX_LINE_BYTES >> 20} MB")
            cursor.in_oversized_line = not ended
        else:
            self._file.seek(cursor.offset)
            line = self._file.read(length)
            if is_crowded(line):
                self._skip(cursor.line, CROWDED)
                cursor.in_oversized_line = not ended
            elif not ended and not is_whole(line):
                return False  # the writer is in the middle of it
            elif reason := self._read(line, cursor.line):
                self._skip(cursor.line, reason)
        cursor.offset += length
        cursor.line += ended
        return ended

    def _skip(self, number: int, reason: str) -> None:
        self._cursor.skipped += 1
        if self._cursor.skipped <= MAX_PROBLEMS_PER_FILE:
            self.problems.append(Problem(number, reason))
