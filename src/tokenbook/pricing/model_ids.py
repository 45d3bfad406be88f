"""The spellings of one model's id. Only known wrappings come off: nothing is matched loosely."""

import re
from functools import lru_cache
from typing import NamedTuple

from tokenbook.pricing.makers import Maker, catalogue
from tokenbook.pricing.shipped import listing

ANY_PATH = "*/"  # a team dump has this in the place of all before the last name of a private id
_MAX_PREFIXES = 3
_VERSION = r"(?P<major>\d)(?:[.-](?P<minor>\d))?"
_LARGE_WINDOW = "[1m]"  # Claude Code's mark, on any maker's id
_FAST = "-fast"


class ModelId(NamedTuple):
    bare: str  # in lower case, without the prefixes that end in a slash
    name: str  # that without any wrapping, as its maker writes it
    maker: Maker | None = None
    reseller: str = ""  # one that a prefix names, and that has prices of its own
    region: str = ""
    speed: str = ""  # the fast mode or service tier that its suffix asks for


@lru_cache(4096)
def parse_id(model: str) -> ModelId:
    model = model.lower()
    maker = next((one for one in catalogue().makers if one.claims(model)), None)
    bare, reseller = _without_prefixes(model.removesuffix(_LARGE_WINDOW), maker)
    if maker is None:
        return ModelId(bare, bare)
    name, speed, region = bare, "", ""
    if maker.fast_suffix and name.endswith(_FAST):
        name, speed = name.removesuffix(_FAST), maker.fast_suffix
    if maker.spelling and (spelling := re.fullmatch(maker.spelling, name, re.VERBOSE)):
        name = _as_its_maker_writes(spelling["name"], maker)
        region = spelling.groupdict().get("region") or ""
    for pattern, replacement in maker.rewrites:
        name = re.sub(pattern, replacement, name)
    return ModelId(bare, name, maker, reseller, region, speed)


@lru_cache(4096)
def base_name(model: str) -> str:
    """`us.anthropic.claude-opus-4-1-20250805-v1:0` is `claude-opus-4-1`.

    What makes it another product stays, as in `openrouter/glm-5` and `claude-opus-5-fast`.
    """
    parsed = parse_id(model)
    name = parsed.name + _FAST if parsed.speed else parsed.name
    if catalogue().is_local(model, ""):
        return f"{model.lower().partition('/')[0]}/{name.rpartition('/')[2]}"
    is_resold = listing([parsed.reseller], [parsed.bare, parsed.name])
    return f"{parsed.reseller}/{name}" if is_resold else name


def is_regional(model: str) -> bool:
    """Whether the id names one of Bedrock's regional endpoints, which cost more."""
    return bool(parse_id(model).region)


def _without_prefixes(model: str, maker: Maker | None) -> tuple[str, str]:
    """The rest of the id, and the first reseller among its prefixes."""
    resellers = {name: one.id for one in catalogue().resellers_of(maker) for name in one.names}
    known = (*catalogue().gateways, *maker.prefixes, *resellers) if maker else ()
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
