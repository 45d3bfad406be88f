"""Finds the price of a request, and does the arithmetic in decimals."""

import copy
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from operator import mul
from typing import NamedTuple

import msgspec

from tokenbook.pricing.added import AddedPrices, short_id
from tokenbook.pricing.makers import CLIENTS_MAKER, CacheRule, Maker, catalogue
from tokenbook.pricing.model_ids import ANY_PATH, ModelId, base_name, parse_id
from tokenbook.pricing.rates import Price, Rates, WebSearch
from tokenbook.pricing.shipped import (
    PriceFile,
    changes_of,
    checksum,
    imported,
    listing,
    shipped_changes,
    written,
)

_WEB_SEARCH_SELLER = "anthropic"  # no other maker's searches are logged
_MILLION = Decimal(10**6)
_FIRST_LOGS = datetime(2025, 1, 1, tzinfo=UTC)  # no agent that we read is older
SPEEDS = ("", "standard", "fast")  # any other value names a service tier

# In the place of a seller, why a model costs nothing.
LOCAL, FREE = "local", "free"
NO_RATES = Rates._make([Decimal(0)] * len(Rates._fields))
_LOCAL_PRICE = Price(*NO_RATES, provider=LOCAL, source="it runs on your own hardware")
_FREE_PRICE = Price(*NO_RATES, provider=FREE, source="its provider offers it at no charge")


class Billed(NamedTuple):
    """What is charged for: `Rates`' five kinds of token, then searches."""

    input: int
    cache_write_5m: int
    cache_write_1h: int
    cache_read: int
    output: int
    web_searches: int = 0


class PriceTable:
    """The user's prices, else the provider's, else the maker's, else those of an imported list.

    Where a method takes a date, it takes a time too.
    """

    def __init__(self, own: PriceFile, added: AddedPrices | None = None) -> None:
        self.own, self.added = own, added or AddedPrices()
        self._original: Callable[[str], str] = str

    def of_stand_ins(self, original: Callable[[str], str]) -> "PriceTable":
        """In which a hidden model, at a hidden provider, costs what the real one does."""
        table = copy.copy(self)
        table._original = original
        return table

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
        own = zlib.crc32(msgspec.json.encode(self.own))
        return f"{checksum():08x}{own:08x}{self.added.version}"

    def maker(self, model: str) -> Maker | None:
        """Judged by the id's words, so a model with no price may have one."""
        return self._parsed(model).maker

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
        parsed = self._parsed(model)
        return parsed.maker.cache_rule(parsed.name) if parsed.maker else None

    def price(self, model: str, when: date, provider: str = "") -> Price | None:
        return next((one for one in self.listed(model, provider) if one.applies(when)), None)

    def seller(self, model: str, when: date, provider: str = "") -> str:
        """Whose price applies. Empty if it is the user's own, or if every seller asks the same."""
        if (price := self.price(model, when, provider)) is None:
            return ""
        if price.provider in (LOCAL, FREE):
            return price.provider
        if not any(one is price for one in self._own_or_shipped(model, provider)):
            return f"{price.provider} ({price.source})"
        offers = {
            name: one.rates(when)
            for name in self._sellers(model)
            if (
                one := next((p for p in self._own_or_shipped(model, name) if p.applies(when)), None)
            )
        }
        return price.provider if len(set(offers.values())) > 1 or "" not in offers else ""

    def gap(self, model: str, provider: str = "") -> str | None:
        """Why the shipped prices leave out some or all of this model's requests, if they do."""
        return _listing(self._parsed(model), self._original(provider))[1]

    def rates(
        self,
        model: str,
        when: date,
        prompt: int = 0,
        speed: str = "",
        geo: str = "",
        provider: str = "",
    ) -> Rates | None:
        """None if unpriced at that time, for such a prompt, or in the service tier `speed`."""
        price = self.price(model, when, provider)
        if price is None or prompt > (price.priced_up_to or prompt):
            return None
        if price.provider in (LOCAL, FREE):
            return price.base_rates
        model, provider = self._original(model), self._original(provider)
        parsed, factor = parse_id(model), price.us_multiplier if geo == "us" else Decimal(1)
        # A price that was given for the very spelling already has what its region or suffix adds.
        if (parsed.region or parsed.speed) and not self._is_for_spelling(price, model):
            if parsed.region and parsed.maker:
                factor = parsed.maker.region_multipliers.get(
                    parsed.region, price.regional_multiplier
                )
            if parsed.speed == "fast" and not (price.fast and price.fast.applies(when)):
                return None
            speed = parsed.speed or speed
        if speed not in SPEEDS:
            listed = [price]
            if price.provider and speed not in price.service_tiers:  # it is not the user's own
                listed = self.added.prices(model, provider)
            tiers = (one.tier_multiplier(speed, when, prompt) for one in listed)
            if (tier := next((one for one in tiers if one is not None), None)) is None:
                return None
            factor *= tier
        rates = price.rates(when, prompt, speed == "fast")
        return rates if factor == 1 else rates.times(factor, factor)

    def web_search(self, when: date) -> WebSearch:
        return next(fee for fee in self.web_search_fees if fee.applies(when))

    def cost(self, billed: Billed, rates: Rates, when: date) -> Decimal:
        cost: Decimal = sum(map(mul, billed, rates)) / _MILLION
        if billed.web_searches:
            cost += billed.web_searches * self.web_search(when).per_thousand / 1000
        return cost

    def window(self, model: str, when: date, context: int) -> int | None:
        """The context window to assume: the default, unless `context` shows that it was larger."""
        price = self.price(model, when)
        sizes = [price.window, price.extended_window] if price else []
        if not any(sizes) and (parsed := self._parsed(model)).maker:
            sizes = [imported(parsed.maker.id).windows.get(parsed.name)]
        return next((size for size in sizes if size and size >= context), None)

    def changes(self, models: Iterable[str] | None = None) -> list[datetime]:
        """When a price of these models, or of any, starts or ends at any provider.

        Between two, all their rates stand still, but for `hourly_changes`.
        """
        if models is None:
            return sorted(shipped_changes() | self.own.changes())
        prices = [
            price
            for model in models
            for provider in self._sellers(model)
            for price in self._own_or_shipped(model, provider)
        ]
        return sorted(changes_of(prices, self.web_search_fees))

    def hourly_changes(self, model: str, provider: str, until: datetime) -> set[datetime]:
        """When a price that applies only at some hours starts or ends."""
        found: set[datetime] = set()
        for price in self.listed(model, provider):
            if price.hours:
                start = max(price.since or _FIRST_LOGS, _FIRST_LOGS)
                found.update(price.hours.changes(start, min(price.before or until, until)))
            elif not (price.since or price.before):
                break  # no later one is ever used
        return found

    def threshold(self, model: str, when: date, provider: str = "") -> int | None:
        """The prompt size above which the model's rates are higher or unknown, if there is one."""
        price = self.price(model, when, provider)
        if price is None:
            return None
        tier = price.long_prompt
        return tier.over if tier and tier.applies(when) else price.priced_up_to

    def listed(self, model: str, provider: str = "") -> Iterator[Price]:
        """Every price that it may have. The first that applies at a time wins."""
        yield from self._own_or_shipped(model, provider)
        yield from self.added.prices(self._original(model), self._original(provider))

    def _parsed(self, model: str) -> ModelId:
        return parse_id(self._original(model))

    def _sellers(self, model: str) -> list[str]:
        """The first stands for its maker."""
        return ["", *(one.id for one in catalogue().resellers_of(self.maker(model)))]

    def _own_or_shipped(self, model: str, provider: str) -> Iterator[Price]:
        model, provider = self._original(model), self._original(provider)
        parsed = parse_id(model)
        resold = f"{parsed.reseller}/{parsed.name}"
        for name in (model.lower(), resold, base_name(model), parsed.name):
            yield from self.own.models.get(name, ())
        for name, prices in self.own.models.items() if model.startswith(ANY_PATH) else ():
            if name.rpartition("/")[2] == model.removeprefix(ANY_PATH):
                yield from prices
        if catalogue().is_local(model, provider):
            yield _LOCAL_PRICE
        elif catalogue().is_free(model, provider):
            yield _FREE_PRICE
        else:
            yield from _listing(parsed, provider)[0]

    def _is_for_spelling(self, price: Price, model: str) -> bool:
        parsed = parse_id(model)
        spellings = [model.lower(), *([base_name(model)] if not parsed.region else [])]
        exact = [
            *(self.own.models.get(name, []) for name in spellings),
            (listing([price.provider], [parsed.bare]) or ([], None))[0],
            *self.added.sellers(short_id(model)).values(),
        ]
        return any(one is price for prices in exact for one in prices)


def _listing(model: ModelId, provider: str) -> tuple[list[Price], str | None]:
    """The shipped prices of the seller that decides the model's, and why any are missing."""
    resellers = catalogue().resellers_of(model.maker)
    reseller = next((one.id for one in resellers if provider.lower() in one.names), model.reseller)
    # A dated version may have a price of its own.
    found = listing([reseller, model.maker.id if model.maker else ""], [model.bare, model.name])
    return found or ([], None)
