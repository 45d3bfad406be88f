"""Values as reports give them: with a unit, a basis and perhaps a link, until they are drawn."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

Basis = Literal["exact", "lower bound", "upper bound", "estimate", "unknown"]
EXACT: Final = "exact"
LOWER_BOUND: Final = "lower bound"
UPPER_BOUND: Final = "upper bound"
ESTIMATE: Final = "estimate"
UNKNOWN: Final = "unknown"
DOLLARS: Final = "USD"

Unit = Literal[
    "name", "time", "count", "tokens", "size", "usd", "share", "change", "bar", "seconds", "number"
]


class Link(Struct, frozen=True):
    """What a cell stands for, as a grouping key and one of its values."""

    key: str
    value: str  # empty for the responses that have none
    within: "tuple[Link, ...]" = ()  # the other keys of its row


class Cell(Struct, frozen=True):
    value: float | str | datetime | None
    unit: Unit
    basis: Basis = EXACT
    digits: int | None = None  # decimals; a bar's width; how much of a time to show
    label: str = ""  # a name's short form, or the word for a value that is unknown
    link: Link | None = None
    currency: str = DOLLARS  # of an amount of money
    sorts_as: float | None = None  # for amounts in several currencies: in one that they share


class Phrase(Struct, frozen=True):
    """A sentence whose figures are still cells. Users' text goes in `parts`, never `template`."""

    template: str
    parts: "tuple[Text, ...]"


Text = str | Cell | Phrase


def say(template: str, *parts: Text) -> Phrase:
    """Each `{}` of the template stands for the next part."""
    return Phrase(template, parts)


def joined(parts: list[Text], separator: str = " ") -> Phrase:
    """The parts that are not empty, one after another."""
    filled = tuple(filter(None, parts))
    return Phrase(separator.join(["{}"] * len(filled)), filled)


def at_least(is_lower_bound: object) -> Basis:
    return LOWER_BOUND if is_lower_bound else EXACT


def estimated(is_estimate: object) -> Basis:
    return ESTIMATE if is_estimate else EXACT


def _cell(
    value: float | datetime | None,
    unit: Unit,
    basis: Basis = EXACT,
    digits: int | None = None,
    unknown: str = "",
) -> Cell:
    if value is None:
        return Cell(None, unit, UNKNOWN, digits, unknown)
    return Cell(value, unit, basis, digits)


def name(value: str, label: str = "", key: str = "") -> Cell:
    """With `key`, it links to what has this value of that grouping key."""
    return Cell(
        value, "name", label=label, link=Link(key, value) if key and (value or label) else None
    )


def time(value: datetime | None, with_seconds: bool = False) -> Cell:
    return _cell(value, "time", digits=19 if with_seconds else 16)


def count(value: float | None, basis: Basis = EXACT) -> Cell:
    return _cell(value, "count", basis)


def tokens(value: float | None, basis: Basis = EXACT) -> Cell:
    """A count that a narrow table may abbreviate."""
    return _cell(value, "tokens", basis)


def size(value: float | None, basis: Basis = EXACT) -> Cell:
    """A round number of tokens, such as a context window: 200k."""
    return _cell(value, "size", basis)


def usd(
    value: float | Decimal | None,
    basis: Basis = EXACT,
    decimals: int | None = None,
    unknown: str = "",
) -> Cell:
    """Without `decimals`, the presenter chooses them, the same for a whole column."""
    return _cell(None if value is None else float(value), "usd", basis, decimals, unknown)


def money(
    value: float | Decimal | None,
    currency: str,
    basis: Basis = EXACT,
    decimals: int | None = None,
    unknown: str = "",
) -> Cell:
    return replace(usd(value, basis, decimals, unknown), currency=currency)


def share(value: float | None, decimals: int = 0, basis: Basis = EXACT, unknown: str = "") -> Cell:
    return _cell(value, "share", basis, decimals, unknown)


def change(value: float | None, decimals: int = 0, basis: Basis = EXACT) -> Cell:
    """A relative change, with its sign."""
    return _cell(value, "change", basis, decimals)


def bar(value: float | None, width: int = 10) -> Cell:
    """A share as a picture, which is left out wherever it would not help."""
    return _cell(value, "bar", digits=width)


def seconds(value: float | None, basis: Basis = EXACT) -> Cell:
    return _cell(value, "seconds", basis)


def number(value: float | None, decimals: int, basis: Basis = EXACT) -> Cell:
    return _cell(value, "number", basis, decimals)


def ratio_basis(*figures: Cell) -> Basis:
    """Of a share or a change. One between bounds may be too high or too low."""
    return estimated(any(one.basis != EXACT for one in figures))


def share_of(part: Cell, whole: Cell, decimals: int = 0) -> Cell:
    if not (isinstance(part.value, int | float) and isinstance(whole.value, int | float)):
        return share(None)
    value = part.value / whole.value if whole.value else None
    return share(value, decimals, ratio_basis(part, whole))


def sum_of(parts: Sequence[Cell]) -> Cell:
    """Of one or more amounts in one unit. A part that is unknown makes it a lower bound."""
    known = [one.value for one in parts if isinstance(one.value, int | float)]
    if not known:
        return parts[0]
    doubts = {LOWER_BOUND if one.basis == UNKNOWN else one.basis for one in parts} - {EXACT}
    basis = ESTIMATE if len(doubts) > 1 else next(iter(doubts), EXACT)
    return replace(parts[0], value=sum(known), basis=basis, label="")
