"""The price list."""

from decimal import Decimal

from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Finding, Findings, Heading, Notes, Table
from tokenbook.present.cells import Cell, Text, say
from tokenbook.pricing.rates import Rates
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE
from tokenbook.reports.parts.unpriced_share import IMPORT_HINT
from tokenbook.reports.prices.compute import ModelRates, PriceList

_TITLES = (
    *("Model", "Input", "Write\n5m", "Write\n1h", "Cache\nread", "Output"),
    *("Fast", "US\nonly", "Source"),
)
_MOST_PADDED = 3  # decimals; more zeros would take the room of the model ids
_COLUMNS = (
    "Write is a cache write. Claude has one price for a cache that lasts 5 minutes, and one for"
    " 1 hour. If a model has only one price, it is in both columns. Fast and US only multiply the"
    " price, for fast mode and for requests that must run in the US."
)


def view(prices: PriceList) -> list[Block]:
    models = prices.in_table
    sources = list(dict.fromkeys(map(_source, models)))
    fee = prices.web_search.per_thousand
    per_thousand = cells.usd(fee, decimals=_decimals(fee))
    notes: list[Text] = [
        *(
            f"{one.model} is unpriced for prompts over {one.price.priced_up_to:,} tokens."
            + (f" {one.gap}" if one.gap else "")
            for one in models
            if one.price.priced_up_to
        ),
        *(
            f"{one.model} has its second price at {hours}."
            for one in models
            for hours, _ in one.by_hour
        ),
    ]
    if models:
        notes += [_COLUMNS, *_tier_notes(models)]
        notes += [f"[{number}] {source}" for number, source in enumerate(sources, 1)]
    notes += [
        say("Web search: {} per 1,000 ({}).", per_thousand, prices.web_search.source),
        LIST_PRICE_NOTE,
        own_price_hint(prices.user_file, next(iter(prices.gaps), "its-id")),
    ]
    unit = "US dollars per million tokens"
    if prices.selection:
        unit += f", for {prices.selection}"
    blocks: list[Block] = [Heading(f"Prices on {prices.day}", unit)]
    if prices.gaps:
        unpriced = (
            f"{model} is unpriced. {gap or ''}".rstrip() for model, gap in prices.gaps.items()
        )
        blocks.append(Findings([Finding(" ".join(unpriced), IMPORT_HINT)]))
    if models:
        blocks.append(_table(models, sources))
    return [*blocks, *_counts(prices), Notes(notes)]


def own_price_hint(user_file: str, model: str) -> str:
    return (
        f'To add or change a price, edit {user_file}. Under [models."{model}"], set'
        f" {', '.join(Rates._fields)}."
    )


def _counts(prices: PriceList) -> list[Block]:
    if not prices.counts:
        return []
    counts = Column("Priced models", [cells.count(count) for count in prices.counts.values()])
    more = "For other models, give their ids, --maker MAKER, --provider NAME or --all."
    return [Table([Column("Maker", list(prices.counts)), counts]), Notes([more])]


def _source(model: ModelRates) -> str:
    return ": ".join(filter(None, (model.price.provider, model.price.source)))


def _table(models: list[ModelRates], sources: list[str]) -> Table:
    lines: list[list[Text]] = []
    every = [rates for one in models for rates in (one.rates, one.long_prompt_rates) if rates]
    decimals = [min(max(map(_decimals, one)), _MOST_PADDED) for one in zip(*every, strict=True)]
    for model in models:
        source = f"[{sources.index(_source(model)) + 1}]"
        rest = [_factor(model.fast_multiplier), _factor(model.price.us_multiplier), source]
        lines.append([key_cell("model", model.model), *map(_rate, model.rates, decimals), *rest])
        if model.long_prompt_rates:
            label = f"  prompt over {model.long_prompt_over:,}"
            lines.append([label, *map(_rate, model.long_prompt_rates, decimals), *rest])
        for _, rates in model.by_hour:
            lines.append(["  at some hours", *map(_rate, rates, decimals), *rest])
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


def _rate(rate: Decimal, decimals: int) -> Cell:
    return cells.number(float(rate), max(decimals, _decimals(rate)))


def _decimals(amount: Decimal) -> int:
    """A price is never rounded."""
    return max(2, -int(amount.normalize().as_tuple().exponent))


def _factor(multiplier: Decimal | None) -> str:
    return "" if multiplier is None or multiplier == 1 else f"×{multiplier.normalize():f}"
