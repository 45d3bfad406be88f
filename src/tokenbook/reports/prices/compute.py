"""The prices that apply on a day."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, date, timedelta
from decimal import Decimal
from operator import attrgetter

from msgspec import Struct

from tokenbook.core import paths
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import first_day, midnight, moment
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.pricing.makers import CLIENTS_MAKER, catalogue
from tokenbook.pricing.rates import Price, Rates, WebSearch
from tokenbook.pricing.shipped import imported, written
from tokenbook.pricing.table import PriceTable
from tokenbook.pricing.times import Hours, instant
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
    by_hour: list[tuple[Hours, Rates]]  # its other prices on that day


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
    table, provider = book.prices, provider or ""

    def priced(used: Iterable[tuple[str, str]]) -> list[ModelRates]:
        found = (_rates(table, name, day, seller) for name, seller in used)
        alike = {(one.model, one.rates): one for one in found if one and maker in (None, one.maker)}
        return list(alike.values())

    def gaps(used: Iterable[tuple[str, str]]) -> dict[str, str | None]:
        missing = ((name, seller) for name, seller in used if not _rates(table, name, day, seller))
        return {name: table.gap(name, seller) for name, seller in missing}

    asked = [(name, provider) for name in models]
    every = priced(asked or ((name, provider) for name in sorted(_sold_by(table, provider))))
    listed = in_table = arranged(every, SORTS, sort, top)
    wanted, selection, counts = asked, "", Counter[str]()
    if not (models or maker or provider or all or sort or top):
        used = sorted({(one.tariff.model, one.tariff.provider) for one in _history(book.workspace)})
        names = table.own.models if used else table.models_of(CLIENTS_MAKER)
        in_table = priced(sorted({*used, *((name, "") for name in names)}))
        wanted, selection = used, "the models in your history" if used else "Claude's models"
        counts.update(one.maker for one in every if one.maker)
    return PriceList(
        day,
        listed,
        in_table,
        selection,
        dict(counts.most_common()),
        table.web_search(day),
        list(gaps(asked)),
        gaps(wanted),
        paths.prices_file(book.workspace.home),
    )


def _sold_by(table: PriceTable, provider: str) -> Sequence[str]:
    if not provider:
        return list(table.models)
    if provider in (one.id for one in catalogue().resellers):
        return [*written(provider).models, *imported(provider).models]
    return list(table.models_of(provider))


def _history(workspace: Workspace) -> list[Piece]:
    """A price list neither reads logs nor depends on a sound ledger."""
    if not os.path.exists(paths.ledger_file(workspace.home)):
        return []
    try:
        with open_book(workspace.changed(syncing=Syncing(is_automatic=False))) as book:
            return [one for one in priced_pieces(book.at_list_price()) if one.tariff.model]
    except TokenbookError:
        return []


def unpriced_models(workspace: Workspace) -> list[str]:
    """Those of which some stored response has no price."""
    return sorted({one.tariff.model for one in _history(workspace) if not one.price})


def _rates(table: PriceTable, model: str, on: date, provider: str) -> ModelRates | None:
    """The price at the start of that day, with the others of that day where they go by the hour."""
    start = instant(on)
    end = start + timedelta(1) if on < date.max else start
    changes = (one for one in table.hourly_changes(model, provider, end) if start < one < end)
    prices = {at: table.price(model, at, provider) for at in (start, *sorted(changes))}
    day = next((at for at, one in prices.items() if one and not one.hours), start)
    by_hour = {
        one.hours: rates
        for at, one in prices.items()
        if one and one.hours and (rates := table.rates(model, at, provider=provider))
    }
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
        list(by_hour.items()),
    )
