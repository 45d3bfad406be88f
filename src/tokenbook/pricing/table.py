"""Finds the price of a request, and does the arithmetic in decimals."""

import zlib
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from operator import mul
from typing import NamedTuple

import msgspec

from tokenbook.pricing.makers import CLIENTS_MAKER, CacheRule, Maker, catalogue
from tokenbook.pricing.model_ids import ANY_PATH, ModelId, base_name, parse_id
from tokenbook.pricing.rates import Price, Rates, WebSearch
from tokenbook.pricing.shipped import (
    PriceFile,
    change_days_of,
    checksum,
    imported,
    shipped_change_days,
    written,
)

_WEB_SEARCH_SELLER = "anthropic"  # no other maker's searches are logged
_MILLION = Decimal(10**6)
SPEEDS = ("", "standard", "fast")  # any other value names a service tier


class Billed(NamedTuple):
    """What is charged for: `Rates`' five kinds of token, then searches."""

    input: int
    cache_write_5m: int
    cache_write_1h: int
    cache_read: int
    output: int
    web_searches: int = 0


class PriceTable:
    """The user's prices, else those of the provider that served a request, else the maker's."""

    def __init__(self, own: PriceFile) -> None:
        self.own = own

    @cached_property
    def models(self) -> dict[str, list[Price]]:
        """Every id with a price from its maker or the user. This reads every maker's table."""
        return self.models_of(*(maker.id for maker in catalogue().makers))

    def models_of(self, *makers: str) -> dict[str, list[Price]]:
        """The ids that these makers price, and all that the user does."""
        models: dict[str, list[Price]] = {}
        for file in (self.own, *(read(maker) for maker in makers for read in (written, imported))):
            for name, prices in file.models.items():
                models[name] = models.get(name, []) + prices
        return models

    @property
    def web_search_fees(self) -> list[WebSearch]:
        return self.own.web_search + written(_WEB_SEARCH_SELLER).web_search

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever any price may have. It parses no table."""
        return f"{checksum():08x}{zlib.crc32(msgspec.json.encode(self.own)):08x}"

    def maker(self, model: str) -> Maker | None:
        """Judged by the id's words, so a model with no price may have one."""
        return parse_id(model).maker

    def is_foreign(self, model: str) -> bool:
        """Whether it is another maker's than Claude Code's, which then guesses its price."""
        found = self.maker(model)
        return bool(model) and not (found and found.id == CLIENTS_MAKER)

    def family(self, model: str) -> str | None:
        maker = self.maker(model)
        return (
            next((one for one in maker.families if one in model.lower()), None) if maker else None
        )

    def cache_rule(self, model: str) -> CacheRule | None:
        """None if the rules of its maker's prompt cache are not known."""
        parsed = parse_id(model)
        return parsed.maker.cache_rule(parsed.name) if parsed.maker else None

    def price(self, model: str, day: date, provider: str = "") -> Price | None:
        return next((one for one in self._prices(model, provider) if one.applies(day)), None)

    def seller(self, model: str, day: date, provider: str = "") -> str:
        """Whose price applies. Empty if it is the user's own, or if every seller asks the same."""
        if (price := self.price(model, day, provider)) is None:
            return ""
        sellers = ("", *(one.id for one in catalogue().resellers_of(self.maker(model))))
        offers = {one.rates(day) for name in sellers if (one := self.price(model, day, name))}
        return price.provider if len(offers) > 1 or (offers and not self.price(model, day)) else ""

    def gap(self, model: str, provider: str = "") -> str | None:
        """Why the shipped prices leave out some or all of this model's requests, if they do."""
        file, name = _listing(parse_id(model), provider)
        return file.gaps.get(name)

    def rates(
        self,
        model: str,
        day: date,
        prompt: int = 0,
        speed: str = "",
        geo: str = "",
        provider: str = "",
    ) -> Rates | None:
        """None if unpriced on that day, for such a prompt, or in the service tier `speed`."""
        price = self.price(model, day, provider)
        if price is None or prompt > (price.priced_up_to or prompt):
            return None
        # A price given for the very spelling is already the regional one.
        region = parse_id(model).is_regional and price not in self.own.models.get(model.lower(), ())
        rates = price.rates(day, prompt, speed == "fast", geo == "us", region)
        if speed in SPEEDS:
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

    def change_days(self, models: Iterable[str] | None = None) -> list[date]:
        """The days on which a price of these models, or of any, starts or ends at any provider.

        Between two, all their rates stand still.
        """
        if models is None:
            return sorted(shipped_change_days() | self.own.change_days())
        prices = [
            price
            for model in models
            for provider in ("", *(one.id for one in catalogue().resellers_of(self.maker(model))))
            for price in self._prices(model, provider)
        ]
        return sorted(change_days_of(prices, self.web_search_fees))

    def threshold(self, model: str, day: date, provider: str = "") -> int | None:
        """The prompt size above which the model's rates are higher or unknown, if there is one."""
        price = self.price(model, day, provider)
        if price is None:
            return None
        tier = price.long_prompt
        return tier.over if tier and tier.applies(day) else price.priced_up_to

    def _prices(self, model: str, provider: str) -> Iterator[Price]:
        """The first that applies on a day wins."""
        parsed = parse_id(model)
        for name in (model.lower(), base_name(model), parsed.name):
            yield from self.own.models.get(name, ())
        for name, prices in self.own.models.items() if model.startswith(ANY_PATH) else ():
            if name.rpartition("/")[2] == model.removeprefix(ANY_PATH):
                yield from prices
        file, name = _listing(parsed, provider)
        yield from file.models.get(name, ())


def _listing(model: ModelId, provider: str) -> tuple[PriceFile, str]:
    """The shipped table that decides the model's price, and the model's name in it."""
    resellers = catalogue().resellers_of(model.maker)
    reseller = next((one.id for one in resellers if provider.lower() in one.names), model.reseller)
    for seller in filter(None, (reseller, model.maker.id if model.maker else "")):
        # A dated version may have a price of its own.
        for name in (model.bare, model.name):
            for read in (written, imported):
                file = read(seller)
                if name in file.models or name in file.gaps:
                    return file, name
    return PriceFile(), model.name
