"""Compares the shipped prices with the genai-prices package: `make check-prices`.

Both price the same probe requests, today and on each side of every day on which a price of ours
changes. Exits 1 on any difference that is not explained below.
"""

import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import genai_prices
from genai_prices import data
from import_prices import GENAI_PROVIDERS, from_genai

from tokenbook.pricing.load import load_prices
from tokenbook.pricing.makers import catalogue
from tokenbook.pricing.model_ids import parse_id
from tokenbook.pricing.shipped import imported
from tokenbook.pricing.table import Billed, PriceTable

SERVICE_TIERS = ("priority", "flex", "ultrafast")
PROBES = {
    **{kind: Billed(0, 0, 0, 0, 0)._replace(**{kind: 1000}) for kind in Billed._fields},
    "150k prompt": Billed(50_000, 20_000, 30_000, 50_000, 1000),
    "250k prompt": Billed(50_000, 20_000, 30_000, 150_000, 1000),
    "200k prompt": Billed(200_000, 0, 0, 0, 1000),
    "300k prompt": Billed(100_000, 0, 0, 200_000, 1000),
    "fast": Billed(1000, 1000, 1000, 1000, 1000),
    **dict.fromkeys(SERVICE_TIERS, Billed(1000, 0, 0, 1000, 1000)),
}
CONTEXTS = {"fast": {"speed": "fast"}, **{tier: {"service_tier": tier} for tier in SERVICE_TIERS}}
CLAUDE_ONLY = ("fast", "web_searches")  # the other agents' logs record neither

# Where genai-prices lacks what the pricing page says.
EXPLAINED = {
    ("claude-opus-4-6", "fast"): "it has no fast mode for this model",
    ("claude-opus-4-7", "fast"): "it has no fast mode for this model",
    ("claude-opus-4-8", "fast"): "its fast mode does not end on 2026-11-30",
    ("gpt-6-astra", "ultrafast"): "only litellm has this tier",
    ("gpt-6.1-sol", "ultrafast"): "only litellm has this tier",
    **{
        (model, "flex"): "it rounds the cache read rate up"
        for model in ("o4-mini", "o4-mini-high", "gpt-5.4", "gpt-5-4", "gpt-5-4-2026-03-05")
    },
    **{
        (f"gpt-{model}-healthcare", "priority"): "only litellm has this tier"
        for model in ("6-astra", "6.1-sol", "6.2-astra", "6.2-sol")
    },
    **{
        (model, probe): reason
        for probe in ("250k prompt", "300k prompt")
        for model, reason in (
            ("claude-sonnet-4", "it has no long-prompt tier for this model"),
            ("claude-sonnet-4-0", "it has no long-prompt tier for this model"),
            ("claude-sonnet-4-5", "its long-prompt tier does not end on 2026-04-30"),
        )
    },
}


@cache
def their_id(model: str, provider: str) -> str:
    """A reseller's ids start with their maker, which ours leave out."""
    if provider not in (one.id for one in catalogue().resellers):
        return model
    ids = [name for name, *_ in from_genai(provider, False) if parse_id(name).bare == model]
    return min(ids, key=lambda name: "/" not in name)


def theirs(model: str, provider: str, probe: str, day: date) -> Decimal:
    billed = PROBES[probe]
    writes = billed.cache_write_5m + billed.cache_write_1h
    usage = genai_prices.Usage(
        input_tokens=billed.input + writes + billed.cache_read,  # theirs includes the cache
        cache_write_tokens=writes,
        cache_write_1h_tokens=billed.cache_write_1h,
        cache_read_tokens=billed.cache_read,
        output_tokens=billed.output,
        web_searches=billed.web_searches,
    )
    return genai_prices.calc_price(
        usage,
        their_id(model, provider),
        provider_id=GENAI_PROVIDERS.get(provider, provider),
        genai_request_timestamp=datetime.combine(day, time(12), UTC),
        price_context=CONTEXTS.get(probe),
    ).total_price


def differences(
    table: PriceTable, model: str, provider: str, days: list[date]
) -> Iterator[tuple[str, str]]:
    """Each probe that differs, with the latest day on which it does."""
    for probe, billed in PROBES.items():
        if provider != "anthropic" and probe in CLAUDE_ONLY:
            continue
        # Their service tiers start on the day on which they were added to the package.
        for day in days[:1] if probe in SERVICE_TIERS else sorted(days, reverse=True):
            rates = table.rates(
                model, day, sum(billed[:4]), probe if probe in CONTEXTS else "", provider=provider
            )
            ours = round(table.cost(billed, rates, day), 12) if rates else None
            if ours is not None and ours != round(theirs(model, provider, probe, day), 12):
                yield (
                    probe,
                    f"on {day}: ours ${ours}, theirs ${theirs(model, provider, probe, day)}",
                )
                break


def main() -> int:
    table, today = load_prices(), datetime.now(UTC).date()
    listed = [(model, prices[0].provider) for model, prices in sorted(table.models.items())]
    listed += [
        (model, one.id) for one in catalogue().resellers for model in imported(one.id).models
    ]
    # It cannot hold both the dates and the hours of DeepSeek's prices.
    listed = [(model, provider) for model, provider in listed if provider != "deepseek"]
    unexplained, absent = 0, []
    for model, provider in listed:
        changes = {time.date() for time in table.changes([model])}
        days = [today, *(day - timedelta(back) for day in changes for back in (0, 1))]
        try:
            for probe, detail in differences(table, model, provider, days):
                reason = EXPLAINED.get((model, probe))
                unexplained += reason is None
                print(f"{'known' if reason else 'DIFFERS'}: {model}, {probe}, {reason or detail}")
        except LookupError:
            absent.append(model)
    [anthropic] = [provider for provider in data.providers if provider.id == "anthropic"]
    missing = [model.id for model in anthropic.models if not table.price(model.id, today)]
    print(f"Only in our table: {', '.join(absent) or 'none'}")
    print(f"Only in genai-prices {genai_prices.__version__}: {', '.join(missing) or 'none'}")
    print(f"{len(listed) - len(absent)} models compared, {unexplained} unexplained")
    return int(unexplained > 0)


if __name__ == "__main__":
    sys.exit(main())
