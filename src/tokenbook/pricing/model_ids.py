"""The spellings of one model's id. Only known wrappings come off: nothing is matched loosely."""

import re
from functools import lru_cache
from typing import NamedTuple

from tokenbook.pricing.makers import Maker, catalogue

ANY_PATH = "*/"  # a team dump has this in the place of all before the last name of a private id
_MAX_PREFIXES = 3
_VERSION = r"(?P<major>\d)(?:[.-](?P<minor>\d))?"


class ModelId(NamedTuple):
    bare: str  # in lower case, without the prefixes that end in a slash
    name: str  # that without any wrapping, as its maker writes it
    maker: Maker | None = None
    reseller: str = ""  # one that a prefix names, and that has prices of its own
    is_regional: bool = False


@lru_cache(4096)
def parse_id(model: str) -> ModelId:
    model = model.lower()
    maker = next((one for one in catalogue().makers if one.claims(model)), None)
    if maker is None:
        return ModelId(model, model)
    bare, reseller = _without_prefixes(model, maker)
    spelling = re.fullmatch(maker.spelling, bare, re.VERBOSE) if maker.spelling else None
    if spelling is None:
        return ModelId(bare, bare, maker, reseller)
    name = _as_its_maker_writes(spelling["name"], maker)
    return ModelId(bare, name, maker, reseller, bool(spelling.groupdict().get("region")))


def base_name(model: str) -> str:
    """`us.anthropic.claude-opus-4-1-20250805-v1:0` is `claude-opus-4-1`.

    A reseller with prices of its own stays, as in `openrouter/glm-5`.
    """
    parsed = parse_id(model)
    return f"{parsed.reseller}/{parsed.name}" if parsed.reseller else parsed.name


def is_regional(model: str) -> bool:
    """Whether the id names one of Bedrock's regional endpoints, which cost more."""
    return parse_id(model).is_regional


def _without_prefixes(model: str, maker: Maker) -> tuple[str, str]:
    """The rest of the id, and the first reseller among its prefixes."""
    resellers = {name: one.id for one in catalogue().resellers_of(maker) for name in one.names}
    known = (*catalogue().gateways, *maker.prefixes, *resellers)
    reseller = ""
    for _ in range(_MAX_PREFIXES):
        if prefix := next((one for one in known if model.startswith(f"{one}/")), None):
            model, reseller = model[len(prefix) + 1 :], reseller or resellers.get(prefix, "")
    return model, reseller


def _as_its_maker_writes(name: str, maker: Maker) -> str:
    """`claude-4.6-opus` and `claude-opus-4.6` are `claude-opus-4-6`."""
    if maker.family_first_since is None:
        return name
    brand, _, rest = name.partition("-")
    for family in maker.families:
        numbers = (
            rest.removeprefix(f"{family}-")
            if rest[:1].isalpha()
            else rest.removesuffix(f"-{family}")
        )
        if numbers != rest and (parts := re.fullmatch(_VERSION, numbers)):
            version = "-".join(filter(None, parts.groups()))
            is_family_first = int(parts["major"]) >= maker.family_first_since
            return "-".join(
                (brand, family, version) if is_family_first else (brand, version, family)
            )
    return name
