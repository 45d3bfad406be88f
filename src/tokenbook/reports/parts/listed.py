"""A list under --sort and --top, for a report whose findings and totals need all of it."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from tokenbook.reports.listing import Sorts, arranged

Item = TypeVar("Item")


class Listed(Struct, Generic[Item], frozen=True):
    every: Sequence[Item]  # in the report's own order
    rows: Sequence[Item]  # those that were asked for, in the order that was asked for
    is_sorted: bool
    top: int | None

    @property
    def left_out(self) -> int:
        return len(self.every) - len(self.rows)

    def first(self, count: int) -> Sequence[Item]:
        """For a table that has room for `count` rows, unless --top gave another number."""
        return self.rows[: self.top or count]


def listed(
    items: Sequence[Item], sorts: Sorts[Item], sort: str | None, top: int | None
) -> Listed[Item]:
    return Listed(items, arranged(items, sorts, sort, top), bool(sort or top), top)
