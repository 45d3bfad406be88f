"""What a status line was told, without what cannot be true. A merged dump may hold anything."""

from datetime import UTC
from itertools import groupby
from operator import itemgetter

from tokenbook.core import pace
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import moment
from tokenbook.model.records import Reading, Sample


def is_outgrown(seen: Reading | Sample) -> bool:
    return bool(seen.window and (seen.context or 0) > seen.window)


def sample_window(book: Book, sample: Sample) -> int | None:
    """The recorded window if it holds the context, or else one of the model's that does."""
    if sample.window and not is_outgrown(sample):
        return sample.window
    return book.prices.window(sample.model, moment(sample.time, UTC).date(), sample.context)


def limit_readings(book: Book, limit: str, resets_after: int) -> list[tuple[int, int, float]]:
    """When its window resets, the time and the percentage, of every plausible reading."""

    def is_plausible(resets: int, time: int, percentage: float) -> bool:
        is_percentage = pace.plausible_percentage(percentage) is not None
        return is_percentage and bool(pace.plausible_reset(limit, resets, time / 1000))

    readings = book.view.facts.limit_readings(limit, resets_after)
    found: list[tuple[int, int, float]] = []
    for resets, group in groupby(readings, itemgetter(0)):
        window = list(group)
        # If the earliest time and both extremes are plausible, so is every reading of the window.
        earliest, levels = window[0][1], set(map(itemgetter(2), window))
        if not all(is_plausible(resets, earliest, one) for one in (min(levels), max(levels))):
            window = [one for one in window if is_plausible(*one)]
        found += window
    return found
