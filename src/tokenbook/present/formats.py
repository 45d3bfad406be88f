"""Cells and phrases as plain text. Every medium draws its figures through these functions."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from tokenbook.core import numbers
from tokenbook.present.cells import DOLLARS, ESTIMATE, LOWER_BOUND, UPPER_BOUND, Cell, Text

_MARKS = {LOWER_BOUND: numbers.AT_LEAST, UPPER_BOUND: "≤", ESTIMATE: "~"}


def plain(text: Text, with_bars: bool = True) -> str:
    if isinstance(text, str):
        return text
    if isinstance(text, Cell):
        return cell_text(text) if with_bars or text.unit != "bar" else ""
    return text.template.format(*(plain(part, with_bars) for part in text.parts)).strip()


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
            return f"{100 * value:+z,.{digits}f}%"
        case "bar":
            return numbers.bar(value, digits)
        case "seconds":
            return mark + _duration(int(value))
    return f"{mark}{value:,.{digits}f}"


def _money(cell: Cell, value: float, mark: str, dollar_decimals: int) -> str:
    decimals = dollar_decimals if cell.digits is None else cell.digits
    if cell.currency == DOLLARS:
        return numbers.dollars(value, decimals, mark)
    from tokenbook.present.money import currency_decimals, money_text

    if cell.digits is None:
        decimals += currency_decimals(cell.currency) - currency_decimals(DOLLARS)
    return money_text(value, cell.currency, decimals, mark)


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
