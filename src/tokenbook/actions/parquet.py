"""Priced responses as a Parquet file. Importing this needs the `parquet` extra."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, get_args

import pyarrow
import pyarrow.parquet

from tokenbook.actions.parquet_rows import Item
from tokenbook.reports.parts.measures import COST_BASIS

_SCHEMA_VERSION = 1
ROWS_PER_GROUP = 32_768
_TYPES = {
    str: pyarrow.string(),
    int: pyarrow.int64(),
    float: pyarrow.float64(),
    bool: pyarrow.bool_(),
}


def _field(name: str, hint: type) -> pyarrow.Field:
    kind, *absent = get_args(hint) or [hint]
    is_time = name in ("time", "written_at")
    return pyarrow.field(
        name, pyarrow.timestamp("ms", "UTC") if is_time else _TYPES[kind], nullable=bool(absent)
    )


SCHEMA = pyarrow.schema(
    [_field(name, hint) for name, hint in Item.__annotations__.items()],
    {"tokenbook_schema": str(_SCHEMA_VERSION), "cost_basis": COST_BASIS},
)


def write_parquet(file: BinaryIO, items: Iterator[Item]) -> None:
    with pyarrow.parquet.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        while rows := list(islice(items, ROWS_PER_GROUP)):
            columns = [list(column) for column in zip(*rows, strict=True)]
            writer.write_batch(pyarrow.record_batch(columns, schema=SCHEMA))
