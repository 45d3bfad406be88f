"""How many points of the weekly limit a dollar at list price has taken, for this user."""

from typing import NamedTuple

from msgspec import Struct

from tokenbook.analysis.readings.limit_windows import Accounts
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import DAY_MS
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
    source: str

    def points_a_week(self, saving_usd: float) -> float:
        return round(saving_usd * self.points / self.cost_usd / self.weeks, 3)


class Rise(NamedTuple):
    span: Span  # of the responses that came between its two readings
    points: float
    levels: int


def rises(book: Book, span: Span, is_cut: bool = False) -> list[Rise]:
    """One for each weekly window that overlaps `span`, or with `is_cut` for its part in `span`.

    There are none if several accounts took turns, since a point of one is not a point of another.
    """
    weekly = Accounts(book.within(span), shortest=_WEEK_MS // 1000).windows
    windows = [one for one in weekly if one.limit == "seven_day"]  # not that of one model
    if len({one.account for one in windows}) > 1:
        return []
    found = []
    for window in windows:
        if seen := [
            one for one in window.readings if not is_cut or span.start <= one[0] < span.end
        ]:
            (start, first), (end, highest) = seen[0], max(seen, key=lambda one: one[1])
            levels = len({level for _, level in seen if level >= first})
            found += (
                [Rise(Span(start + 1, end + 1), highest - first, levels)] if end > start else []
            )
    return found


def are_enough(found: list[Rise]) -> bool:
    points, levels = sum(one.points for one in found), sum(one.levels for one in found)
    return points >= _LEAST_POINTS and levels >= _LEAST_LEVELS


def weekly_limit(scope: Scope) -> WeeklyLimit | None:
    """From the windows that overlap the scope. None without enough readings."""
    if not (times := [time for one in scope.pieces if (time := one.sums.first_time)]):
        return None
    book, active = scope.book.whole(), Span(min(times), max(map(time_of, scope.pieces)) + 1)
    priced: dict[Rise, Measures] = {}
    for rise in rises(book, active):
        used = totals(book.within(rise.span))
        if used.priced_usd and used.unpriced_responses <= _MOST_UNPRICED * used.responses:
            priced[rise] = used
    if not are_enough(list(priced)):
        return None
    spent, weeks = total(priced.values()), max((active.end - active.start) / _WEEK_MS, 1)
    points = float(sum(one.points for one in priced))
    return WeeklyLimit(points, float(spent.priced_usd), spent.is_lower_bound, weeks, scope.source)
