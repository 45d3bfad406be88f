"""The prompts in a database, which holds those of every session."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from tokenbook.sources.drivers.database import Guest, look_up
from tokenbook.sources.reader import database_status, file_stamp
from tokenbook.sources.source import Opening

_Select = Callable[[Guest], Iterable[Opening]]
_KEPT_CHARACTERS = 1000  # more than a report shows


def stored_openings(path: str, tables: tuple[str, ...], select: _Select) -> list[Opening]:
    return _read(path, file_stamp(database_status(path)), tables, select)


@lru_cache(maxsize=1)  # a report asks once for each of its sessions
def _read(path: str, _stamp: str, tables: tuple[str, ...], select: _Select) -> list[Opening]:
    def starts(db: Guest) -> list[Opening]:
        return [one._replace(text=one.text[:_KEPT_CHARACTERS]) for one in select(db)]

    return look_up(path, tables, starts)
