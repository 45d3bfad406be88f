"""The prices that apply on a day."""

from datetime import date
from decimal import Decimal

from msgspec import Struct

from tokenbook.pricing.rates import Price, Rates, WebSearch
from tokenbook.pricing.table import PriceTable


class ModelRates(Struct, frozen=True):
    model: str
    price: Price
    rates: Rates
    long_prompt_over: int | None
    long_prompt_rates: Rates | None
    is_fast_priced: bool
    service_tiers: dict[str, Decimal]  # multipliers


class PriceList(Struct, frozen=True):
    day: date
    models: list[ModelRates]
    web_search: WebSearch
    unpriced: list[str]


def price_list(table: PriceTable, day: date, models: list[str]) -> PriceList:
    """For these model ids, or with none for every model that has a price."""
    listed, unpriced = [], []
    for model in models or sorted(table.models):
        price, rates = table.price(model, day), table.rates(model, day)
        if price and rates:
            over = table.threshold(model, day)
            long_rates = table.rates(model, day, over + 1) if over else None
            fast = bool(price.fast and price.fast.applies(day))
            tiers = {
                name: tier.multiplier
                for name, tier in price.service_tiers.items()
                if tier.applies(day)
            }
            listed.append(ModelRates(model, price, rates, over, long_rates, fast, tiers))
        elif models:
            unpriced.append(model)
    return PriceList(day, listed, table.web_search(day), unpriced)
