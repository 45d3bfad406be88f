"""Reads a growing JSON Lines file a slice at a time, noticing when it is no longer the same."""

import os
import zlib
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import BinaryIO, Protocol

from msgspec.structs import replace

from tokenbook.model.facts import Findings
from tokenbook.model.records import Problem
from tokenbook.sources.damaged import CROWDED, is_crowded, is_whole
from tokenbook.sources.reader import (
    MAX_LINE_BYTES,
    MAX_PROBLEMS_PER_FILE,
    Cursor,
    Slice,
    file_stamp,
)
from tokenbook.sources.source import Source

_CHUNK_BYTES = 120 * 2**10  # from 128 kB, the allocator maps new pages for each, and reuses none
_FINGERPRINT_BYTES = 4096

# From a file to its records, each cut off at the given length. Raises OSError if it is damaged.
Unpack = Callable[[BinaryIO, int], Iterable[bytes]]


class Parser(Protocol):
    """Reads the lines of one file, in order, from where an earlier parser left off."""

    findings: Findings

    def read(self, line: bytes | memoryview, number: int, /) -> str | None:
        """Take in a line. Returns the reason if some of it could not be read."""

    def finish(self) -> bytes:
        """Complete `findings`. Returns the state from which another parser can go on."""


def read(source: Source, path: str, known: Cursor, budget: int) -> Slice:
    with open(path, "rb", 0) as file:
        status = os.fstat(file.fileno())
        resumes = known.parser == source.version and _is_continuation(file, status, known)
        cursor = replace(known) if resumes else Cursor(parser=source.version)
        lines = _Lines(file, cursor, source.format_of(path).parser(path, cursor.state))
        at_end = lines.read_until(cursor.offset + budget)
        return lines.finish(status, at_end, from_start=not resumes)


def read_document(source: Source, path: str, _known: Cursor, _budget: int) -> Slice:
    """For a file that is one JSON document. The parser is given all of it as line 1."""
    return read_whole(source, path, _document)


def _document(file: BinaryIO, limit: int) -> list[bytes]:
    return [file.read(min(limit, os.fstat(file.fileno()).st_size))]


def read_whole(source: Source, path: str, unpack: Unpack) -> Slice:
    """For the drivers of files that cannot be resumed."""
    with open(path, "rb", 0) as file:
        status = os.fstat(file.fileno())
        parser = source.format_of(path).parser(path, b"")
        lines = _Lines(file, Cursor(parser=source.version), parser)
        lines.read_packed(unpack)
        return lines.finish(status, at_end=True, from_start=True)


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
        self._began = cursor.offset
        self._parser = parser
        self._read = parser.read
        self._problems: list[Problem] = []

    def finish(self, status: os.stat_result, at_end: bool, from_start: bool) -> Slice:
        """`status` is from before the reading, so that a later write is noticed."""
        cursor = self._cursor
        cursor.stamp = file_stamp(status) if at_end else ""
        cursor.inode = str(status.st_ino)
        cursor.size = max(status.st_size, cursor.offset)
        cursor.mtime = status.st_mtime
        cursor.fingerprint = _fingerprint(self._file, cursor.offset)
        cursor.state = self._parser.finish()
        size = cursor.offset - self._began
        return Slice(cursor, from_start, size, self._parser.findings, self._problems)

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

    def read_packed(self, unpack: Unpack) -> None:
        for number, record in enumerate(unpack(self._file, MAX_LINE_BYTES + 1), 1):
            if len(record) > MAX_LINE_BYTES:
                raise OSError(f"holds a record longer than {MAX_LINE_BYTES >> 20} MB")
            if reason := CROWDED if is_crowded(record) else self._read(record, number):
                self._skip(number, reason)
        self._cursor.offset = self._file.tell()

    def _read_ended_lines(self, chunk: bytes) -> None:
        """Copying each line out is quicker than finding its end and making a view of it."""
        read, cursor, end = self._read, self._cursor, chunk.rfind(b"\n") + 1
        for number, line in enumerate(BytesIO(chunk[:end]), cursor.line):
            if reason := read(line, number):
                self._skip(number, reason)
        cursor.offset += end
        cursor.line = number + 1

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
            self._problems.append(Problem(number, reason))
