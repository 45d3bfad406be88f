"""Reads one value of `config.toml`. A mistake names its key, and says what to write instead."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from tokenbook.core.toml import check_keys, lower_keys
from tokenbook.engine.config.records import USD

_NUMBER = r"\d{1,12}(?:[.,]\d{1,12})?"
_LARGEST = 10**12


class Mistake(ValueError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}")


def shown(value: object) -> str:
    return f'"{value}"'[:80] if isinstance(value, str) else str(value)[:80]


def named_table(key: str, value: object) -> dict[str, Any]:
    """A table whose keys are the user's own names."""
    if not isinstance(value, dict):
        raise Mistake(key, f"must be a table. Write [{key}] on a line, and its keys below that.")
    try:
        lower_keys(value)
    except ValueError as error:
        raise Mistake(key or "the file", f"has a name twice: {error}. Keep one.") from error
    return value


def table(key: str, value: object, known: Collection[str]) -> dict[str, Any]:
    """A table of these keys, in lower case."""
    found = {name.lower().replace("-", "_"): one for name, one in named_table(key, value).items()}
    check_keys(found, known, key)
    return found


def text(key: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Mistake(key, f'is {shown(value)}. Write a text in quotes, as in "name".')
    if re.search("[\x00-\x1f]", value):  # "C:\temp" has a tab in it
        raise Mistake(key, "has a backslash in double quotes. Write / or use single quotes.")
    return value.strip()


def texts(key: str, value: object) -> tuple[str, ...]:
    """A list, or a single text that stands for a list of one."""
    return tuple(text(key, one) for one in (value if isinstance(value, list) else [value]))


def positive(key: str, value: object, example: str) -> Decimal:
    if isinstance(value, str) and re.fullmatch(_NUMBER, typed := value.strip().lstrip("$")):
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
            raise Mistake(
                key,
                f"is {shown(value)}, where the comma could mean two things. "
                f"Write a number such as {example}.",
            )
        value = Decimal(typed.replace(",", "."))
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        number = Decimal(value)
        if number.is_finite() and 1 / Decimal(_LARGEST) <= number <= _LARGEST:
            return number
    raise Mistake(key, f"is {shown(value)}. Write a number above 0, such as {example}.")


def percentage(key: str, value: object, most: int) -> Decimal:
    """As a share: 0.2 for "20%"."""
    typed = str(value).strip()
    if re.fullmatch(_NUMBER, typed):
        number = Decimal(typed.replace(",", "."))
        if not number:
            return number
        meant = f"{(number * 100 if number < 1 else number).normalize():f}"
        raise Mistake(key, f'is {typed}, which is ambiguous. Write a percentage, as in "{meant}%".')
    if found := re.fullmatch(rf"\+?({_NUMBER})\s*%", typed):
        number = Decimal(found[1].replace(",", "."))
        if number <= most:
            return number / 100
    raise Mistake(key, f'is {shown(value)}. Write a percentage from "0%" to "{most}%".')


def currency(key: str, value: object) -> str:
    code = str(value).strip().upper()
    if code != USD:
        from babel.numbers import is_currency

        if not is_currency(code):
            raise Mistake(
                key, f'has {shown(value)}, which is not a currency. Write a code such as "EUR".'
            )
    return code


def choice(key: str, value: object, words: Collection[str]) -> str:
    """One of the words, or a start that fits only one."""
    typed = str(value).strip().lower()
    if len(fitting := [word for word in words if word.startswith(typed)]) == 1:
        return fitting[0]
    raise Mistake(key, f"is {shown(value)}. Write one of: {', '.join(words)}.")
