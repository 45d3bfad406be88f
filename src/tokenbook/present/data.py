"""The formats that programs read: JSON, CSV and shell assignments."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any, NamedTuple, Self

from tokenbook.core.text import printable
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Cell, Phrase, joined
from tokenbook.present.formats import plain

Record = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@")


class Occasional(str):
    """A key that records have only under some settings. In a sheet it follows all others."""


class Fields:
    """The public keys of one kind of record. Programs rely on them: add, but never rename.

    A plain name is read from the attribute of that name. A keyword gives an attribute path, or a
    function of the item.
    """

    def __init__(self, *names: str, **others: str | Callable[[Any], object]) -> None:
        self._readers = {
            key: attrgetter(how) if isinstance(how, str) else how
            for key, how in ({name: name for name in names} | others).items()
        }
        self.keys = tuple(self._readers)
        self._occasional: list[Callable[[Any], Record]] = []

    def of(self, item: object) -> Record:
        record = {key: read(item) for key, read in self._readers.items()}
        for read_more in self._occasional:
            record |= {Occasional(key): value for key, value in read_more(item).items()}
        return record

    def with_occasional(self, *readers: Callable[[Any], Record]) -> Self:
        """With whatever keys these functions give for an item."""
        self._occasional += readers
        return self

    def each(self, items: Iterable[object]) -> list[Record]:
        return list(map(self.of, items))

    def within(self, attribute: str) -> "Fields":
        """The same keys, read from an attribute of the item."""
        part = attrgetter(attribute)

        def reader(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
            return lambda item: read(part(item))

        fields = Fields(**{key: reader(read) for key, read in self._readers.items()})
        return fields.with_occasional(*map(reader, self._occasional))

    def __add__(self, other: "Fields") -> "Fields":
        fields = Fields(**(self._readers | other._readers))
        return fields.with_occasional(*self._occasional, *other._occasional)


class Sheet(NamedTuple):
    """A report as CSV. Its rows may have more keys than its columns."""

    columns: Sequence[str]
    rows: Iterable[Record]


def json_text(document: Record) -> str:
    """ASCII only, so that no name can reach a terminal as a control sequence."""
    import json

    from msgspec import DecodeError
    from msgspec.json import format as indented

    # With `indent`, the standard library leaves its C encoder for one that is four times slower.
    try:
        return indented(json.dumps(document, default=_simple), indent=2) + "\n"
    except DecodeError:  # a file name that is not Unicode
        return json.dumps(document, indent=2, default=_simple) + "\n"


def csv_text(sheet: Sheet) -> str:
    """An unknown value is an empty cell."""
    import csv

    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    rows = list(sheet.rows)
    more = dict.fromkeys(key for row in rows for key in row if isinstance(key, Occasional))
    writer.writerow([*sheet.columns, *more])
    for row in rows:
        values = [*(row[column] for column in sheet.columns), *map(row.get, more)]
        writer.writerow(map(_csv_cell, values))
    return out.getvalue()


def env_text(values: Mapping[str, object]) -> str:
    """`KEY=value` lines that are safe to `eval`. An unknown value is empty."""
    import shlex

    return "".join(
        f"{key}={'' if value is None else shlex.quote(printable(str(value)))}\n"
        for key, value in values.items()
    )


def _simple(value: object) -> object:
    match value:
        case datetime():
            return value.isoformat(timespec="seconds")
        case date():
            return value.isoformat()
        case Decimal():
            return float(value)
        case Cell():
            return value.value
        case Phrase():
            return plain(value, with_bars=False)
        case Finding():
            return plain(joined([value.statement, value.detail]), with_bars=False)
    raise TypeError(f"{type(value).__name__} is not a declared part of a report's data")


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
    return value if isinstance(value, int | float | None) else _csv_cell(_simple(value))
