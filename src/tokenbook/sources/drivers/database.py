"""Reads another program's SQLite database, as a guest.

With a WAL file, a read-only connection sees the rows that are only there, and holds up no writer.
Without one, a reader's lock would hold up the owner, so we take none: we read the file as it is,
and keep what we read only if nothing wrote to it meanwhile.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec import Struct

from tokenbook.core import files
from tokenbook.model.facts import Findings
from tokenbook.model.records import Problem
from tokenbook.sources.damaged import CROWDED, MAX_VALUES, is_crowded
from tokenbook.sources.decoding import DECODE_ERRORS
from tokenbook.sources.reader import (
    MAX_LINE_BYTES,
    MAX_PROBLEMS_PER_FILE,
    Cursor,
    Slice,
    Status,
    database_status,
    file_stamp,
    wal_of,
)
from tokenbook.sources.source import Opening, Source

TableRow = tuple[Any, ...]
_Found = TypeVar("_Found")

_LOCK_WAIT_SECONDS = 0.2
_ATTEMPTS, _PAUSE_SECONDS = 4, 0.05
_LOCKED = "the database is locked by the agent"
_ROW_BYTES = 256  # about what a row's findings take, however small its values are
# A commit reaches the file before readers can see it, and may not change the file's time again.
_SETTLING_SECONDS = 2
_UNSETTLED = "unsettled"  # a stamp that no file has, so the next sync asks for new rows again
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


class UnknownSchema(OSError):
    def __init__(self, detail: str) -> None:
        super().__init__(f"the database has a schema that this tokenbook does not know: {detail}")


class Guest:
    """One unchanging view of a database, in which only the named tables can be read."""

    def __init__(self, db: sqlite3.Connection, tables: Collection[str]) -> None:
        self._db, self._tables = db, tables
        db.text_factory = lambda text: text.decode("utf-8", "replace")
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE_BYTES)
        db.execute("BEGIN")
        listing = "SELECT name FROM pragma_table_info(?)"
        # For a parser that knows several schemas. A table that is missing has no columns.
        self.columns = {one: {name for (name,) in db.execute(listing, (one,))} for one in tables}
        if not any(self.columns.values()):
            raise UnknownSchema(f"no such table: {', '.join(tables)}")
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.table_names = [name for (name,) in names]
        db.set_authorizer(self._authorize)

    def select(self, query: str, *values: object) -> Iterator[TableRow]:
        return self._db.execute(query, values)

    def _authorize(self, action: int, table: str | None, *_: str | None) -> int:
        allowed = table in self._tables if action == sqlite3.SQLITE_READ else action in _READING
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


_BOOKMARKED_ROWS = (
    64  # an undo deletes the last few rows, and should not have the whole table read again
)


class Bookmark(Struct, array_like=True):
    """SQLite reuses and renumbers a `rowid`, so each is stored with its row's own identity."""

    last_rows: list[tuple[int, str]] = []

    def find(self, db: Guest, table: str, identity: str) -> int:
        """The last `rowid` that still is the row that was read. `identity` is an SQL expression."""
        query = f"SELECT {identity} FROM {table} WHERE rowid = ?"
        while self.last_rows:
            rowid, known = self.last_rows[-1]
            if [str(found) for (found,) in db.select(query, rowid)] == [known]:
                return rowid
            self.last_rows.pop()
        return 0

    def move_past(self, rowid: int, identity: object) -> None:
        if not self.last_rows or rowid > self.last_rows[-1][0]:
            self.last_rows.append((rowid, str(identity)))
            del self.last_rows[:-_BOOKMARKED_ROWS]


class RowParser(Protocol):
    """Reads the rows that are new or updated since the position that it was made with."""

    tables: Collection[str]
    findings: Findings

    def changed(self, db: Guest, /) -> Iterable[TableRow]:
        """Each starts with a whole number, such as its `rowid`, by which a problem is reported."""

    def read(self, row: TableRow, /) -> str | None:
        """Move past a row, then take it in. Returns the reason, or msgspec raises, if it is bad."""

    def position(self) -> bytes:
        """From which another parser can go on after the last row that was read."""


class _State(Struct, array_like=True):
    position: bytes = b""
    bad_rows: set[int] = set()  # a row that is read again is still one problem


def read(source: Source, path: str, known: Cursor, budget: int) -> Slice:
    def new_rows(db: sqlite3.Connection, status: Status) -> Slice:
        return _read_rows(source, path, db, status, known, budget)

    return _visit(path, new_rows)


def look_up(path: str, tables: Collection[str], ask: Callable[[Guest], _Found]) -> _Found:
    """One question outside a sync, with the same care. Raises OSError."""
    return _visit(path, lambda db, _status: ask(Guest(db, tables)))


def _visit(path: str, ask: Callable[[sqlite3.Connection, Status], _Found]) -> _Found:
    for _ in range(_ATTEMPTS):
        status, has_wal = database_status(path), os.path.exists(wal_of(path))
        address = f"{Path(path).absolute().as_uri()}?mode=ro{'' if has_wal else '&immutable=1'}"
        try:
            with closing(sqlite3.connect(address, timeout=_LOCK_WAIT_SECONDS, uri=True)) as db:
                found = ask(db, status)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if has_wal or _is_as_it_was(path, status):
                raise _explained(error) from error
        else:
            if has_wal or _is_as_it_was(path, status):
                return found
        time.sleep(_PAUSE_SECONDS)
    raise OSError(_LOCKED)


def _is_as_it_was(path: str, before: Status) -> bool:
    """A journal's first byte is set for as long as the database may be half written."""
    is_half_written = any(files.read(os.path.realpath(path) + "-journal", 1) or b"")
    return not is_half_written and file_stamp(database_status(path)) == file_stamp(before)


def _read_rows(
    source: Source, path: str, db: sqlite3.Connection, status: Status, known: Cursor, budget: int
) -> Slice:
    resumes = (known.parser, known.inode) == (source.version, str(status.st_ino))
    cursor = msgspec.structs.replace(known) if resumes else Cursor(parser=source.version)
    state = msgspec.msgpack.decode(cursor.state, type=_State) if cursor.state else _State()
    parser: RowParser = source.format_of(path).parser(path, state.position)
    is_settled = abs(time.time() - status.st_mtime) > _SETTLING_SECONDS
    size, at_end, problems = 0, True, []
    for row in parser.changed(Guest(db, parser.tables)):
        texts = [value for value in row if isinstance(value, str | bytes)]
        size += _ROW_BYTES + sum(map(len, texts))
        reason = CROWDED if any(map(_is_crowded, texts)) else _read_row(parser, row)
        if reason and row[0] not in state.bad_rows:
            cursor.skipped += 1
            if cursor.skipped <= MAX_PROBLEMS_PER_FILE:
                state.bad_rows.add(row[0])
                problems.append(Problem(row[0], reason))
        # Stopping where we began would have the same rows read for ever.
        if size >= budget and parser.position() != state.position:
            at_end = False
            break
    state.position = parser.position()
    cursor.state = msgspec.msgpack.encode(state)
    cursor.stamp = (file_stamp(status) if is_settled else _UNSETTLED) if at_end else ""
    cursor.inode, cursor.size = str(status.st_ino), status.st_size
    cursor.offset = status.st_size if at_end else min(cursor.offset + size, status.st_size)
    return Slice(cursor, not resumes, size, parser.findings, problems)


def _is_crowded(value: str | bytes) -> bool:
    return len(value) > MAX_VALUES and is_crowded(
        value.encode() if isinstance(value, str) else value
    )


def _read_row(parser: RowParser, row: TableRow) -> str | None:
    try:
        return parser.read(row)
    except DECODE_ERRORS as error:
        return f"an unreadable row: {error}"


def _explained(error: sqlite3.Error | UnicodeDecodeError) -> OSError:
    if isinstance(error, UnicodeDecodeError):  # SQLite's own message quotes the damaged bytes
        return OSError("the database is damaged: its schema is not text")
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return OSError(_LOCKED)
    if str(error).startswith("malformed database schema") and "syntax error" in str(error):
        version = sqlite3.sqlite_version
        return OSError(f"the database may need a newer SQLite than Python's {version}: {error}")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return OSError(f"the database is damaged: {error}")
    if str(error).startswith(("no such table", "no such column")):
        return UnknownSchema(str(error))
    return OSError(f"cannot read the database: {error}")


_Select = Callable[[Guest], Iterable[Opening]]
_OPENING_CHARACTERS = 1000  # more than a report shows


def stored_openings(path: str, tables: tuple[str, ...], select: _Select) -> list[Opening]:
    return _openings(path, file_stamp(database_status(path)), tables, select)


@lru_cache(maxsize=1)  # a report asks once for each of its sessions
def _openings(path: str, _stamp: str, tables: tuple[str, ...], select: _Select) -> list[Opening]:
    def starts(db: Guest) -> list[Opening]:
        return [one._replace(text=one.text[:_OPENING_CHARACTERS]) for one in select(db)]

    return look_up(path, tables, starts)
