"""Numbers as spreadsheets and people write them in a table."""

import re

from tokenbook.core.numbers import ungrouped

UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")

_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_DECORATION = re.compile(r"^'?\s*(?:usd)?\s*\$?|\$?(?:usd)?$", re.IGNORECASE)
_NARROW = str.maketrans("．，’\u00a0\u2009\u202f", ".,'   ")


def decimal_mark(cells: list[str], delimiter: str) -> str | None:
    """From the numbers that can be read only one way; None if there are none, or they differ."""
    marks = set()
    for cell in cells:
        digits = _digits(cell)
        if not _GROUPED.fullmatch(digits) and (last := re.findall("[.,]", digits)[-1:]):
            marks.update(last)
    return marks.pop() if len(marks) == 1 else "." if delimiter == "," and not marks else None


def _digits(cell: str) -> str:
    """Without a currency, or the thousands separators that cannot be decimal marks."""
    bare = _DECORATION.sub("", cell.translate(_NARROW)).strip()
    whole = re.split("[.,]", bare, maxsplit=1)[0]
    return ungrouped(whole, " '_") + bare[len(whole) :]


def read_number(name: str, cell: str, mark: str | None, is_count: bool) -> float | None:
    """`mark` is the table's decimal mark. Raises ValueError, which names the column."""
    digits = _digits(cell)
    if digits.lower() in UNKNOWN:
        return None
    if grouped := _GROUPED.fullmatch(digits):
        separator = grouped[1]
        is_thousands = separator != mark if is_count else (separator, mark) == (".", ",")
        if is_thousands or digits.count(separator) > 1:
            digits = digits.replace(separator, "")
        elif is_count or (separator == "," and mark != ","):
            raise ValueError(
                f"{name} {cell!r} could be thousands or decimals; write it as 1234 or 1.2340"
            )
    elif "," in digits and "." in digits:
        point = max(digits.rfind(","), digits.rfind("."))
        digits = ungrouped(digits[:point], ",.") + digits[point:]
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = -1
    if not 0 <= number < 1e15 or "_" in digits:
        raise ValueError(
            f"{name} is {cell!r}; write a number that is not negative, or leave it empty"
        )
    return abs(number)
