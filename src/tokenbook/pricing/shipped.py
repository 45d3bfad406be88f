"""The price tables that come with tokenbook. Each is read when an id first needs it.

`compiled` holds the tables of `written` as JSON, which is much quicker to read than TOML.
`imported` holds those that a script takes from other projects' data.
"""

import os
import zlib
from functools import cache

import msgspec
from msgspec import Struct

from tokenbook.pricing.makers import FOLDER
from tokenbook.pricing.rates import Price, WebSearch


class PriceFile(Struct, frozen=True, omit_defaults=True):
    """Within each list, the first entry that applies on a day wins."""

    models: dict[str, list[Price]] = {}
    web_search: list[WebSearch] = []
    gaps: dict[str, str] = {}  # why some or all of a model's requests have no price


def written(provider: str) -> PriceFile:
    return _read("compiled", provider)


def imported(provider: str) -> PriceFile:
    return _read("imported", provider)


@cache
def _read(folder: str, provider: str) -> PriceFile:
    if f"{provider}.json" not in os.listdir(os.path.join(FOLDER, folder)):
        return PriceFile()
    with open(os.path.join(FOLDER, folder, f"{provider}.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=PriceFile)


@cache
def checksum() -> int:
    """Of the tables, and of the code that applies them."""
    total = 0
    for folder in (FOLDER, os.path.join(FOLDER, "compiled"), os.path.join(FOLDER, "imported")):
        for name in sorted(os.listdir(folder)):
            if name.endswith((".py", ".json")):
                with open(os.path.join(folder, name), "rb") as file:
                    total = zlib.crc32(file.read(), total)
    return total
