"""The parts from which a view reads its responses. `overlap` chooses them."""

import sqlite3
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple


class RootRows(NamedTuple):
    """Some of one root's responses. A view's parts hold every response once."""

    table: str
    root: int
    condition: str = ""

    @property
    def where(self) -> str:
        return f"root = {self.root}{self.condition}"

    def __str__(self) -> str:
        return f"{self.table} WHERE {self.where}"


def among_roots(roots: Collection[int], column: str = "root") -> str:
    """A condition for a query that is run for each session, and finds its rows by another index.

    With IN, SQLite would index the list anew for each query, and a team has a root for each person.
    It would also take a root to be selective, and read a whole index by root and time.
    """
    marks = bytearray(max(roots, default=0))
    for root in roots:
        marks[root - 1] = 1
    return f"substr(x'{marks.hex()}', {column}, 1) = x'01'"


class PartsReader:
    """What the queries of a view share."""

    def __init__(
        self, db: sqlite3.Connection, roots: Collection[int], parts: list[RootRows]
    ) -> None:
        self._db, self._roots, self._parts = db, roots, parts
        self._among_roots = among_roots(roots)
        self._in_roots = f"root IN ({', '.join(map(str, roots))})"

    @cached_property
    def _joined(self) -> list[str]:
        """The parts, joined for reading by thread or key: SQL cannot unite hundreds of them."""
        roots: dict[tuple[str, str], list[int]] = {}
        for part in self._parts:
            roots.setdefault((part.table, part.condition), []).append(part.root)
        return [
            f"{table} WHERE {among_roots(ids)}{condition}"
            for (table, condition), ids in roots.items()
        ]
