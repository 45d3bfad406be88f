"""One window of a limit: how its percentage rose, how fast, and the requests that it refused."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from tokenbook.analysis.readings.limit_windows import Accounts, SeenWindow
from tokenbook.core import pace
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.totals.grouping import totals
from tokenbook.ledger.read.view import Span
from tokenbook.reports.limits.filling import Filling
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import STATUS_LINE

_RESPONSE_MS, _LONG_IDLE_MS, _LARGE_RISE = 120_000, 600_000, 5
_LARGE_REQUEST = 30_000  # tokens that were not read from the cache
_LOG_LAG_MS = 2000  # between a response and the reading that its own log gives with it
_RATE_MARGIN = 3  # how much more of a limit a dollar may use than it did earlier in the window
# How far back the recent pace looks. It needs readings over at least a sixth of that.
_RECENT_MS = {"five_hour": 3_600_000, "seven_day": 8 * 3_600_000}
OLD_READING = timedelta(minutes=30)

Readings = Sequence[tuple[int, float]]  # the time and the percentage of each


class Rise(Struct, frozen=True):
    """A rise of the percentage that nothing on this machine accounts for."""

    start: datetime
    end: datetime
    points: float
    responses: int  # the small ones that brought the new reading


class Pace(Struct, frozen=True):
    since: datetime
    points: float  # by which the percentage has risen since then
    runs_out_at: datetime | None  # None if the window resets first


class Window(Struct, frozen=True):
    source: str
    limit: str
    name: str
    account: int  # from 1, in the order in which they were first seen
    start: datetime
    resets_at: datetime
    was_reset_early: bool
    history: list[tuple[datetime, float]]  # each new high of the percentage, then the last reading
    average_pace: Pace | None  # None while too little of the window has passed
    recent_pace: Pace | None
    is_current: bool
    unexplained: list[Rise]
    filling: Filling
    hit_at: datetime | None  # when it last refused a request, if that was after its last reading

    @property
    def percentage(self) -> float:
        return self.history[-1][1]

    @property
    def last_seen(self) -> datetime:
        return self.history[-1][0]

    @property
    def runs_out_at(self) -> datetime | None:
        return self.average_pace.runs_out_at if self.average_pace else None


def has_status_line(source: str) -> bool:
    """Such a source's readings come from there, and its 5-hour blocks can stand in for them."""
    return source in sources_with(STATUS_LINE)


def name_of(source: str, seen: SeenWindow, accounts: Accounts) -> str:
    words = [pace.LIMIT_LABELS[seen.limit].removesuffix(" limit")]
    if not has_status_line(source):
        words.insert(0, titles([source]))
    if len(accounts.names) > 1:
        words.append(f"(account {accounts.number(seen.account)})")
    return " ".join(words)


def highs(seen: Readings) -> list[tuple[int, float]]:
    """Each new high, then the last reading of it. An idle session repeats an old percentage."""
    history, confirmed = [seen[0]], seen[0][0]
    for time, percentage in seen:
        if percentage > history[-1][1]:
            history.append((time, percentage))
        if percentage == history[-1][1]:
            confirmed = time
    if confirmed > history[-1][0]:
        history.append((confirmed, history[-1][1]))
    return history


def average_pace(book: Book, seen: SeenWindow, history: Readings) -> Pace | None:
    time, percentage = history[-1]
    resets = seen.levels[-1].resets_at
    # After a fall of the percentage, the window is shorter than its limit's usual length.
    usual_start = resets - pace.LIMIT_SECONDS[seen.limit]
    is_cut = seen.span.start / 1000 > usual_start + pace.SAME_RESET_SECONDS
    if is_cut or not pace.has_pace(seen.limit, percentage, resets, time / 1000):
        return None
    end = pace.exhausted_at(seen.limit, percentage, resets, time / 1000)
    runs_out_at = None if end is None else book.moment(int(1000 * end))
    return Pace(book.moment(seen.span.start), percentage, runs_out_at)


def recent_pace(book: Book, seen: SeenWindow, history: Readings) -> Pace | None:
    (time, percentage), length = history[-1], _RECENT_MS[seen.limit]
    since, before = next(one for one in history if one[0] >= time - length)
    if time - since < length / 6 or percentage <= before:
        return None
    end = time + int((time - since) * max(100 - percentage, 0) / (percentage - before))
    runs_out_at = book.moment(end) if end < seen.span.end else None
    return Pace(book.moment(since), percentage - before, runs_out_at)


def unexplained_rises(book: Book, source: str, seen: SeenWindow) -> list[Rise]:
    """Rises between two readings with no work between them, and too little work before them.

    A reading can stay unchanged through a whole turn and then jump, so all the work since it last
    changed may be the cause.
    """
    lag = 0 if has_status_line(source) else _LOG_LAG_MS
    rises, readings = [], seen.readings
    (changed, high), confirmed = readings[0], readings[0][0]
    for time, percentage in readings:
        if (points := percentage - high) > 0:
            responses = _responses_of_a_pause(book, Span(confirmed + 1, time + 1), points)
            before = Span(seen.span.start, changed + 1 - lag)
            if responses is not None and not _may_be_late(book, before, confirmed, high, points):
                rises.append(Rise(book.moment(confirmed), book.moment(time), points, responses))
            changed, high = time, percentage
        if points >= 0:
            confirmed = time
    return rises


def _responses_of_a_pause(book: Book, span: Span, points: float) -> int | None:
    """None unless it was a pause. Readings come with replies, so a small reply may end one."""
    is_long, is_large = span.end - span.start > _LONG_IDLE_MS, points >= _LARGE_RISE
    if (first := book.view.first_time(span, None)) is None:
        was_quiet = book.view.first_time(Span(span.start - _RESPONSE_MS, span.start), None) is None
        return 0 if points >= 1 and (was_quiet or is_long or is_large) else None
    if not (first >= span.end - _RESPONSE_MS and is_long and is_large):
        return None
    used = _used(book, span)
    return used.responses if used.input_tokens + used.cache_write_tokens < _LARGE_REQUEST else None


def _may_be_late(book: Book, before: Span, confirmed: int, high: float, points: float) -> bool:
    """Whether the work since the last change could take `points`, going by the work `before` it."""
    since = _used(book, Span(before.end, confirmed + 1))
    if not since.responses:
        return False
    earlier = _used(book, before)
    if since.unpriced_responses or not earlier.priced_usd:
        return True
    # Percentages are rounded, so each may be a point off.
    return points - 1 <= _RATE_MARGIN * (high + 1) * float(since.priced_usd / earlier.priced_usd)


def _used(book: Book, span: Span) -> Measures:
    return totals(book.whole().within(span))
