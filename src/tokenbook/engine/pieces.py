"""The selected responses, priced, in pieces small enough that one set of rates covers each.

Within a piece the cost is linear in the tokens, so pricing its sums gives exactly the sum of
its responses' prices.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, date
from decimal import Decimal

from msgspec import Struct

from tokenbook.engine.book import Book, Selection
from tokenbook.engine.measures import Measures
from tokenbook.engine.periods import midnight, moment, next_period
from tokenbook.ledger.view import Request, Span, Sums
from tokenbook.model.records import Tariff, Usage
from tokenbook.pricing.rates import Rates
from tokenbook.pricing.table import Billed, PriceTable

WEB_SEARCH = "web search"


class Piece(Struct, frozen=True):
    day: date | None  # a local day in the piece's period; None if the time is unknown
    tariff: Tariff
    sums: Sums
    measures: Measures
    rates: Rates | None


def priced_pieces(
    book: Book,
    selection: Selection,
    periods: Collection[str],
    by_thread: bool,
    by_labels: bool,
    cuts: Iterable[int] = (),
) -> Iterator[Piece]:
    """No piece straddles `periods` or `cuts`, or mixes threads or labels if asked not to."""
    tariffs = book.view.tariffs()
    tiers: dict[date, dict[int | None, list[int]]] = {}
    for span, price_day in _spans(book, selection, periods, cuts):
        day = moment(span.start, book.zone).date() if span else None
        if price_day not in tiers:
            tiers[price_day] = defaultdict(list)
            for number, tariff in tariffs.items():
                tiers[price_day][book.prices.threshold(tariff.model, price_day)].append(number)
        for threshold, numbers in tiers[price_day].items():
            for sums in book.view.sums(
                span,
                numbers,
                threshold=threshold,
                threads=selection.threads,
                by_thread=by_thread,
                by_labels=by_labels,
            ):
                tariff = tariffs[sums.tariff]
                prompt = threshold + 1 if threshold and sums.over_threshold else 0
                rates = book.prices.rates(tariff.model, price_day, prompt, tariff.speed, tariff.geo)
                yield Piece(
                    day, tariff, sums, _measures(sums, rates, book.prices, price_day), rates
                )


def _spans(
    book: Book, selection: Selection, periods: Collection[str], cuts: Iterable[int]
) -> Iterator[tuple[Span | None, date]]:
    """Stretches of time that hold responses, each with the day on which its prices began."""
    changes = [(midnight(day, UTC), day) for day in book.prices.change_days()]
    start, end = selection.span or Span()
    fixed = sorted([end, *cuts, *(time for time, _ in changes)])
    while (first := book.view.first_time(Span(start, end), selection.threads)) is not None:
        day = moment(first, book.zone).date()
        ends = [midnight(next_period(period, day), book.zone) for period in periods]
        start = min([fixed[bisect_right(fixed, first)], *(cut for cut in ends if cut > first)])
        yield Span(first, start), max([date.min, *(d for time, d in changes if time <= first)])
    if selection.span is None:
        yield None, moment(book.now, UTC).date()


def billed(counts: Sums | Request | Usage) -> Billed:
    hour = counts.cache_write_1h
    short = counts.cache_write - hour
    return Billed(counts.input, short, hour, counts.cache_read, counts.output, counts.web_searches)


def prompt_tokens(counts: Request | Usage) -> int:
    return counts.input + counts.cache_write + counts.cache_read


def cost_by_kind(pieces: Iterable[Piece]) -> dict[str, float]:
    """What each kind of token cost, and web searches if any did, over the priced responses."""
    kinds = ("input", "cache write", "cache write", "cache read", "output")
    costs = dict.fromkeys(kinds, Decimal(0))
    whole = Decimal(0)
    for piece in pieces:
        whole += piece.measures.priced_usd
        for kind, count, rate in zip(kinds, billed(piece.sums), piece.rates or (), strict=False):
            costs[kind] += count * rate / 10**6
    if fees := whole - sum(costs.values()):
        costs[WEB_SEARCH] = fees
    return {kind: float(cost) for kind, cost in costs.items()}


def _measures(sums: Sums, rates: Rates | None, prices: PriceTable, day: date) -> Measures:
    return Measures(
        responses=sums.responses,
        input_tokens=sums.input,
        output_tokens=sums.output,
        cache_write_tokens=sums.cache_write,
        cache_read_tokens=sums.cache_read,
        cache_write_1h_tokens=sums.cache_write_1h,
        web_searches=sums.web_searches,
        unpriced_responses=0 if rates else sums.responses,
        unfinished_responses=sums.responses - sums.finished,
        priced_usd=prices.cost(billed(sums), rates, day) if rates else Decimal(0),
    )
