"""The prices that apply on a day."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date
from decimal import Decimal
from operator import attrgetter

from msgspec import Struct

from tokenbook.core import paths
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import first_day, midnight, moment
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import grouped
from tokenbook.pricing.makers import CLIENTS_MAKER, catalogue
from tokenbook.pricing.rates import Price, Rates, WebSearch
from tokenbook.pricing.shipped import imported
from tokenbook.pricing.table import PriceTable
from tokenbook.reports.listing import COST, Sorts, arranged


class ModelRates(Struct, frozen=True):
    model: str
    maker: str | None
    price: Price
    rates: Rates
    long_prompt_over: int | None
    long_prompt_rates: Rates | None
    fast_multiplier: Decimal | None
    service_tiers: dict[str, Decimal]  # multipliers
    gap: str | None  # why some of its requests have no price


class PriceList(Struct, frozen=True):
    day: date
    models: list[ModelRates]
    in_table: list[ModelRates]
    selection: str  # which they are, if the table does not have them all
    counts: dict[str, int]  # of the priced models, by maker, if the table does not have them all
    web_search: WebSearch
    unpriced: list[str]  # of those that were asked for
    gaps: dict[str, str | None]  # why a model that the table would have is unpriced, if known
    user_file: str


SORTS: Sorts[ModelRates] = {
    COST: lambda one: float(one.rates.input + one.rates.output),
    "input": lambda one: float(one.rates.input),
    "output": lambda one: float(one.rates.output),
    "model": attrgetter("model"),
}


def compute(
    book: Book,
    models: Sequence[str],
    date: str,
    sort: str | None,
    top: int | None,
    maker: str | None = None,
    provider: str | None = None,
    all: bool = False,
) -> PriceList:
    """For these model ids, or with none for every model that has a price."""
    try:
        day = moment(midnight(first_day(date, UTC, book.now), UTC), UTC).date()
    except ValueError as error:
        raise BadInput(str(error), "--date") from error
    table = book.prices

    def priced(names: Sequence[str]) -> list[ModelRates]:
        found = (_rates(table, name, day, provider or "") for name in names)
        return [one for one in found if one and maker in (None, one.maker)]

    def gaps(names: Sequence[str]) -> dict[str, str | None]:
        missing = (name for name in names if not table.price(name, day, provider or ""))
        return {name: table.gap(name, provider or "") for name in missing}

    every = priced(models or sorted(_sold_by(table, provider)))
    listed = in_table = arranged(every, SORTS, sort, top)
    wanted, selection, counts = models, "", Counter[str]()
    if not (models or maker or provider or all or sort or top):
        used = _used_models(book.workspace)
        in_table = priced(sorted({*(used or table.models_of(CLIENTS_MAKER)), *table.own.models}))
        wanted, selection = used, "the models in your history" if used else "Claude's models"
        counts.update(one.maker for one in every if one.maker)
    return PriceList(
        day,
        listed,
        in_table,
        selection,
        dict(counts.most_common()),
        table.web_search(day),
        list(gaps(models)),
        gaps(wanted),
        paths.prices_file(book.workspace.home),
    )


def _sold_by(table: PriceTable, provider: str | None) -> Sequence[str]:
    if provider is None:
        return list(table.models)
    resellers = {one.id for one in catalogue().resellers}
    return list(imported(provider).models if provider in resellers else table.models_of(provider))


def _used_models(workspace: Workspace) -> list[str]:
    """A price list neither reads logs nor depends on a sound ledger."""
    if not os.path.exists(paths.ledger_file(workspace.home)):
        return []
    try:
        with open_book(workspace.changed(syncing=Syncing(is_automatic=False))) as book:
            return sorted(row.key[0] for row in grouped(book, ["model"]).rows if row.key[0])
    except TokenbookError:
        return []


def _rates(table: PriceTable, model: str, day: date, provider: str) -> ModelRates | None:
    price, base = table.price(model, day, provider), table.rates(model, day, provider=provider)
    if not (price and base):
        return None
    over, maker = table.threshold(model, day, provider), table.maker(model)
    return ModelRates(
        model,
        maker.id if maker else None,
        price,
        base,
        over,
        table.rates(model, day, over + 1, provider=provider) if over else None,
        price.fast.multiplier if price.fast and price.fast.applies(day) else None,
        {name: tier.multiplier for name, tier in price.service_tiers.items() if tier.applies(day)},
        table.gap(model, provider) if price.priced_up_to else None,
    )
