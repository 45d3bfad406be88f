"""Writes pricing's `imported` tables and their page of checks: `make import-prices`.

The prices are those of genai-prices, checked against litellm's. Only litellm has Alibaba's.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from importlib.metadata import distribution, version
from typing import Any

from compile_prices import FOLDER, as_json
from genai_prices import data, types
from msgspec.structs import replace

from tokenbook.pricing.lists import Offer, Steps, five_rates, read_list, stepped_price
from tokenbook.pricing.makers import catalogue
from tokenbook.pricing.model_ids import parse_id
from tokenbook.pricing.rates import Price
from tokenbook.pricing.shipped import PriceFile, written
from tokenbook.pricing.times import instant

CHECKS = FOLDER / "imported" / "CHECKS.md"
TODAY = datetime.now(UTC).date()
# Where genai-prices names a provider otherwise than we do.
GENAI_PROVIDERS = {"xai": "x-ai"}
GENAI_KEYS = ("input", "cache_write", "cache_write_1h", "cache_read", "output")
# Models that are not paid for by the text token, and plans that no log shows.
OTHER_KINDS = re.compile(
    r"audio|banana|embed|image|imagine|live|moderation|ocr|omni|realtime|robotics|search"
    r"|transcri|tts|voice|\.ft-|[:~]"
)
# genai-prices lists these under their makers, whose APIs have no such ids.
ONLY_RESOLD = ("deepseek-v3.1-terminus", "deepseek-v3.2", "deepseek-v3.2-exp", "kimi-k2")


def genai_steps(price: types.ModelPrice) -> Steps:
    """Empty if it has no price for text."""
    rates = [getattr(price, f"{key}_mtok", None) for key in GENAI_KEYS]
    if not (rates[0] and rates[-1]):
        return []

    def above(size: int, rate: Any) -> Decimal | None:
        if not isinstance(rate, types.TieredPrices):
            return rate
        return [rate.base, *(tier.price for tier in rate.tiers if tier.start <= size)][-1]

    sizes = {0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))}
    return [(size, five_rates([above(size, rate) for rate in rates])) for size in sorted(sizes)]


def genai_prices_of(model: types.ModelInfo) -> tuple[list[Price], str]:
    """Its prices by date, and why any are left out."""
    dated = model.prices
    if not isinstance(dated, list):
        dated = [types.ConditionalPrice(prices=dated)]
    # It has either dates or hours for a price, so those with hours are written by hand.
    if any(isinstance(one.constraint, types.TimeOfDateConstraint) for one in dated):
        return [], "Its price depends on the time of day, and the dates are not known."
    starts = [one.constraint and instant(one.constraint.start_date) for one in dated]
    return [
        replace(stepped_price(steps), since=since, before=before, source="genai-prices")
        for one, since, before in zip(dated, starts, [*starts[1:], None], strict=True)
        if (steps := genai_steps(one.prices))
    ], ""


def exact_ids(match: Any) -> Iterator[str]:
    if isinstance(match, types.ClauseEquals):
        yield match.equals
    for clause in getattr(match, "or_", ()):
        yield from exact_ids(clause)


@cache
def from_genai(seller: str, is_maker: bool) -> list[tuple[str, list[Price], str]]:
    found = []
    [provider] = [one for one in data.providers if one.id == GENAI_PROVIDERS.get(seller, seller)]
    for model in provider.models:
        is_copied = "Imported from OpenRouter" in (model.price_comments or "")
        if is_maker and (is_copied or model.id in ONLY_RESOLD):
            continue
        for name in (model.id, *exact_ids(model.match)):
            if provider.find_model(name.lower()) is not model:
                continue
            # Another name of a model that is written by hand has its tiers too.
            if by_hand := written(seller).models.get(model.id):
                found.append(
                    (name.lower(), [replace(one, aliases=()) for one in by_hand[::-1]], "")
                )
            else:
                found.append((name.lower(), *genai_prices_of(model)))
    return found


@cache
def litellm_offers() -> list[Offer]:
    name = "litellm/model_prices_and_context_window_backup.json"
    return read_list(distribution("litellm").locate_file(name).read_bytes()).offers


def litellm_table(seller: str) -> dict[str, Offer]:
    return {one.model: one for one in litellm_offers() if one.seller == seller}


def from_litellm(seller: str) -> Iterator[tuple[str, list[Price], str]]:
    for name, offer in litellm_table(seller).items():
        # Alibaba discounts cache reads, so pricing them as input would be wrong.
        if offer.has_cache_rate:
            yield name, [replace(one, source="litellm") for one in offer.prices[::-1]], ""
        else:
            yield name, [], "The price of its cache reads is not known."


def table_of(seller: str, makers: tuple[str, ...]) -> tuple[PriceFile, int, dict[str, str]]:
    """With the number of ids that litellm prices too, and how it differs on each."""
    file, checked, differing = PriceFile({}, [], {}, {}), 0, {}
    is_maker, is_litellm = makers == (seller,), seller == "alibaba"
    others = {} if is_litellm else litellm_table(seller)
    found = from_litellm(seller) if is_litellm else from_genai(seller, is_maker)
    # Of two spellings of one id, the one with its maker's prefix is what a reseller is sent.
    for listed, dated, gap in sorted(found, key=lambda one: "/" not in one[0]):
        parsed = parse_id(listed)
        name = parsed.bare
        if not parsed.maker or parsed.maker.id not in makers or OTHER_KINDS.search(name):
            continue
        if is_maker and ("/" in name or "-oss" in name):  # OpenAI does not serve its open models
            continue
        if name in file.models or name in file.gaps or parsed.name in written(seller).models:
            continue
        prices = [replace(one, provider=seller) for one in dated]
        current = next((price for price in prices if price.applies(TODAY)), None)
        if current and (theirs := others.get(listed)):
            checked += 1
            if difference := theirs.difference(current, instant(TODAY)):
                differing[name] = difference
                prices.remove(current)
                gap = f"Its sources disagree on its latest price: {difference}."
            elif seller == "openai" and not current.service_tiers:  # only Codex logs a tier
                tiers = theirs.prices[-1].service_tiers
                prices[prices.index(current)] = replace(current, service_tiers=tiers)
        if len(dated) == 1 and re.fullmatch(r"\D+-latest", name):
            prices, gap = [], "It has named several models, and the dates are not known."
        if limit := next((price.priced_up_to for price in prices if price.priced_up_to), None):
            gap = (
                f"Prompts of over {limit:,} tokens fall in price tiers that tokenbook cannot hold."
            )
        if prices:
            file.models[name] = prices[::-1]
        if gap:
            file.gaps[name] = gap
    for name, offer in litellm_table(seller).items() if is_maker else ():
        if offer.window and (name in file.models or name in written(seller).models):
            file.windows[name] = offer.window
    return file, checked, differing


def main() -> None:
    sellers = {one.id: (one.id,) for one in catalogue().makers if one.id != "anthropic"}
    sellers |= {one.id: one.makers for one in catalogue().resellers if one.id != "vertex"}
    counts, differences = [], []
    for seller, makers in sellers.items():
        file, checked, differing = table_of(seller, makers)
        (FOLDER / "imported" / f"{seller}.json").write_text(as_json(file), encoding="utf-8")
        counts.append(
            f"| {seller} | {len(file.models)} | {len(file.gaps)} | {checked} | {len(differing)} |"
        )
        differences += [
            f"| {seller} | `{name}` | {how} |" for name, how in sorted(differing.items())
        ]
    page = [
        "# Checks of the imported prices\n",
        f"`make import-prices` wrote this page on {TODAY}, from genai-prices "
        f"{version('genai-prices')} and litellm {version('litellm')}.",
        "It compares that day's rates for input, cache reads and output on short prompts.",
        "Past prices, cache writes and the prices of long prompts come from only one source, "
        "so they are not checked.\n",
        "| Provider | Ids priced | Unpriced, wholly or partly | Also in litellm | Differing |",
        "|---|---|---|---|---|",
        *counts,
        "\n## Differences\n",
        "The two sources disagree on these ids, so tokenbook leaves them unpriced from their last "
        "known change of price.",
        "Each pair has the rate of genai-prices and then that of litellm, in US dollars per "
        "million tokens.\n",
        "| Provider | Id | Rates |",
        "|---|---|---|",
        *differences,
    ]
    CHECKS.write_text("\n".join(page) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
