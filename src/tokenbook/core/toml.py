"""Reads the TOML files that people type."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from typing import Any

from tokenbook.core.nesting import TOO_DEEP, check_depth

MAX_FILE_BYTES = 2**20
# The parser's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = r"""(?m)(?:^|[\[{,])[ \t]*+(?:[\w"'-]++[ \t]*+\.[ \t]*+){200}"""

# What a line that is not TOML may hold, and the advice for it.
_HINTS = (
    ("\0", "save the file as UTF-8"),
    ("```", "remove the ``` lines"),
    ("[\u00a0\u202f\u3000]", "replace the no-break or wide spaces in that line with plain ones"),
    ("[“”‘’]", 'use straight quotes, as in "text"'),
    (r"\\", "write a path with /, or within single quotes"),
    ("", "write UTF-8 TOML, with numbers like 3.75 and dates like 2026-12-25"),
)


def read_toml(path: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    """Raises ValueError, with the cause."""
    # A stray byte in a comment harms nothing; in a key or a number it fails as bad TOML.
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    if re.search(_ENDLESS_KEY, text):
        raise ValueError(TOO_DEEP)
    try:
        document = tomllib.loads(text, parse_float=parse_float)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{error}; {_hint(text, str(error))}") from error
    except RecursionError as error:
        raise ValueError(TOO_DEEP) from error
    except ArithmeticError as error:
        raise ValueError("a number has too large an exponent") from error
    check_depth(document)
    return document


def _hint(text: str, error: str) -> str:
    place = re.search(r"at line (\d+), column \d+\)$", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    return next(hint for sign, hint in _HINTS if re.search(sign, line))


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise ValueError(f"two keys differ only in letter case, among: {', '.join(table)}")
    return lowered


def check_keys(table: Iterable[str], known: Collection[str], where: str = "") -> None:
    """Raises ValueError, with the key that was probably meant. `where` is the table's name."""
    if (key := next((one for one in table if one not in known), None)) is not None:
        from difflib import get_close_matches

        close = get_close_matches(key, list(known), 1)
        fix = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
        raise ValueError(f"{where}.{key} is not a setting. {fix}".lstrip("."))
