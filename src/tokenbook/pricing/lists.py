"""Reads the price lists that LiteLLM and models.dev publish."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tokenbook.pricing.makers import CLIENTS_MAKER, catalogue
from tokenbook.pricing.model_ids import parse_id
from tokenbook.pricing.rates import Fast, LongPrompt, Price, Rates, ServiceTier
from tokenbook.pricing.times import Hours

_LITELLM_KEYS = (
    *("input_cost_per_token", "cache_creation_input_token_cost"),
    *("cache_creation_input_token_cost_above_1hr", "cache_read_input_token_cost"),
    "output_cost_per_token",
)
_LITELLM_TEXT_MODES = ("chat", "responses", "completion", None)
_LITELLM_STEP = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
_MODELS_DEV_KEYS = ("input", "cache_write", "cache_write_1h", "cache_read", "output")
_MOST_PER_MILLION = 1000  # dollars; a higher rate is in another unit
_FAULTS = (ValueError, TypeError, KeyError, IndexError, AttributeError, ArithmeticError)

Given = list[Decimal | None]  # in the order of `Rates`, with None where a list has no rate
Steps = list[tuple[int, Rates]]  # the rates for prompts of more than each size


class Offer(NamedTuple):
    """One seller's price of one model."""

    seller: str
    model: str
    prices: list[Price]  # the first that applies wins
    has_cache_rate: bool
    window: int | None  # the largest prompt that the model takes
    maker: str = ""  # as a seller, if the list tells

    def difference(self, ours: Price, when: datetime) -> str:
        """Each rate of ours that it does not share, and then its own. Empty if they agree."""
        theirs = next(one for one in self.prices if one.applies(when))
        kinds = ("input", "cache_read", "output") if self.has_cache_rate else ("input", "output")
        return ", ".join(
            f"{kind.replace('_', ' ')} {getattr(ours, kind)} against {getattr(theirs, kind)}"
            for kind in kinds
            if round(getattr(ours, kind), 9) != getattr(theirs, kind)
        )


class PriceList(NamedTuple):
    name: str
    offers: list[Offer]
    unreadable: list[str]  # the ids of entries whose rates make no sense


def read_list(data: bytes) -> PriceList:
    """Raises ValueError, with the cause."""
    if data.lstrip().startswith(b"<"):
        raise ValueError("it is a web page, not a price list in JSON. Download the raw file")
    try:
        document = json.loads(data, parse_float=Decimal)
    except (ValueError, RecursionError, ArithmeticError) as error:
        raise ValueError(f"it is not a price list in JSON ({error})") from error
    document = document if isinstance(document, dict) else {}
    tables = {key: value for key, value in document.items() if isinstance(value, dict)}
    name, read = "LiteLLM", _litellm_offer
    entries = [
        (one["litellm_provider"], key, one)
        for key, one in tables.items()
        if "litellm_provider" in one
    ]
    if not entries:
        name, read = "models.dev", _models_dev_offer
        entries = [
            (seller, key, one)
            for seller, table in tables.items()
            if isinstance(table.get("models"), dict)
            for key, one in table["models"].items()
        ]
    if not entries:
        raise ValueError("it is neither LiteLLM's price list nor that of models.dev")
    offers, unreadable = [], []
    for seller, key, entry in entries:
        try:
            if offer := read(seller, key.lower(), entry):
                offers.append(offer)
        except _FAULTS:
            unreadable.append(key)
    if len(offers) <= len(unreadable):
        first = f", such as that of {unreadable[0]}" if unreadable else ""
        raise ValueError(f"it has the form of {name}'s list, but its prices are unusable{first}")
    return PriceList(name, offers, unreadable)


def five_rates(given: Given, model: str = "") -> Rates:
    """Cached tokens with no rate of their own cost what input does.

    Anthropic charges twice the input's price for a write that lasts an hour.
    """
    fresh, write, hour, read, output = given
    if fresh is None or output is None:
        raise ValueError("a price needs rates for input and output")
    maker = parse_id(model).maker
    if hour is None and write and maker and maker.id == CLIENTS_MAKER:
        hour = 2 * fresh
    write = write or fresh
    return Rates(fresh, write, hour or write, fresh if read is None else read, output)


def stepped_price(steps: Steps) -> Price:
    """A `Price` holds one higher step, as multiples of the first. Other steps are left unpriced."""
    (_, base), *higher = sorted(steps)
    price = Price(*base)
    if not (higher := [one for one in higher if one[1] != base]):
        return price
    over, rates = higher[0]
    if over <= 0:
        raise ValueError("two prices for one size of prompt")
    factors = rates.input / base.input, rates.output / base.output
    if len(higher) == 1 and _are_close(base.times(*factors), rates):
        return replace(price, long_prompt=LongPrompt(over, *factors))
    return replace(price, priced_up_to=over)


def _are_close(one: Rates, other: Rates) -> bool:
    return all(round(a, 9) == round(b, 9) for a, b in zip(one, other, strict=True))


def _rate(value: Any, scale: int = 0) -> Decimal | None:
    """Per million tokens, without the noise of a float."""
    if value is None:
        return None
    if (
        isinstance(value, bool)
        or not 0 <= (rate := Decimal(value).scaleb(scale)) <= _MOST_PER_MILLION
    ):
        raise ValueError(f"{value} is not a rate")
    return Decimal(f"{round(rate, 9).normalize():f}")


def _multiplier(given: Given, base: Rates) -> Decimal | None:
    """None unless input and output are the same multiple of `base`."""
    if not (given[0] and given[-1] and base.output):
        return None
    factor = round(given[0] / base.input, 9).normalize()
    return factor if factor == round(given[-1] / base.output, 9) else None


def _offer(
    seller: str, model: str, prices: list[Price], given: Given, full_id: str, window: Any
) -> Offer:
    seller = catalogue().seller_named(seller)
    prices = [replace(one, provider=seller) for one in prices]
    # What cannot be read back, such as a step of no tokens, must not be stored.
    prices = msgspec.json.decode(msgspec.json.encode(prices), type=list[Price])
    window = window if type(window) is int and 0 < window < 10**9 else None
    maker = catalogue().seller_named(full_id.lower().rpartition("/")[0].rpartition("/")[2])
    return Offer(seller, model, prices, given[3] is not None, window, maker)


def _litellm_rates(entry: dict[str, Any], suffix: str = "") -> Given:
    given = [_rate(entry.get(key + suffix), 6) for key in _LITELLM_KEYS]
    if given[3] is None:
        given[3] = _rate(entry.get(f"explicit_{_LITELLM_KEYS[3]}{suffix}"), 6)
    return given


def _litellm_steps(entry: dict[str, Any]) -> Iterator[tuple[int, Given]]:
    if tiers := entry.get("tiered_pricing"):
        yield from ((int(tier["range"][0]), _litellm_rates(tier)) for tier in tiers)
        return
    yield 0, _litellm_rates(entry)
    for step in filter(None, map(_LITELLM_STEP.fullmatch, entry)):
        yield 1000 * int(step[2]), _litellm_rates(entry, step[1])


def _litellm_offer(seller: str, model: str, entry: dict[str, Any]) -> Offer | None:
    """A rate of 0 stands for a subscription or an unknown price as often as for a free model."""
    if entry.get("mode") not in _LITELLM_TEXT_MODES:
        return None
    steps = list(_litellm_steps(entry))
    if not (steps[0][1][0] and steps[0][1][-1]):
        return None
    seller = seller.partition("-")[0] if seller.startswith("vertex_ai") else seller
    model = model.removeprefix(f"{seller}/")
    price = stepped_price([(size, five_rates(given, model)) for size, given in steps])
    base, special = price.base_rates, entry.get("provider_specific_entry") or {}
    has_long_price = {name for name in entry if re.fullmatch(r"input_\w+k_tokens_\w+", name)}
    tiers = {
        name: ServiceTier(factor, any(one.endswith(name) for one in has_long_price))
        for name in ("priority", "flex")
        if (factor := _multiplier(_litellm_rates(entry, f"_{name}"), base))
    }
    price = replace(
        price,
        service_tiers=tiers,
        fast=Fast(Decimal(special["fast"])) if "fast" in special else None,
        us_multiplier=Decimal(special.get("us", 1)),
    )
    return _offer(
        seller,
        model,
        [*_off_peak(entry, model, price), price],
        steps[0][1],
        model,
        entry.get("max_input_tokens"),
    )


def _off_peak(entry: dict[str, Any], model: str, usual: Price) -> Iterator[Price]:
    if not (cheaper := entry.get("off_peak_pricing")):
        return
    rates = five_rates(_litellm_rates(entry | cheaper), model)
    for window in cheaper.get("windows") or [cheaper]:
        stretches = window["hours_utc"]
        hours = Hours((stretches,) if isinstance(stretches, str) else tuple(stretches))
        if weekdays := window.get("weekdays"):
            hours = replace(hours, weekdays=tuple(weekdays))
        yield replace(usual, **rates._asdict(), hours=hours)


def _models_dev_rates(cost: dict[str, Any]) -> Given:
    return [_rate(cost.get(key)) for key in _MODELS_DEV_KEYS]


def _models_dev_offer(seller: str, model: str, entry: dict[str, Any]) -> Offer | None:
    cost = entry.get("cost") or {}
    given = _models_dev_rates(cost)
    if not (given[0] and given[-1]):
        return None
    higher = [(int(one["tier"]["size"]), one) for one in cost.get("tiers") or ()]
    if not higher and (over := cost.get("context_over_200k")):
        higher = [(200_000, over)]
    steps = [
        (size, five_rates(_models_dev_rates(one), model)) for size, one in [(0, cost), *higher]
    ]
    price = stepped_price(steps)
    fast = (entry.get("experimental") or {}).get("modes", {}).get("fast", {})
    if factor := _multiplier(_models_dev_rates(fast.get("cost", {})), price.base_rates):
        tier = fast.get("provider", {}).get("body", {}).get("service_tier")
        if tier:
            price = replace(price, service_tiers={tier: ServiceTier(factor, long_prompts=False)})
        else:
            price = replace(price, fast=Fast(factor))
    limit, full_id = entry.get("limit") or {}, entry.get("canonical_model_id") or model
    return _offer(
        seller, model, [price], given, full_id, limit.get("input") or limit.get("context")
    )
