"""What `replaced_dump` does, for Parquet. Importing this needs the `parquet` extra."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow
import pyarrow.parquet

from tokenbook.actions.parquet_rows import Item
from tokenbook.actions.replaced_dump import PLAIN, REDACTED, TEAM, Comparison, Held
from tokenbook.model.shared_ids import is_stand_in


class ReplacedParquet:
    def __init__(self, path: str) -> None:
        self._path = path
        self._held: list[Held] = []
        self._style = REDACTED
        for row in self._rows():
            self._held.append(_held(row))
            if row.project and not is_stand_in("project", row.project):
                self._style = PLAIN
            elif self._style != PLAIN and not is_stand_in("machine", row.machine):
                self._style = TEAM
        self.sessions = {one.session for one in self._held}

    @staticmethod
    def is_at(path: str) -> bool:
        try:
            return b"tokenbook_schema" in (pyarrow.parquet.read_schema(path).metadata or {})
        except (OSError, pyarrow.ArrowException):
            return False

    def after(self, new: Iterable[Item], comparison: Comparison) -> Iterator[Item]:
        """The new rows, and then those that are carried over."""
        for row in new:
            comparison.note(_held(row))
            yield row
        if keys := comparison.to_carry(self._held, self._style):
            yield from (row for row in self._rows() if row.response_id in keys)

    def _rows(self) -> Iterator[Item]:
        """A column that an earlier release did not write is null, or else empty."""
        absent: dict[str, Any] = {
            name: hint() if isinstance(hint, type) else None
            for name, hint in Item.__annotations__.items()
        }
        with pyarrow.parquet.ParquetFile(self._path) as file:
            for batch in file.iter_batches(columns=list(absent)):
                columns = {
                    name: (
                        one.cast("int64") if pyarrow.types.is_timestamp(one.type) else one
                    ).to_pylist()
                    for name, one in zip(batch.schema.names, batch.columns, strict=True)
                }
                filled = (columns.get(name, [one] * len(batch)) for name, one in absent.items())
                yield from map(Item._make, zip(*filled, strict=True))


def _held(row: Item) -> Held:
    counts = (row.input_tokens, row.output_tokens, row.cache_write_tokens, row.cache_read_tokens)
    return Held(row.response_id, row.session, row.time, counts)
