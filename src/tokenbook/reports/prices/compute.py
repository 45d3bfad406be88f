"""The prices that apply on a day."""

from collections.abc import Sequence
from datetime import UTC, date
from decimal import Decimal
from operator import attrgetter

from msgspec import Struct

from tokenbook.core import paths
from tokenbook.core.errors import BadInput
from tokenbook.engine.book import Book
from tokenbook.engine.periods import first_day, midnight, moment
from tokenbook.model.records import Tariff
from tokenbook.pricing.rates import Price, Rates, WebSearch
from tokenbook.reports.listing import COST, Sorts, arranged


class ModelRates(Struct, frozen=True):
    model: str
    price: Price
    rates: Rates
    long_prompt_over: int | None
    long_prompt_rates: Rates | None
    fast_multiplier: Decimal | None
    service_tiers: dict[str, Decimal]  # multipliers


class PriceList(Struct, frozen=True):
    day: date
    models: list[ModelRates]
    web_search: WebSearch
    unpriced: list[str]
    user_file: str


SORTS: Sorts[ModelRates] = {
    COST: lambda one: float(one.rates.input + one.rates.output),
    "input": lambda one: float(one.rates.input),
    "output": lambda one: float(one.rates.output),
    "model": attrgetter("model"),
}


def compute(
    book: Book, models: Sequence[str], date: str, sort: str | None, top: int | None
) -> PriceList:
    """For these model ids, or with none for every model that has a price."""
    try:
        time = midnight(first_day(date, UTC, book.now), UTC)
    except ValueError as error:
        raise BadInput(str(error), "--date") from error
    table, day = book.prices, moment(time, UTC).date()
    listed, unpriced = [], []
    for model in models or sorted(table.models):
        price, (over, base, long) = (
            table.price(model, day),
            book.pricer.tiers(Tariff(model, "", ""), time),
        )
        if price and base:
            fast = price.fast.multiplier if price.fast and price.fast.applies(day) else None
            tiers = {
                name: tier.multiplier
                for name, tier in price.service_tiers.items()
                if tier.applies(day)
            }
            long_rates = long.rates if long else None
            listed.append(ModelRates(model, price, base.rates, over, long_rates, fast, tiers))
        elif models:
            unpriced.append(model)
    shown, user_file = arranged(listed, SORTS, sort, top), paths.prices_file(book.workspace.home)
    return PriceList(day, shown, table.web_search(day), unpriced, user_file)
