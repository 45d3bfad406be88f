"""Reads the TOML files that people type."""

import os
import tomllib
from collections.abc import Callable
from typing import Any

MAX_FILE_BYTES = 2**20


def read_toml(path: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    """Raises ValueError, with the cause."""
    if os.path.getsize(path) > MAX_FILE_BYTES:
        raise ValueError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    # A stray byte in a comment harms nothing; in a key or a number it fails as bad TOML.
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        try:
            return tomllib.loads(file.read(), parse_float=parse_float)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = "write UTF-8 TOML, with numbers like 3.75 and dates like 2026-12-25"
            raise ValueError(f"{error}; {hint}") from error


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise ValueError(f"two keys differ only in letter case, among: {', '.join(table)}")
    return lowered
