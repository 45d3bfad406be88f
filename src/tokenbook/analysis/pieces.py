"""The selected responses, priced, in pieces small enough that one set of rates covers each.

Within a piece the cost is linear in the tokens, so pricing its sums gives exactly the sum of
its responses' prices.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, date
from decimal import Decimal

from msgspec import Struct

from tokenbook.analysis.book import Book, Selection
from tokenbook.analysis.measures import Measures
from tokenbook.analysis.periods import midnight, moment, next_period
from tokenbook.ledger.view import Span, Sums
from tokenbook.pricing.table import Billed, PriceTable
from tokenbook.sources.records import Tariff


class Piece(Struct, frozen=True):
    day: date | None  # a local day in the piece's period; None if the time is unknown
    tariff: Tariff
    sums: Sums
    measures: Measures


def priced_pieces(
    book: Book, selection: Selection, periods: Collection[str], by_thread: bool, by_labels: bool
) -> Iterator[Piece]:
    """No piece straddles one of `periods`, or mixes threads or labels if those are asked for."""
    tariffs = book.view.tariffs()
    tiers: dict[date, dict[int | None, list[int]]] = {}
    for span, price_day in _spans(book, selection, periods):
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
                measures = _measures(sums, tariff, prompt, book.prices, price_day)
                yield Piece(day, tariff, sums, measures)


def _spans(
    book: Book, selection: Selection, periods: Collection[str]
) -> Iterator[tuple[Span | None, date]]:
    """Stretches of time that hold responses, each with the day on which its prices began."""
    changes = [(midnight(day, UTC), day) for day in book.prices.change_days()]
    start, end = selection.span or Span()
    while (first := book.view.first_time(Span(start, end))) is not None:
        day = moment(first, book.zone).date()
        cuts = [time for time, _ in changes]
        cuts += [midnight(next_period(period, day), book.zone) for period in periods]
        start = min([end, *(cut for cut in cuts if cut > first)])
        yield Span(first, start), max([date.min, *(d for time, d in changes if time <= first)])
    if selection.span is None:
        yield None, moment(book.now, UTC).date()


def _measures(sums: Sums, tariff: Tariff, prompt: int, prices: PriceTable, day: date) -> Measures:
    rates = prices.rates(tariff.model, day, prompt, tariff.speed, tariff.geo)
    hour = sums.cache_write_1h
    billed = Billed(
        sums.input, sums.cache_write - hour, hour, sums.cache_read, sums.output, sums.web_searches
    )
    return Measures(
        responses=sums.responses,
        input_tokens=sums.input,
        output_tokens=sums.output,
        cache_write_tokens=sums.cache_write,
        cache_read_tokens=sums.cache_read,
        cache_write_1h_tokens=hour,
        web_searches=sums.web_searches,
        unpriced_responses=0 if rates else sums.responses,
        unfinished_responses=sums.responses - sums.finished,
        priced_usd=prices.cost(billed, rates, day) if rates else Decimal(0),
    )
