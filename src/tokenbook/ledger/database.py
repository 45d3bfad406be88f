"""Opens the ledger: private, in WAL mode, at the current version, or not at all."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import msgspec

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.ledger import migrations
from tokenbook.ledger.requirements import check_sqlite

_APPLICATION_ID = 0x544B424B  # "TKBK"
_WAIT_SECONDS = 300
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_TOOBIG)


class Busy(TokenbookError):
    """Another process is writing."""


class Root(NamedTuple):
    """A directory of one agent's logs, by its real path."""

    source: str
    path: str
    machine: str = ""  # empty for this one
    ledger: str = ""  # the identity of the one that read it, if it was merged and that is known
    # Only a default directory has the rest.
    with_merged: bool = False  # a view of it takes in the same agent's logs from other machines
    usual_place: str = ""  # below the home folder, before links are followed
    other_places: tuple[str, ...] = ()  # where other programs keep the same agent's logs

    @property
    def place(self) -> "Root":
        """As the ledger lists it."""
        return Root(self.source, self.path, self.machine, self.ledger)


class Ledger:
    def __init__(self, db: sqlite3.Connection, path: str | None) -> None:
        self.db = db
        self.path = path  # None in memory
        self.folder = os.path.dirname(os.path.abspath(path)) if path else ""

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self.db.execute(f"BEGIN {mode}")
        with self.db:
            yield

    @contextmanager
    def sole_writer(self, wait: float = _WAIT_SECONDS) -> Iterator[None]:
        """Wait for any other sync to end. Readers do not wait.

        The lock is a second, empty database: portable, and released when its holder is killed.
        """
        if self.path is None:
            yield
            return
        with closing(_connect(self.path + ".lock")) as lock:
            try:
                lock.execute(f"PRAGMA busy_timeout = {int(1000 * wait)}")
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                raise _explained(error, self.path) from error
            yield

    def check(self) -> None:
        """Read every page, and raise if any is damaged."""
        (verdict,) = self.db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise _damaged(self.path, verdict)

    def roots(self) -> dict[int, Root]:
        rows = self.db.execute("SELECT id, source, path, machine, ledger FROM roots")
        return {row[0]: Root(row[1], os.fsdecode(row[2]), row[3], row[4]) for row in rows}

    def families(self) -> dict[int, int]:
        """For each root that is one of several places of a directory, a number that they share."""
        return dict(self.db.execute("SELECT id, family FROM roots WHERE family IS NOT NULL"))

    def root_id(self, root: Root) -> int | None:
        query = "SELECT id FROM roots WHERE (source, path, machine, ledger) = (?, ?, ?, ?)"
        row = self.db.execute(query, _identity(root)).fetchone()
        return int(row[0]) if row else None

    def add_root(self, root: Root) -> int:
        insert = "INSERT INTO roots (source, path, machine, ledger) VALUES (?, ?, ?, ?)"
        return self.root_id(root) or inserted_id(self.db.execute(insert, _identity(root)))


def _identity(root: Root) -> tuple[str, bytes, str, str]:
    return root.source, os.fsencode(root.path), root.machine, root.ledger


def inserted_id(cursor: sqlite3.Cursor) -> int:
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def json_list(values: Iterable[str | int]) -> str:
    """A parameter for `IN (SELECT value FROM json_each(?))`, which has no limit on its length."""
    return msgspec.json.encode(list(values)).decode()


@contextmanager
def open_ledger(path: str | None) -> Iterator[Ledger]:
    """The ledger at `path`, made if it is missing; with None, one in memory that stores nothing."""
    check_sqlite()
    try:
        with closing(_connect(path)) as db:
            ledger = Ledger(db, path)
            _upgrade(ledger)
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA cache_size = -8000")
            yield ledger
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


def _connect(path: str | None) -> sqlite3.Connection:
    if path is not None and not os.path.exists(path):
        try:
            os.close(files.open_private(path, os.O_WRONLY))
        except OSError as error:
            raise TokenbookError(
                f"cannot create {path}: {error.strerror}. Set TOKENBOOK_HOME to a writable folder."
            ) from error
    return sqlite3.connect(path or ":memory:", timeout=_WAIT_SECONDS, isolation_level=None)


def _upgrade(ledger: Ledger) -> None:
    steps = migrations.MIGRATIONS
    if _checked_version(ledger) == len(steps):
        return
    with ledger.sole_writer():
        ledger.db.execute("PRAGMA page_size = 16384")
        ledger.db.execute("PRAGMA journal_mode = WAL")
        for version in range(_checked_version(ledger), len(steps)):
            with ledger.db:  # a step and its number are committed together, or rolled back
                ledger.db.executescript(
                    f"BEGIN IMMEDIATE; {steps[version]};"
                    f"PRAGMA application_id = {_APPLICATION_ID};"
                    f"PRAGMA user_version = {version + 1};"
                )


def _checked_version(ledger: Ledger) -> int:
    version, application, tables = ledger.db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if ledger.path and os.path.getsize(ledger.path) == 1:  # SQLite takes this for an empty file
        raise _damaged(ledger.path, "it is one byte long")
    if tables and application != _APPLICATION_ID:
        raise TokenbookError(
            f"{ledger.path} is another program's database, and was left untouched."
            " Move it, or set TOKENBOOK_HOME to another folder."
        )
    if version > len(migrations.MIGRATIONS):
        raise TokenbookError(
            f"{ledger.path} was written by a newer tokenbook (format {version}; this one reads up"
            f" to {len(migrations.MIGRATIONS)}), and was left untouched. Upgrade tokenbook."
        )
    return int(version)


def _explained(error: sqlite3.DatabaseError, path: str | None) -> TokenbookError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _DAMAGED:
        return _damaged(path, str(error))
    if code == sqlite3.SQLITE_BUSY:
        return Busy(f"another tokenbook has held {path} for too long. End it, and try again.")
    return TokenbookError(
        f"cannot use the ledger {path}: {error}. Check the folder's permissions and free space,"
        " or set TOKENBOOK_HOME."
    )


def _damaged(path: str | None, how: str) -> TokenbookError:
    return TokenbookError(
        f"the ledger {path} is damaged ({how}), and was not replaced. Restore it from a backup,"
        " or move it aside and run this again to rebuild from the transcripts that are still on"
        " disk. Keep the damaged file: `sqlite3 FILE .recover` may save the rest."
    )
