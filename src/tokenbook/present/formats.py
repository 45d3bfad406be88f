"""Cells and phrases as plain text. Every medium draws its figures through these functions."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from tokenbook.core import numbers
from tokenbook.core.text import display_width, printable, shorten
from tokenbook.present.cells import (
    DOLLARS,
    ESTIMATE,
    LOWER_BOUND,
    UNKNOWN,
    UPPER_BOUND,
    Basis,
    Cell,
    Phrase,
    Text,
)

_MARKS = {LOWER_BOUND: numbers.AT_LEAST, UPPER_BOUND: "≤", ESTIMATE: "~"}
BASIS_WORDS: dict[Basis, str] = {
    LOWER_BOUND: "at least",
    UPPER_BOUND: "at most",
    ESTIMATE: "estimate",
    UNKNOWN: "unknown",
}


def sign_of(basis: Basis) -> str:
    """What stands for a basis where there is no room for the figure, as on a chart's bar."""
    return "?" if basis == UNKNOWN else _MARKS.get(basis, "")


def plain(text: Text, with_bars: bool = True) -> str:
    if isinstance(text, str):
        return text
    if isinstance(text, Cell):
        return cell_text(text) if with_bars or text.unit != "bar" else ""
    parts = with_same_decimals(text.parts)
    return text.template.format(*(plain(part, with_bars) for part in parts)).strip()


def wrapped(text: Text, width: int) -> Iterator[str]:
    """Whole words by display width, which `textwrap` does not know."""
    line = ""
    for word in printable(plain(text)).split(" "):
        if line and display_width(f"{line} {word}") > width:
            yield line
            line = ""
        line += (" " if line else "") + shorten(word, width)
    if line:
        yield line


def with_same_decimals(texts: Sequence[Text]) -> Sequence[Text]:
    """For amounts of money that are read together, as in a sentence or a list of facts."""
    amounts = list(_amounts(texts))
    if len(amounts) < 2:
        return texts
    decimals = shared_decimals(amounts)
    return [with_decimals(one, decimals) for one in texts]


def with_decimals(text: Text, dollar_decimals: int) -> Text:
    """An amount that has its own number of decimals keeps it."""
    if isinstance(text, Phrase):
        return replace(text, parts=tuple(with_decimals(one, dollar_decimals) for one in text.parts))
    if isinstance(text, Cell) and text.unit == "usd":
        return replace(text, digits=_decimals(text, dollar_decimals))
    return text


def _amounts(texts: Iterable[Text]) -> Iterator[Cell]:
    for one in texts:
        if isinstance(one, Phrase):
            yield from _amounts(one.parts)
        elif isinstance(one, Cell) and one.unit == "usd":
            yield one


def column_texts(cells: Sequence[Text], is_brief: bool = False) -> list[str]:
    """Amounts of money in one column have the same decimals, so that they line up."""
    decimals = shared_decimals(one for one in cells if isinstance(one, Cell) and one.unit == "usd")
    return [
        cell_text(one, decimals, is_brief) if isinstance(one, Cell) else plain(one) for one in cells
    ]


def cell_text(cell: Cell, money_decimals: int | None = None, is_brief: bool = False) -> str:
    value, mark = cell.value, _MARKS.get(cell.basis, "")
    if value is None:
        return "" if cell.unit == "bar" else cell.label or numbers.UNKNOWN
    if isinstance(value, str):
        return cell.label or value
    if isinstance(value, datetime):
        return value.isoformat(" ")[: cell.digits]
    if cell.unit == "tokens" and not (is_brief or cell.digits) and isinstance(value, int):
        return f"{mark}{value:,}"  # most cells of a long table
    digits = cell.digits or 0
    match cell.unit:
        case "usd":
            return _money(cell, value, mark, money_decimals or shared_decimals([cell]))
        case "tokens" if is_brief:
            return mark + numbers.compact(value)
        case "size":
            return mark + numbers.rounded(round(value))
        case "share":
            return mark + numbers.percent(value, digits)
        case "change":
            return f"{mark}{100 * value:+z,.{digits}f}%"
        case "bar":
            return numbers.bar(value, digits)
        case "seconds":
            return mark + _duration(int(value))
    return f"{mark}{value:,.{digits}f}"


def _money(cell: Cell, value: float, mark: str, dollar_decimals: int) -> str:
    decimals = _decimals(cell, dollar_decimals)
    if cell.currency == DOLLARS:
        return numbers.dollars(value, decimals, mark)
    from tokenbook.present.money import money_text

    return money_text(value, cell.currency, decimals, mark)


def _decimals(cell: Cell, dollar_decimals: int) -> int:
    if cell.digits is not None:
        return cell.digits
    if cell.currency == DOLLARS:
        return dollar_decimals
    from tokenbook.present.money import currency_decimals

    return dollar_decimals + currency_decimals(cell.currency) - currency_decimals(DOLLARS)


def shared_decimals(cells: Iterable[Cell]) -> int:
    amounts = (abs(one.value) for one in cells if isinstance(one.value, float))
    return 4 if 0 < max(amounts, default=0) < 1 else 2


def _duration(seconds: int) -> str:
    if seconds < 600:
        return f"{seconds // 60}m {seconds % 60:02}s" if seconds >= 60 else f"{seconds}s"
    hours, minutes = divmod(seconds // 60, 60)
    if hours >= 24:
        return f"{hours // 24}d {hours % 24}h"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m"
