"""The price tables that come with tokenbook. Each is read when an id first needs it.

`compiled` holds the tables of `written` as JSON, which is much quicker to read than TOML.
`imported` holds those that a script takes from other projects' data.
"""

import os
import zlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache

import msgspec
from msgspec import Struct

from tokenbook.pricing.makers import FOLDER
from tokenbook.pricing.rates import Price, WebSearch

CHANGES_FILE = "changes.json"


class PriceFile(Struct, frozen=True, omit_defaults=True):
    """Within each list, the first entry that applies at a time wins."""

    models: dict[str, list[Price]] = {}
    web_search: list[WebSearch] = []
    gaps: dict[str, str] = {}  # why some or all of a model's requests have no price
    windows: dict[str, int] = {}  # the largest prompt that a model takes, where no price has it

    def changes(self) -> set[datetime]:
        prices = (price for prices in self.models.values() for price in prices)
        return changes_of(prices, self.web_search)


def changes_of(prices: Iterable[Price], fees: Iterable[WebSearch]) -> set[datetime]:
    """The times at which any part of these starts or ends, other than by the hour."""
    parts = [
        part
        for price in prices
        for part in (price, price.long_prompt, price.fast, *price.service_tiers.values())
    ]
    return {at for part in (*parts, *fees) if part for at in (part.since, part.before) if at}


def shipped_changes() -> set[datetime]:
    """Those of every table. Each report needs them, so they are listed in a file of their own."""
    with open(os.path.join(FOLDER, "compiled", CHANGES_FILE), "rb") as file:
        return msgspec.json.decode(file.read(), type=set[datetime])


def listing(sellers: Iterable[str], names: Sequence[str]) -> tuple[list[Price], str | None] | None:
    """From the first of these sellers that lists one of the names: its prices, and any gap."""
    for seller in filter(None, sellers):
        for name in names:
            for read in (written, imported):
                file = read(seller)
                if name in file.models or name in file.gaps:
                    return file.models.get(name, []), file.gaps.get(name)
    return None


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
