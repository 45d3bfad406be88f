"""Adds up a book's responses between the times at which a price or a key changes.

Sums of all threads are cut into days and stored, so a repeat adds up only the days that changed.
"""

from bisect import bisect_right
from collections import defaultdict
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import midnight, next_period
from tokenbook.engine.keys.registry import Key
from tokenbook.ledger.read.sums import Span, Sums
from tokenbook.sources.registry import SOURCES


class Stretch(NamedTuple):
    """The sums of every response in a span. Their `time` is that of the first."""

    since: int
    until: int
    thresholds: dict[int, int | None]  # by tariff: where its sums were divided
    sums: list[Sums]


def sums_for(book: Book, keys: list[Key], threads: frozenset[int] | None) -> list[Sums]:
    """Of these threads or of all, cut finely enough to be grouped by any of the keys."""
    adder, span = _Adder(book, keys, threads), book.span or Span()
    # A redacted view passes on only records, so stored results are out of its reach.
    can_store = threads is None and not (book.query.redact or any(key.cuts for key in keys))
    split = {column for key in keys for column in key.columns(book)}
    periods = {key.period for key in keys if key.period}
    if can_store and not split:
        found = _sums_in(_days(book, "days", adder, span))
    elif can_store and split == {"thread"}:
        days = _days(book, "days by thread", adder, span)
        found = _sums_in(days) if "day" in periods else adder.joined(days, periods)
    else:
        found = _sums_in(adder.stretches(span, periods))
    return found if book.span else found + adder.sums(None)


def _sums_in(stretches: list[Stretch]) -> list[Sums]:
    return [sums for stretch in stretches for sums in stretch.sums]


def _days(book: Book, name: str, adder: "_Adder", span: Span) -> list[Stretch]:
    """A stored day is checked against today's zone and prices, so it needs no record of either."""
    year = timedelta(365) // timedelta(milliseconds=1)
    offsets = [book.moment(55 * year + half).utcoffset() for half in (0, year // 2)]
    days = book.view.results.by_stretch(name, offsets, Stretch)  # which keeps zones apart
    stored: list[Stretch] = []
    new: list[Stretch] = []
    position = span.start
    for stretch in days.ending_in(span):
        if adder.would_give(stretch, position):
            if position < stretch.since:
                new += adder.stretches(Span(position, stretch.since), {"day"})
            stored.append(stretch)
            position = stretch.until
    new += adder.stretches(Span(position, span.end), {"day"})
    # A day that the query's own limits may have cut short would not serve the next one.
    for one in new:
        if one.until < span.end and not 0 < one.since == span.start:
            days.put(Span(one.since, one.until), one)
    return sorted(stored + new, key=lambda stretch: stretch.until)


class _Adder:
    def __init__(self, book: Book, keys: list[Key], threads: frozenset[int] | None) -> None:
        self._book, self._threads = book, threads
        self._first_weekday = book.first_weekday
        self._split = {column for key in keys for column in key.columns(book)}
        # What these agents log depends on their version, which is among the labels.
        roots = book.view.roots
        self._labelled = {n for n, root in roots.items() if SOURCES[root.source].logged_since}
        cuts = [time for key in keys if key.cuts for time in key.cuts(book)]
        self._cuts = sorted([Span().end, *cuts, *book.pricer.changes])
        self._tariffs = tariffs = book.tariffs
        self._threshold = cache(lambda n, era: book.pricer.tiers(tariffs[n], era).threshold)

    def stretches(self, span: Span, periods: set[str]) -> list[Stretch]:
        """They follow each other without a hole, up to the last response."""
        found, (start, end) = [], span
        while (first := self._book.view.first_time(Span(start, end), self._threads)) is not None:
            until = min(end, self._next_cut(first, periods))
            sums = self.sums(Span(first, until))
            era = self._book.pricer.era(first)
            thresholds = {one.tariff: self._threshold(one.tariff, era) for one in sums}
            found.append(Stretch(start, until, thresholds, sums))
            start = until
        return found

    def sums(self, span: Span | None) -> list[Sums]:
        view, era = self._book.view, self._book.pricer.era(span and span.start)
        by_threshold = defaultdict(list)
        for tariff in self._tariffs:
            by_threshold[self._threshold(tariff, era)].append(tariff)
        return [
            sums
            for over, tariffs in by_threshold.items()
            for sums in view.sums(
                span,
                tariffs,
                threshold=over,
                threads=self._threads,
                split=self._split,
                labelled_roots=self._labelled,
            )
        ]

    def joined(self, days: list[Stretch], periods: set[str]) -> list[Sums]:
        """The sums that `stretches` would give for these periods, made from those of their days."""
        found: dict[tuple[object, ...], Sums] = {}
        start = until = 0
        for day in days:
            if (first := day.sums[0].time or 0) >= until:
                start, until = first, self._next_cut(first, periods)
            for one in day.sums:
                key = start, one.root, one.tariff, one.over_threshold, one.thread, one.labels
                found[key] = one.after(found.get(key), start)
        return [found[key] for key in sorted(found)]

    def would_give(self, stored: Stretch, start: int) -> bool:
        """Whether its responses lie after `start`, in one day, and are divided as prices ask."""
        first = stored.sums[0].time or 0
        era = self._book.pricer.era(first)
        return (
            start <= first
            and stored.until <= self._next_cut(first, {"day"})
            and all(self._threshold(n, era) == over for n, over in stored.thresholds.items())
        )

    def _next_cut(self, time: int, periods: set[str]) -> int:
        day, zone = self._book.moment(time).date(), self._book.zone
        ends = [midnight(next_period(period, day, self._first_weekday), zone) for period in periods]
        return min([self._cuts[bisect_right(self._cuts, time)], *(e for e in ends if e > time)])
