"""Reads what is new in a file through its driver, which is imported only then."""

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module

from msgspec import Struct

from tokenbook.model.facts import Findings
from tokenbook.model.records import Problem
from tokenbook.sources.source import DOCUMENT, Source

MAX_LINE_BYTES = 256 * 2**20
MAX_PROBLEMS_PER_FILE = 1000  # further ones are counted, but not located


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


class _WithWal(Struct, frozen=True):
    """The status of a database and its WAL file, which changes when either does."""

    st_ino: int
    st_size: int
    st_mtime: float
    st_mtime_ns: int
    st_ctime_ns: int


Status = os.stat_result | _WithWal
_Read = Callable[[Source, str, Cursor, int], Slice]


def file_stamp(status: Status) -> str:
    """Changes whenever the file may have."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def wal_of(database: str) -> str:
    return os.path.realpath(database) + "-wal"


def database_status(path: str) -> Status:
    """For a file with no WAL file beside it, this is its own status."""
    own = os.stat(path)
    try:
        wal = os.stat(wal_of(path))
    except OSError:
        return own
    # Not the WAL file's ctime: SQLite sets the file's owner whenever root opens it, even to read.
    size, modified = own.st_size + wal.st_size, max(own.st_mtime, wal.st_mtime)
    return _WithWal(own.st_ino, size, modified, wal.st_mtime_ns, own.st_ctime_ns + own.st_mtime_ns)


def read_slice(source: Source, path: str, known: Cursor, budget: int) -> Slice:
    """Read about `budget` bytes from where `known` ends, or from the start of a changed file.

    Raises OSError, with a reason for the user, if nothing can be read.
    """
    return _driver(source.format_of(path).driver)(source, path, known, budget)


@cache
def _driver(name: str) -> _Read:
    module, function = ("lines", "read_document") if name == DOCUMENT else (name, "read")
    read: _Read = getattr(import_module(f".drivers.{module}", __package__), function)
    return read
