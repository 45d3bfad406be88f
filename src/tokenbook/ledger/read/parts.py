"""The parts from which a view reads its responses. `overlap` chooses them."""

import sqlite3
from collections.abc import Iterable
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


class PartsReader:
    """What the queries of a view share."""

    def __init__(self, db: sqlite3.Connection, roots: Iterable[int], parts: list[RootRows]) -> None:
        self._db, self._parts = db, parts
        self._in_roots = f"root IN ({', '.join(map(str, roots))})"

    @cached_property
    def _joined(self) -> list[str]:
        """The parts, joined for reading by thread or key: SQL cannot unite hundreds of them."""
        roots: dict[tuple[str, str], list[str]] = {}
        for part in self._parts:
            roots.setdefault((part.table, part.condition), []).append(str(part.root))
        return [
            f"{table} WHERE +root IN ({', '.join(ids)}){condition}"
            for (table, condition), ids in roots.items()
        ]
