"""Writes pricing's `imported` tables and docs/price-checks.md: `make import-prices`.

The prices are those of genai-prices, checked against litellm's. Only litellm has Alibaba's.
"""

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from compile_prices import FOLDER, as_json
from genai_prices import data, types
from msgspec.structs import replace

from tokenbook.pricing.makers import catalogue
from tokenbook.pricing.model_ids import parse_id
from tokenbook.pricing.rates import LongPrompt, Price, Rates
from tokenbook.pricing.shipped import PriceFile, written

CHECKS = Path(__file__).parent.parent / "docs" / "price-checks.md"
TODAY = datetime.now(UTC).date()
# Where these packages name a provider otherwise than we do.
GENAI_PROVIDERS = {"xai": "x-ai"}
LITELLM_PROVIDERS = {
    "alibaba": "dashscope",
    "fireworks": "fireworks_ai",
    "github-copilot": "github_copilot",
    "google": "gemini",
    "moonshotai": "moonshot",
    "together": "together_ai",
}
LITELLM_KEYS = {
    "input": "input_cost_per_token",
    "cache_write_5m": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
    "cache_read": "cache_read_input_token_cost",
    "output": "output_cost_per_token",
}
GENAI_KEYS = ("input", "cache_write", "cache_write_1h", "cache_read", "output")
# Models that are not paid for by the text token, and plans that no log shows.
OTHER_KINDS = re.compile(
    r"audio|banana|embed|image|imagine|live|moderation|ocr|omni|realtime|robotics|search"
    r"|transcri|tts|voice|\.ft-|[:~]"
)
# genai-prices lists these under their makers, whose APIs have no such ids.
ONLY_RESOLD = ("deepseek-v3.1-terminus", "deepseek-v3.2", "deepseek-v3.2-exp", "kimi-k2")
# genai-prices does not date its prices by the hour. Its notes give the day on which these began.
FLAT_BEFORE = {"deepseek-v4-flash": date(2026, 8, 17), "deepseek-v4-pro": date(2026, 8, 17)}

Steps = list[tuple[int, Rates]]  # the rates for prompts of more than each size
Period = tuple[date | None, date | None, Steps]


def five_rates(given: list[Decimal | None]) -> Rates:
    """Cached tokens with no rate of their own cost what input does."""
    fresh, write, hour, read, output = given
    assert fresh is not None and output is not None
    write = fresh if write is None else write
    return Rates(
        fresh, write, write if hour is None else hour, fresh if read is None else read, output
    )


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


def genai_periods(model: types.ModelInfo) -> tuple[list[Period], str]:
    """Its prices by date, and why any are left out."""
    if not isinstance(model.prices, list):
        return [(None, None, genai_steps(model.prices))], ""
    if any(isinstance(one.constraint, types.TimeOfDateConstraint) for one in model.prices):
        if end := FLAT_BEFORE.get(model.id):
            flat = (None, end, genai_steps(model.prices[0].prices))
            return [flat], f"From {end}, its price depends on the time of day."
        return [], "Its price depends on the time of day."
    starts = [one.constraint and one.constraint.start_date for one in model.prices]
    steps = [genai_steps(one.prices) for one in model.prices]
    return list(zip(starts, [*starts[1:], None], steps, strict=True)), ""


def exact_ids(match: Any) -> Iterator[str]:
    if isinstance(match, types.ClauseEquals):
        yield match.equals
    for clause in getattr(match, "or_", ()):
        yield from exact_ids(clause)


@cache
def from_genai(seller: str, is_maker: bool) -> list[tuple[str, list[Period], str]]:
    found = []
    [provider] = [one for one in data.providers if one.id == GENAI_PROVIDERS.get(seller, seller)]
    for model in provider.models:
        is_copied = "Imported from OpenRouter" in (model.price_comments or "")
        if is_maker and (is_copied or model.id in ONLY_RESOLD):
            continue
        for name in (model.id, *exact_ids(model.match)):
            if provider.find_model(name.lower()) is model:
                found.append((name.lower(), *genai_periods(model)))
    return found


def litellm_table(seller: str) -> dict[str, dict[str, Any]]:
    path = distribution("litellm").locate_file(
        "litellm/model_prices_and_context_window_backup.json"
    )
    provider = LITELLM_PROVIDERS.get(seller, seller)
    return {
        name.lower().removeprefix(f"{provider}/"): entry
        for name, entry in json.loads(path.read_bytes(), parse_float=Decimal).items()
        if entry.get("litellm_provider") == provider
    }


def litellm_rates(entry: dict[str, Any]) -> list[dict[str, Decimal]]:
    """For each tier, the rates that it gives, per million tokens."""
    return [
        {
            kind: Decimal(f"{Decimal(tier[key]).scaleb(6).normalize():f}")
            for kind, key in LITELLM_KEYS.items()
            if tier.get(key)
        }
        for tier in entry.get("tiered_pricing", [entry])
    ]


def from_litellm(seller: str) -> Iterator[tuple[str, list[Period], str]]:
    for name, entry in litellm_table(seller).items():
        tiers = litellm_rates(entry)
        if any("output" not in tier for tier in tiers):
            continue
        # Alibaba discounts cache reads, so pricing them as input would be wrong.
        if any("cache_read" not in tier for tier in tiers):
            yield name, [], "The price of its cache reads is not known."
            continue
        sizes = [int(tier["range"][0]) for tier in entry.get("tiered_pricing", ())] or [0]
        rates = [five_rates([tier.get(kind) for kind in Rates._fields]) for tier in tiers]
        yield name, [(None, None, list(zip(sizes, rates, strict=True)))], ""


def as_price(period: Period, seller: str, source: str) -> Price:
    """A `Price` holds one higher tier, as multiples of the first. Other tiers are left unpriced."""
    since, before, ((_, base), *higher) = period
    price = Price(*base, since=since, before=before, provider=seller, source=source)
    if not higher:
        return price
    over, rates = higher[0]
    factors = rates.input / base.input, rates.output / base.output
    if len(higher) == 1 and base.times(*factors) == rates:
        return replace(price, long_prompt=LongPrompt(over, *factors))
    return replace(price, priced_up_to=over)


def disagreement(price: Price, theirs: dict[str, Decimal]) -> str:
    kinds = [kind for kind in ("input", "cache_read", "output") if kind in theirs]
    return ", ".join(
        f"{kind.replace('_', ' ')} {getattr(price, kind)} against {theirs[kind]}"
        for kind in kinds
        if getattr(price, kind) != round(theirs[kind], 9)
    )


def table_of(seller: str, makers: tuple[str, ...]) -> tuple[PriceFile, int, dict[str, str]]:
    """With the number of ids that litellm prices too, and how it differs on each."""
    file, checked, differing = PriceFile({}, [], {}), 0, {}
    is_maker, is_litellm = makers == (seller,), seller == "alibaba"
    others = {} if is_litellm else litellm_table(seller)
    found = from_litellm(seller) if is_litellm else from_genai(seller, is_maker)
    # Of two spellings of one id, the one with its maker's prefix is what a reseller is sent.
    for listed, periods, gap in sorted(found, key=lambda one: "/" not in one[0]):
        parsed = parse_id(listed)
        name = parsed.bare
        if not parsed.maker or parsed.maker.id not in makers or OTHER_KINDS.search(name):
            continue
        if is_maker and ("/" in name or "-oss" in name):  # OpenAI does not serve its open models
            continue
        if name in file.models or name in file.gaps or parsed.name in written(seller).models:
            continue
        source = "litellm" if is_litellm else "genai-prices"
        prices = [as_price(period, seller, source) for period in periods if period[2]]
        current = next((price for price in prices if price.applies(TODAY)), None)
        if current and listed in others and (theirs := litellm_rates(others[listed])[0]):
            checked += 1
            if difference := disagreement(current, theirs):
                differing[name] = difference
                prices.remove(current)
                gap = f"Its sources disagree on its latest price: {difference}."
        if len(periods) == 1 and re.fullmatch(r"\D+-latest", name):
            prices, gap = [], "It has named several models, and the dates are not known."
        if limit := next((price.priced_up_to for price in prices if price.priced_up_to), None):
            gap = (
                f"Prompts of over {limit:,} tokens fall in price tiers that tokenbook cannot hold."
            )
        if prices:
            file.models[name] = prices[::-1]
        if gap:
            file.gaps[name] = gap
    return file, checked, differing


def main() -> None:
    sellers = {one.id: (one.id,) for one in catalogue().makers if one.id != "anthropic"}
    sellers |= {one.id: one.makers for one in catalogue().resellers}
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
