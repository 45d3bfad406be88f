"""`--sort` and `--top`, for a report that is a list. Totals always cover the whole list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from tokenbook.core.errors import BadInput
from tokenbook.core.numbers import counted
from tokenbook.reports.options import Option

_Item = TypeVar("_Item")

# A name for `--sort` -> the value of an item. Numbers run largest first, and all else upwards.
Sorts = Mapping[str, Callable[[_Item], Any]]

COST = "cost"
ASCENDING, DESCENDING = "asc", "desc"

ORDER = Option(
    "order",
    "--order",
    "asc puts the oldest first, or with --sort the smallest. desc is the reverse.",
    choices=(ASCENDING, DESCENDING),
)


def list_options(sorts: Iterable[str]) -> tuple[Option, Option]:
    order = "Order by this: the largest figure, the earliest time or the first name comes first."
    top = "Show only the first N rows. Without --sort, these are the most expensive."
    return (
        Option("sort", "--sort", order, choices=sorts),
        Option("top", "--top", top, "N", "number"),
    )


def arranged(
    items: Sequence[_Item], sorts: Sorts[_Item], sort: str | None, top: int | None
) -> list[_Item]:
    """Items whose value is unknown come last."""
    if not (sort := sort or (COST if top else None)):
        return list(items)
    if sort not in sorts:
        raise BadInput(f"this list has no {sort}. Choose from {', '.join(sorts)}.", "--sort")
    values = [(sorts[sort](item), item) for item in items]
    known = [pair for pair in values if pair[0] is not None]
    is_figure = bool(known) and isinstance(known[0][0], int | float)
    known.sort(key=lambda pair: pair[0], reverse=is_figure)
    return [item for _, item in known + [pair for pair in values if pair[0] is None]][:top]


def in_order(items: Sequence[_Item], value: Callable[[_Item], Any], order: str) -> list[_Item]:
    """Items of equal value keep their order, and those whose value is unknown come last."""
    known = sorted(
        (item for item in items if value(item) is not None), key=value, reverse=order == DESCENDING
    )
    return known + [item for item in items if value(item) is None]


def left_out_notes(count: int, command: str = "") -> list[str]:
    """`command` is the one whose `--top` shows them, where the list is cut without being asked."""
    way = f" For more, give --top N to: tokenbook {command}" if command else ""
    return [f"Not shown, but in the totals: {counted(count, 'more row')}.{way}"] if count else []


class Listed(Struct, Generic[_Item], frozen=True):
    every: Sequence[_Item]  # in the report's own order
    rows: Sequence[_Item]  # those that were asked for, in the order that was asked for
    is_sorted: bool
    top: int | None

    @property
    def left_out(self) -> int:
        return len(self.every) - len(self.rows)

    def first(self, count: int) -> Sequence[_Item]:
        """For a table that has room for `count` rows, unless --top gave another number."""
        return self.rows[: self.top or count]


def listed(
    items: Sequence[_Item], sorts: Sorts[_Item], sort: str | None, top: int | None
) -> Listed[_Item]:
    return Listed(items, arranged(items, sorts, sort, top), bool(sort or top), top)
