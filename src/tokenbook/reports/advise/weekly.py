"""How many points of the weekly limit a dollar at list price has taken, for this user."""

from collections import defaultdict

from msgspec import Struct

from tokenbook.analysis.readings.plausible import limit_readings
from tokenbook.core.pace import SAME_RESET_SECONDS
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import DAY_MS, future_start
from tokenbook.engine.totals.grouping import totals
from tokenbook.ledger.read.view import Span
from tokenbook.reports.advise.scope import Scope, time_of

_LEAST_POINTS, _LEAST_LEVELS = 10, 5  # percentages come rounded, so a small rise says little
_MOST_UNPRICED = 0.05
_WEEK_MS = 7 * DAY_MS


class WeeklyLimit(Struct, frozen=True):
    points: float  # that the readings saw it rise
    cost_usd: float  # of the whole account's responses in that time
    is_lower_bound: bool
    weeks: float  # that the scope covers; a shorter one counts as one

    def points_a_week(self, saving_usd: float) -> float:
        return round(saving_usd * self.points / self.cost_usd / self.weeks, 3)


def weekly_limit(scope: Scope) -> WeeklyLimit | None:
    """From the windows that overlap the scope. None without enough readings."""
    book = scope.book
    if not (times := [time for one in scope.pieces if (time := one.sums.first_time)]):
        return None
    active = Span(min(times), max(map(time_of, scope.pieces)))
    points, spent, levels = 0.0, Measures(), 0
    for readings in _windows(book, active):
        (start, first), (end, highest) = readings[0], max(readings, key=lambda one: one[1])
        used = totals(book.whole().within(Span(start + 1, end + 1))) if end > start else None
        if used and used.priced_usd and used.unpriced_responses <= _MOST_UNPRICED * used.responses:
            points, spent = points + highest - first, total([spent, used])
            levels += len({level for _, level in readings if level >= first})
    if points < _LEAST_POINTS or levels < _LEAST_LEVELS:
        return None
    weeks = max((active.end - active.start) / _WEEK_MS, 1)
    return WeeklyLimit(points, float(spent.priced_usd), spent.is_lower_bound, weeks)


def _windows(book: Book, active: Span) -> list[list[tuple[int, float]]]:
    """The times and percentages of each window's readings, oldest first."""
    windows: dict[int, list[tuple[int, float]]] = defaultdict(list)
    current, future = 0, future_start(book.now)
    for resets, time, percentage in limit_readings(book, "seven_day", active.start // 1000):
        current = resets if resets - current > SAME_RESET_SECONDS else current
        if time < future and 1000 * current - _WEEK_MS <= active.end:
            windows[current].append((time, percentage))
    return [sorted(readings) for readings in windows.values()]
