"""Opens the ledger: private, in WAL mode, at the current version, or not at all."""

import math
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import NamedTuple

import msgspec

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.ledger.db import write_lock
from tokenbook.ledger.db.write_lock import Busy as Busy
from tokenbook.ledger.db.write_lock import Say

SCHEMA_FOLDER = os.path.join(os.path.dirname(__file__), "schema")
# A ledger's version is the number of these that it has had. Never edit a released step: add one.
STEPS = sorted(name for name in os.listdir(SCHEMA_FOLDER) if name.endswith(".sql"))
_APPLICATION_ID = 0x544B424B  # "TKBK"
MINIMUM_SQLITE = (3, 34, 0)
_OTHER_PYTHON = "Install tokenbook with another Python, such as one from uv or python.org."
CACHES = ("results", "result_sets", "changes")  # tables that only save work
JSON_LIST = "(SELECT value FROM json_each(?))"  # to follow IN. Its parameter is a `json_list`
CACHE_KB = 8000
_SPARE_BYTES = 2**20  # of free pages, beyond which an upgrade gives them back
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_TOOBIG)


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
    def __init__(
        self, db: sqlite3.Connection, path: str | None, say: Say | None = None, machine: str = ""
    ) -> None:
        self.db = db
        self.machine = machine  # what the user calls this one, if not by its host name
        self._say = say
        self.path = path  # None in memory
        self.folder = os.path.dirname(os.path.abspath(path)) if path else ""

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self.db.execute(f"BEGIN {mode}")
        with self.db:
            yield

    def sole_writer(
        self, wait: float = math.inf, say: Say | None = None
    ) -> AbstractContextManager[None]:
        """Raises `Busy` after `wait` seconds, or if the other writer stalls. Readers never wait."""
        return write_lock.held(self.path, wait, say or self._say) if self.path else nullcontext()

    @contextmanager
    def impatient(self, seconds: float) -> Iterator[None]:
        """Raises `Busy` if another program, which ignores our lock, holds SQLite's for longer."""
        self.db.execute(f"PRAGMA busy_timeout = {round(1000 * seconds)}")
        try:
            yield
        except sqlite3.OperationalError as error:
            raise _explained(error, self.path) from error
        finally:
            self.db.execute(f"PRAGMA busy_timeout = {round(1000 * write_lock.STALLED_SECONDS)}")

    def show_work(self) -> None:
        """The sole writer calls this often in a long job, so that others go on waiting."""
        if self.path:
            write_lock.show_work(self.path)

    def check(self) -> None:
        """Read every page, and raise if any is damaged."""
        (verdict,) = self.db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise _damaged(self.path, verdict)

    def shrink(self) -> None:
        """Give free pages back, so that nothing that was removed stays in the file."""
        self.db.execute("VACUUM")
        with self.transaction():
            discard_derived(self.db)
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def roots(self) -> dict[int, Root]:
        rows = self.db.execute("SELECT id, source, path, machine, ledger FROM roots")
        return {row[0]: Root(row[1], os.fsdecode(row[2]), row[3], row[4]) for row in rows}

    def families(self) -> dict[int, int]:
        """For each root that is one of several places of a directory, a number that they share."""
        return dict(self.db.execute("SELECT id, family FROM roots WHERE family IS NOT NULL"))

    def root_id(self, root: Root) -> int | None:
        query = "SELECT id FROM roots WHERE (source, path, machine, ledger) = (?, ?, ?, ?)"
        row = self.db.execute(query, root_columns(root)).fetchone()
        return int(row[0]) if row else None


def discard_caches(db: sqlite3.Connection) -> None:
    for table in CACHES:
        db.execute(f"DELETE FROM {table}")


def discard_derived(db: sqlite3.Connection) -> None:
    """For whatever removes responses or other facts, or renumbers responses."""
    discard_caches(db)
    db.execute("DELETE FROM settled")
    db.execute("DELETE FROM settled_roots")
    db.execute("UPDATE paired SET until = 0")


def root_columns(root: Root) -> tuple[str, bytes, str, str]:
    return root.source, os.fsencode(root.path), root.machine, root.ledger


def inserted_id(cursor: sqlite3.Cursor) -> int:
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def json_list(values: Iterable[str | int]) -> str:
    """A parameter for `JSON_LIST`, which has no limit on its length."""
    return msgspec.json.encode(list(values)).decode()


@contextmanager
def open_ledger(path: str | None, say: Say | None = None, machine: str = "") -> Iterator[Ledger]:
    """The ledger at `path`, made if it is missing; with None, one in memory that stores nothing.

    `say` tells the user why a writer is waiting.
    """
    check_sqlite()
    try:
        with closing(_connect(path)) as db:
            ledger = Ledger(db, path, say, machine)
            try:
                db.execute("PRAGMA synchronous = NORMAL")  # first, or migrations wait for the disk
            except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged bytes
                raise _damaged(path, "its schema is not text") from error
            _upgrade(ledger)
            db.execute("PRAGMA foreign_keys = ON")
            db.execute(f"PRAGMA cache_size = -{CACHE_KB}")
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
    return sqlite3.connect(
        path or ":memory:", timeout=write_lock.STALLED_SECONDS, isolation_level=None
    )


def check_sqlite() -> None:
    """Raise if this Python's SQLite cannot run the ledger's statements."""
    found = f"this Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < MINIMUM_SQLITE:
        needed = ".".join(map(str, MINIMUM_SQLITE))
        raise TokenbookError(f"{found}, and the ledger needs {needed} or later. {_OTHER_PYTHON}")
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT value FROM json_each('[]')")
        except sqlite3.OperationalError as error:  # they were optional before 3.38
            raise TokenbookError(
                f"{found} without the JSON functions, which the ledger needs. {_OTHER_PYTHON}"
            ) from error


def schema_step(name: str) -> str:
    with open(os.path.join(SCHEMA_FOLDER, name), encoding="utf-8") as file:
        return file.read()


def _upgrade(ledger: Ledger) -> None:
    if _checked_version(ledger) == len(STEPS):
        return
    with ledger.sole_writer():
        ledger.db.execute("PRAGMA page_size = 16384")
        ledger.db.execute("PRAGMA journal_mode = WAL")
        for version in range(_checked_version(ledger), len(STEPS)):
            with ledger.db:  # a step and its number are committed together, or rolled back
                ledger.db.executescript(
                    f"BEGIN IMMEDIATE; {schema_step(STEPS[version])};"
                    f"PRAGMA application_id = {_APPLICATION_ID};"
                    f"PRAGMA user_version = {version + 1};"
                )
            ledger.show_work()
        [(spare,)] = ledger.db.execute(
            "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        )
        if spare > _SPARE_BYTES:
            with suppress(sqlite3.OperationalError):  # with no room for a copy, it stays larger
                ledger.shrink()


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
    if version > len(STEPS):
        raise TokenbookError(
            f"{ledger.path} was written by a newer tokenbook (format {version}; this one reads up"
            f" to {len(STEPS)}), and was left untouched. Upgrade tokenbook."
        )
    return int(version)


def _explained(error: sqlite3.DatabaseError, path: str | None) -> TokenbookError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _DAMAGED:
        return _damaged(path, str(error))
    if write_lock.is_busy(error):
        return write_lock.stalled(path)
    return TokenbookError(
        f"cannot use the ledger {path}: {error}. Check the folder's permissions and free space,"
        " or set TOKENBOOK_HOME."
    )


def _damaged(path: str | None, how: str) -> TokenbookError:
    return TokenbookError(
        f"the ledger {path} is damaged ({how}), and was not replaced. Rename it and run this"
        " again, to make a new ledger from the logs that are still on disk. If you have a backup,"
        " add it with `tokenbook merge`. Keep the damaged file: `sqlite3 FILE .recover` may"
        " save the rest."
    )
