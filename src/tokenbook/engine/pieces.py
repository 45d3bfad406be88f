"""The responses that a book covers, priced, in pieces that one set of rates covers each.

Within a piece the cost is linear in the tokens, so pricing its sums gives exactly the sum of
its responses' prices.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC
from decimal import Decimal

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.filters import chosen_threads, other_filters
from tokenbook.engine.keys import KEYS, Key
from tokenbook.engine.measures import Measures
from tokenbook.engine.periods import midnight, next_period
from tokenbook.engine.pricer import Price, billed
from tokenbook.ledger.view import Span, Sums
from tokenbook.model.records import Tariff

WEB_SEARCH = "web search"


class Piece(Struct, frozen=True):
    sums: Sums
    tariff: Tariff
    price: Price | None
    measures: Measures


def priced_pieces(book: Book, keys: Collection[str] = ()) -> list[Piece]:
    """Cut finely enough to be grouped by any of these keys."""
    view, pricer, tariffs = book.view, book.pricer, book.kept("tariffs", book.view.tariffs)
    threads, keeps = chosen_threads(book), other_filters(book)
    filtered = [KEYS[key] for key in book.query.where if not KEYS[key].has]
    used = [*(KEYS[key] for key in keys), *filtered]
    split = {column for key in used for column in key.split}
    found: list[Sums] = []
    for span in _spans(book, used, threads):
        time = span.start if span else None
        by_threshold = defaultdict(list)
        for number, tariff in tariffs.items():
            by_threshold[pricer.tiers(tariff, time).threshold].append(number)
        for threshold, numbers in by_threshold.items():
            found += view.sums(span, numbers, threshold=threshold, threads=threads, split=split)
    if "thread" in split:
        book.threads.load({sums.thread for sums in found})
    return [_piece(book, sums, tariffs[sums.tariff]) for sums in filter(keeps, found)]


def _spans(book: Book, keys: list[Key], threads: frozenset[int] | None) -> Iterator[Span | None]:
    """Stretches of time that hold responses, within which no price and no key changes."""
    start, end = book.span or Span()
    cuts = [time for key in keys if key.cuts for time in key.cuts(book)]
    fixed = sorted([end, *cuts, *(midnight(day, UTC) for day in book.prices.change_days())])
    while (first := book.view.first_time(Span(start, end), threads)) is not None:
        day = book.moment(first).date()
        ends = [midnight(next_period(key.period, day), book.zone) for key in keys if key.period]
        start = min([fixed[bisect_right(fixed, first)], *(cut for cut in ends if cut > first)])
        yield Span(first, start)
    if book.span is None:
        yield None


def _piece(book: Book, sums: Sums, tariff: Tariff) -> Piece:
    tiers = book.pricer.tiers(tariff, sums.time)
    price = tiers.long if sums.over_threshold else tiers.base
    measures = Measures(
        responses=sums.responses,
        input_tokens=sums.input,
        output_tokens=sums.output,
        cache_write_tokens=sums.cache_write,
        cache_read_tokens=sums.cache_read,
        cache_write_1h_tokens=sums.cache_write_1h,
        web_searches=sums.web_searches,
        unpriced_responses=0 if price else sums.responses,
        unfinished_responses=sums.responses - sums.finished,
        priced_usd=book.pricer.exact_cost(sums, price) if price else Decimal(0),
    )
    return Piece(sums, tariff, price, measures)


def cost_by_kind(pieces: Iterable[Piece]) -> dict[str, float]:
    """What each kind of token cost, and web searches if any did, over the priced responses."""
    kinds = ("input", "cache write", "cache write", "cache read", "output")
    costs = dict.fromkeys(kinds, Decimal(0))
    whole = Decimal(0)
    for piece in pieces:
        whole += piece.measures.priced_usd
        rates = piece.price.rates if piece.price else ()
        for kind, count, rate in zip(kinds, billed(piece.sums), rates, strict=False):
            costs[kind] += count * rate / 10**6
    if fees := whole - sum(costs.values()):
        costs[WEB_SEARCH] = fees
    return {kind: float(cost) for kind, cost in costs.items()}
