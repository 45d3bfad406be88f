"""The formats that programs read: JSON, CSV and shell assignments."""

import csv
import io
import json
import shlex
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from tokenbook.core.text import printable

Record = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@")


def json_text(document: Record) -> str:
    """ASCII only, so that no name can reach a terminal as a control sequence."""
    return json.dumps(document, indent=2, default=_plain) + "\n"


def csv_text(columns: Sequence[str], rows: Sequence[Record]) -> str:
    """An unknown value is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return out.getvalue()


def env_text(values: Mapping[str, object]) -> str:
    """`KEY=value` lines that are safe to `eval`. An unknown value is empty."""
    return "".join(
        f"{key}={'' if value is None else shlex.quote(printable(str(value)))}\n"
        for key, value in values.items()
    )


def _plain(value: object) -> str | float:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(f"{type(value).__name__} has no plain form")


def _cell(value: object) -> object:
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
    return _plain(value) if isinstance(value, date | Decimal) else value
