"""The price list."""

from decimal import Decimal

from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Heading, Notes, Table
from tokenbook.present.cells import Cell, Text, say
from tokenbook.pricing.rates import Rates
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE
from tokenbook.reports.prices.compute import ModelRates, PriceList

_TITLES = (
    *("Model", "Input", "Write\n5m", "Write\n1h", "Cache\nread", "Output"),
    *("Fast", "US\nonly", "Source"),
)


def view(prices: PriceList) -> list[Block]:
    sources = list(dict.fromkeys(model.price.source for model in prices.models))
    fee = prices.web_search.per_thousand
    per_thousand = cells.usd(fee, decimals=_decimals(fee))
    notes: list[Text] = [
        *(f"{model} is unpriced." for model in prices.unpriced),
        *_tier_notes(prices.models),
        *(f"[{number}] {source}" for number, source in enumerate(sources, 1)),
        say("Web search: {} per 1,000 ({}).", per_thousand, prices.web_search.source),
        LIST_PRICE_NOTE,
        f'Add or override rates in {prices.user_file}: under [models."its-id"], set'
        f" {', '.join(Rates._fields)}.",
    ]
    heading = Heading(f"Prices on {prices.day}", "US dollars per million tokens")
    return [heading, *([_table(prices.models, sources)] if prices.models else []), Notes(notes)]


def _table(models: list[ModelRates], sources: list[str]) -> Table:
    lines: list[list[Text]] = []
    for model in models:
        source = f"[{sources.index(model.price.source) + 1}]"
        rest = [_factor(model.fast_multiplier), _factor(model.price.us_multiplier), source]
        lines.append([key_cell("model", model.model), *map(_rate, model.rates), *rest])
        if model.long_prompt_rates:
            label = f"  prompt over {model.long_prompt_over:,}"
            lines.append([label, *map(_rate, model.long_prompt_rates), *rest])
    return Table(list(map(Column, _TITLES, zip(*lines, strict=True))))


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


def _rate(rate: Decimal) -> Cell:
    return cells.number(float(rate), _decimals(rate))


def _decimals(amount: Decimal) -> int:
    """A price is never rounded."""
    return max(2, -int(amount.normalize().as_tuple().exponent))


def _factor(multiplier: Decimal | None) -> str:
    return "" if multiplier is None or multiplier == 1 else f"×{multiplier.normalize():f}"
