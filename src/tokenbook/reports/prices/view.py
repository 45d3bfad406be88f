"""The price list."""

from decimal import Decimal

from tokenbook.present.blocks import Block, Column, Heading, Notes, Table
from tokenbook.present.data import Record
from tokenbook.present.media import Output
from tokenbook.pricing.rates import Rates
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE
from tokenbook.reports.prices.compute import ModelRates, PriceList

_RATE_TITLES = ("Input", "Write\n5m", "Write\n1h", "Cache\nread", "Output")
_CSV_COLUMNS = (
    "model",
    *Rates._fields,
    "long_prompt_over",
    "fast_multiplier",
    "us_multiplier",
    "regional_multiplier",
    "from",
    "before",
    "source",
)


def prices_output(prices: PriceList, user_file: str) -> Output:
    rows = [_row(model) for model in prices.models]
    fee = prices.web_search
    data = {
        "day": prices.day,
        "unit": "USD per million tokens",
        "rows": rows,
        "web_search": {"per_thousand": fee.per_thousand, "source": fee.source},
        "unpriced_models": prices.unpriced,
        "user_file": user_file,
    }

    def blocks() -> list[Block]:
        sources = list(dict.fromkeys(model.price.source for model in prices.models))
        notes = [
            *(f"{model} is unpriced." for model in prices.unpriced),
            *_tier_notes(prices.models),
            *(f"[{number}] {source}" for number, source in enumerate(sources, 1)),
            f"Web search: ${_amount(fee.per_thousand)} per 1,000 ({fee.source}).",
            LIST_PRICE_NOTE,
            f'Add or override rates in {user_file}: under [models."its-id"], set'
            f" {', '.join(Rates._fields)}.",
        ]
        heading = Heading(f"Prices on {prices.day}", "US dollars per million tokens")
        return [heading, *([_table(prices.models, sources)] if rows else []), Notes(notes)]

    return Output(data, _CSV_COLUMNS, rows, blocks)


def _row(model: ModelRates) -> Record:
    price, long_rates = model.price, model.long_prompt_rates
    return {
        "model": model.model,
        **model.rates._asdict(),
        "long_prompt_over": model.long_prompt_over,
        "long_prompt_rates": long_rates._asdict() if long_rates else None,
        "fast_multiplier": price.fast.multiplier if price.fast and model.is_fast_priced else None,
        "service_tier_multipliers": model.service_tiers,
        "us_multiplier": price.us_multiplier,
        "regional_multiplier": price.regional_multiplier,
        "from": price.since,
        "before": price.before,
        "source": price.source,
    }


def _table(models: list[ModelRates], sources: list[str]) -> Table:
    lines = []
    for model in models:
        price = model.price
        fast = price.fast.multiplier if price.fast and model.is_fast_priced else Decimal(1)
        modifiers = [_factor(fast), _factor(price.us_multiplier)]
        source = f"[{sources.index(price.source) + 1}]"
        lines.append([model.model, *map(_amount, model.rates), *modifiers, source])
        if model.long_prompt_rates:
            label = f"  prompt over {model.long_prompt_over:,}"
            lines.append([label, *map(_amount, model.long_prompt_rates), *modifiers, source])
    titles = ("Model", *_RATE_TITLES, "Fast", "US\nonly", "Source")
    return Table(
        [
            Column(title, list(cells), is_label=title == "Model")
            for title, cells in zip(titles, zip(*lines, strict=True), strict=True)
        ]
    )


def _tier_notes(models: list[ModelRates]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for model in models:
        if tiers := [
            f"{name} ×{factor:.4g}"
            + ("" if model.price.service_tiers[name].long_prompts else " (long prompts unpriced)")
            for name, factor in model.service_tiers.items()
        ]:
            alike.setdefault(", ".join(tiers), []).append(model.model)
    return [f"Service tiers of {', '.join(names)}: {tiers}." for tiers, names in alike.items()]


def _amount(rate: Decimal) -> str:
    return f"{rate:.2f}" if rate == round(rate, 2) else f"{rate.normalize():f}"


def _factor(multiplier: Decimal) -> str:
    return "" if multiplier == 1 else f"×{multiplier.normalize():f}"
