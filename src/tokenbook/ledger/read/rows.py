"""A response as a row of `responses`, and back."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from itertools import groupby, islice
from typing import Any, TypeVar

from msgspec.structs import astuple

from tokenbook.ledger.db.database import inserted_id
from tokenbook.model.records import (
    Claim,
    Labels,
    Place,
    Record,
    Response,
    ResponseUsage,
    Setting,
    Tariff,
    Thread,
)

_EVIDENCE = ("claim_rank", "claim_file_start", "place_rank", "place_file_start", "place_parser")
_THREAD_COLUMNS = ("session", *Thread.__struct_fields__, *_EVIDENCE)
_SHARED_COLUMNS = ("root", "tariff", "thread", "labels", "parser", "origin")
_PARTS = (ResponseUsage, Tariff, Thread, Labels)
_OWN_COLUMNS = len(ResponseUsage.__struct_fields__)
_CACHED_IDS = 4096
_ROWS_PER_INSERT = 32  # a quarter faster than `executemany`, which starts afresh for each row
_Record = TypeVar("_Record", bound=Record)

_SELECT = f"""
    SELECT {", ".join(name for part in _PARTS for name in part.__struct_fields__)},
           session, {", ".join(_EVIDENCE)}, parser, origin, thread
    FROM {{}}
    CROSS JOIN tariffs ON tariffs.id = tariff
    CROSS JOIN threads ON threads.id = thread
    CROSS JOIN labels ON labels.id = labels
"""


def select_responses(db: sqlite3.Connection, where: str, *values: Any) -> Iterator[Response]:
    return (response for _, response in select_threaded(db, "responses", where, *values))


def select_threaded(
    db: sqlite3.Connection, table: str, where: str, *values: Any
) -> Iterator[tuple[int, Response]]:
    """Each with the id of its thread."""
    last = None
    for row in db.execute(f"{_SELECT.format(table)} WHERE {where}", values):
        if (shared := row[_OWN_COLUMNS:-1]) != last:  # neighbours mostly have one setting
            last, setting = shared, _setting(iter(shared))
        yield row[-1], Response(setting, ResponseUsage(*row[:_OWN_COLUMNS]))


def _setting(columns: Iterator[Any]) -> Setting:
    tariff, thread, labels = _take(Tariff, columns), _take(Thread, columns), _take(Labels, columns)
    session, claim_rank, claim_start, rank, start, place_parser, parser, origin = columns
    claim, place = Claim(claim_rank, claim_start, session), Place(rank, start, place_parser, thread)
    return Setting(tariff, claim, place, labels, parser, origin)


def _take(record: type[_Record], columns: Iterator[Any]) -> _Record:
    return record(*islice(columns, len(record.__struct_fields__)))


class _SharedValues(dict[tuple[Any, ...], int]):
    """The ids in a table of shared values. Looking one up adds it if it is new."""

    def __init__(self, db: sqlite3.Connection, table: str, columns: tuple[str, ...]) -> None:
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        self._db = db
        self._find = f"SELECT id FROM {table} WHERE ({names}) = ({marks})"
        self._add = f"INSERT INTO {table} ({names}) VALUES ({marks})"

    def __missing__(self, values: tuple[Any, ...]) -> int:
        if len(self) >= _CACHED_IDS:
            self.clear()
        row = self._db.execute(self._find, values).fetchone()
        self[values] = int(row[0]) if row else inserted_id(self._db.execute(self._add, values))
        return self[values]


@cache
def _insert(on_conflict: str, table: str, rows: int) -> str:
    """It takes the shared columns once, then each row's own."""
    columns = ", ".join((*_SHARED_COLUMNS, *ResponseUsage.__struct_fields__))
    shared = [f"?{number}" for number, _ in enumerate(_SHARED_COLUMNS, 1)]
    row = ", ".join([*shared, *"?" * len(ResponseUsage.__struct_fields__)])
    return (
        f"INSERT OR {on_conflict} INTO {table} ({columns}) VALUES {', '.join([f'({row})'] * rows)}"
    )


class ResponseWriter:
    """Writes one root's responses into `table`, which has the columns of `responses`."""

    def __init__(self, db: sqlite3.Connection, root: int, table: str = "responses") -> None:
        self._db = db
        self._root = root
        self._table = table
        self._tariffs = _SharedValues(db, "tariffs", Tariff.__struct_fields__)
        self._labels = _SharedValues(db, "labels", Labels.__struct_fields__)
        self._threads = _SharedValues(db, "threads", _THREAD_COLUMNS)

    def add_new(self, setting: Setting, usages: list[ResponseUsage]) -> int:
        """Add those whose key is not there yet. Returns how many."""
        return self._write("IGNORE", setting, usages)

    def put(self, *responses: Response) -> None:
        for setting, run in groupby(responses, key=lambda response: response.setting):
            self._write("REPLACE", setting, [response.usage for response in run])

    def _write(self, on_conflict: str, setting: Setting, usages: list[ResponseUsage]) -> int:
        shared, written = self._shared(setting), 0
        for start in range(0, len(usages), _ROWS_PER_INSERT):
            some = usages[start : start + _ROWS_PER_INSERT]
            values: list[Any] = list(shared)
            for usage in some:
                values += astuple(usage)
            insert = _insert(on_conflict, self._table, len(some))
            written += self._db.execute(insert, values).rowcount
        return written

    def _shared(self, setting: Setting) -> tuple[int, ...]:
        claim, place = setting.claim, setting.place
        evidence = (claim.rank, claim.file_start, place.rank, place.file_start, place.parser)
        return (
            self._root,
            self._tariffs[astuple(setting.tariff)],
            self._threads[(claim.session, *astuple(place.thread), *evidence)],
            self._labels[astuple(setting.labels)],
            setting.parser,
            setting.origin,
        )
