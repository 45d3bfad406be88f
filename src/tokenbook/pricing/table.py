"""Finds the price of a request, and does the arithmetic in decimals."""

from datetime import date
from decimal import Decimal
from operator import mul
from typing import NamedTuple

from tokenbook.pricing.model_ids import base_name, is_regional
from tokenbook.pricing.rates import Price, Rates, WebSearch

_MILLION = Decimal(10**6)
_SPEEDS = ("", "standard", "fast")  # any other value names a service tier


class Billed(NamedTuple):
    """What is charged for: `Rates`' five kinds of token, then searches."""

    input: int
    cache_write_5m: int
    cache_write_1h: int
    cache_read: int
    output: int
    web_searches: int = 0


class PriceTable:
    def __init__(self, models: dict[str, list[Price]], web_search: list[WebSearch]) -> None:
        """Within each list, the first entry that applies on a day wins."""
        self.models = models
        self.web_search_fees = web_search

    def price(self, model: str, day: date) -> Price | None:
        for name in (model.lower(), base_name(model)):
            for price in self.models.get(name, ()):
                if price.applies(day):
                    return price
        return None

    def rates(
        self, model: str, day: date, prompt: int = 0, speed: str = "", geo: str = ""
    ) -> Rates | None:
        """None for a model that is unpriced on that day, or in the service tier `speed`."""
        price = self.price(model, day)
        if price is None:
            return None
        # A price given for the very spelling is already the regional one.
        region = is_regional(model) and price not in self.models.get(model.lower(), ())
        rates = price.rates(day, prompt, speed == "fast", geo == "us", region)
        if speed in _SPEEDS:
            return rates
        factor = price.tier_multiplier(speed, day, prompt)
        return None if factor is None else rates.times(factor, factor)

    def web_search(self, day: date) -> WebSearch:
        return next(fee for fee in self.web_search_fees if fee.applies(day))

    def cost(self, billed: Billed, rates: Rates, day: date) -> Decimal:
        cost: Decimal = sum(map(mul, billed, rates)) / _MILLION
        if billed.web_searches:
            cost += billed.web_searches * self.web_search(day).per_thousand / 1000
        return cost

    def window(self, model: str, day: date, context: int) -> int | None:
        """The context window to assume: the default, unless `context` shows that it was larger."""
        price = self.price(model, day)
        sizes = (price.window, price.extended_window) if price else ()
        return next((size for size in sizes if size and size >= context), None)

    def change_days(self) -> list[date]:
        """The days on which any price starts or ends. Between two, all rates stand still."""
        prices = [price for prices in self.models.values() for price in prices]
        parts = [part for price in prices for part in (price, price.long_prompt, price.fast)]
        tiers = [tier for price in prices for tier in price.service_tiers.values()]
        dated = [part for part in (*parts, *tiers, *self.web_search_fees) if part]
        return sorted({day for part in dated for day in (part.since, part.before) if day})

    def threshold(self, model: str, day: date) -> int | None:
        """The prompt size above which the model's rates are higher, if there is one."""
        price = self.price(model, day)
        tier = price.long_prompt if price else None
        return tier.over if tier and tier.applies(day) else None
