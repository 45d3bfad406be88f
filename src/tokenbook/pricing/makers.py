"""What `makers.toml` says of the makers and resellers of models."""

import os
import re
from decimal import Decimal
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
    prefixes: tuple[
        str, ...
    ] = ()  # what may stand before its ids, with a slash, or name it as a seller
    spelling: str = ""  # a verbose pattern for its wrapped ids, with groups `name` and `region`
    rewrites: tuple[tuple[str, str], ...] = ()  # patterns and replacements that then give its name
    fast_suffix: str = ""  # the speed or service tier that `-fast` after an id asks for
    region_multipliers: dict[str, Decimal] = {}  # where it is not a model's `regional_multiplier`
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
    local: tuple[str, ...]
    free: dict[str, tuple[str, ...]]
    seller_names: dict[str, str]
    public_words: str
    makers: tuple[Maker, ...]
    resellers: tuple[Reseller, ...]

    def resellers_of(self, maker: Maker | None) -> list[Reseller]:
        return [one for one in self.resellers if maker and maker.id in one.makers]

    def seller_named(self, name: str) -> str:
        """Our id for a provider, which agents and price lists name in several ways."""
        ids = (one.id for one in self.resellers if name in one.names)
        makers = (one.id for one in self.makers if name in one.prefixes)
        return self.seller_names.get(name) or next(ids, None) or next(makers, name)

    def is_local(self, model: str, provider: str) -> bool:
        """Ollama also passes requests on to its cloud, for ids that say so."""
        prefix, slash, _ = model.lower().partition("/")
        is_named = provider.lower() in self.local or bool(slash and prefix in self.local)
        return is_named and not model.lower().endswith((":cloud", "-cloud"))

    def is_free(self, model: str, provider: str) -> bool:
        prefix, _, name = model.lower().rpartition("/")
        listed = self.free.get(prefix or provider.lower(), ())
        return name.endswith(("-free", ":free")) or name in listed


@cache
def catalogue() -> Catalogue:
    with open(os.path.join(FOLDER, "compiled", "makers.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=Catalogue)
