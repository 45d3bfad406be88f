"""What `makers.toml` says of the makers and resellers of models."""

import os
import re
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

FOLDER = os.path.dirname(__file__)
CLIENTS_MAKER = "anthropic"  # Claude Code knows the prices of this maker's models alone


class _Facts(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class CacheRule(_Facts, frozen=True):
    source: str
    charges_writes: bool  # whether a write costs more than plain input
    lifetimes: tuple[int, ...] = ()  # in seconds, the default first; empty if none is known
    can_choose_lifetime: bool = False
    least_prefix: int | None = None  # the fewest tokens that can be cached, if known


class Maker(_Facts, frozen=True):
    id: str  # also names its price table
    name: str
    families: tuple[str, ...]  # an id that holds one of these is the maker's,
    words: tuple[str, ...] = ()  # as is one that holds one of these,
    starts: tuple[str, ...] = ()  # or whose last part starts with one of these
    prefixes: tuple[str, ...] = ()  # what may stand before its ids, with a slash
    spelling: str = ""  # a verbose pattern for its wrapped ids, with groups `name` and `region`
    family_first_since: int | None = None  # the first version that is written after the family
    cache: CacheRule | None = None
    cache_by_model: dict[str, dict[str, Any]] = {}  # changes to `cache`, by a pattern of names

    def claims(self, model: str) -> bool:
        has_word = any(word in model for word in (*self.families, *self.words))
        return has_word or model.rpartition("/")[2].startswith(self.starts)

    def cache_rule(self, name: str) -> CacheRule | None:
        for pattern, changes in self.cache_by_model.items():
            if self.cache and re.fullmatch(pattern, name):
                return msgspec.convert(asdict(self.cache) | changes, CacheRule)
        return self.cache


class Reseller(_Facts, frozen=True):
    id: str  # also names its price table
    names: tuple[str, ...]  # as agents log it, or as it stands before an id
    makers: tuple[str, ...]  # those whose models have a price in its table


class Catalogue(_Facts, frozen=True):
    gateways: tuple[str, ...]
    public_words: str
    makers: tuple[Maker, ...]
    resellers: tuple[Reseller, ...]

    def resellers_of(self, maker: Maker | None) -> list[Reseller]:
        return [one for one in self.resellers if maker and maker.id in one.makers]


@cache
def catalogue() -> Catalogue:
    with open(os.path.join(FOLDER, "compiled", "makers.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=Catalogue)
