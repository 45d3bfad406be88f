"""What used a limit's window: the official percentage, and the local activity beside it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import attrgetter, itemgetter

from msgspec import Struct

from tokenbook.analysis.conversation.rebuilds import Rebuild
from tokenbook.analysis.readings.plausible import limit_readings, logged_limits
from tokenbook.core import pace
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import future_start
from tokenbook.engine.totals.grouping import totals
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.present.blocks import Finding
from tokenbook.reports.blocks import compute as blocks
from tokenbook.reports.cache import compute as cache
from tokenbook.reports.limits.filling import Filling, filling
from tokenbook.reports.limits.findings import findings
from tokenbook.reports.listing import Sorts
from tokenbook.reports.parts.listed import Listed, listed
from tokenbook.reports.parts.measures import measure_sorts
from tokenbook.reports.parts.no_history import no_history_warnings
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import LIMITS, STATUS_LINE

_RESPONSE_MS, _LONG_IDLE_MS, _LARGE_RISE = 120_000, 600_000, 5
_LARGE_REQUEST = 30_000  # tokens that were not read from the cache

EARLIER = 10  # how many windows or blocks a view lists, besides the latest

Readings = list[tuple[int, float]]  # the time and the percentage of each
Seen = tuple[str, Span, Readings]  # a window of this limit


class Rise(Struct, frozen=True):
    """A rise of the percentage that nothing on this machine accounts for."""

    start: datetime
    end: datetime
    points: float


class Window(Struct, frozen=True):
    source: str
    limit: str
    start: datetime
    resets_at: datetime
    history: list[tuple[datetime, float]]  # each new high of the percentage, then the last reading
    runs_out_at: datetime | None
    is_current: bool
    unexplained: list[Rise]
    filling: Filling

    @property
    def percentage(self) -> float:
        return self.history[-1][1]

    @property
    def name(self) -> str:
        length = {"five_hour": "5-hour", "seven_day": "7-day"}[self.limit]
        return length if _has_status_line(self.source) else f"{titles([self.source])} {length}"


class Peak(Struct, frozen=True):
    """The fullest of a limit's windows."""

    windows: int
    percentage: float
    resets_at: datetime


class Limits(Struct):
    """Of one source, since each agent has a subscription of its own."""

    source: str
    windows: Listed[Window]  # oldest first
    blocks: blocks.Blocks | None  # only without readings
    last_block: Filling | None
    period: Filling | None  # the one that was asked for, or in which a chosen session was active
    is_filtered: bool
    warnings: list[str]
    peaks: dict[str, Peak]  # by limit
    findings: list[Finding] = []
    others: "list[Limits]" = []

    @property
    def latest(self) -> list[Window]:
        """The last window of each limit."""
        return [one for _, one in sorted({one.limit: one for one in self.windows.every}.items())]


SORTS: Sorts[Window] = {
    **measure_sorts("filling.totals"),
    "time": attrgetter("start"),
    "used": attrgetter("percentage"),
}


def compute(
    book: Book,
    sort: str | None = None,
    top: int | None = None,
    own_rebuilds: Sequence[Rebuild] | None = None,
    is_drawn: bool = False,
) -> Limits:
    """A limit is the whole account's, so filters never narrow a window's percentage or totals.

    Given the book's `own_rebuilds`, it names nothing outside the book's filters and period.
    If it `is_drawn`, it has only the windows that its view shows.
    """
    book = book.at_list_price()
    first, *others = (
        _of_source(book.of_sources(source), source, sort, top, own_rebuilds, is_drawn)
        for source in _sources_to_show(book)
    )
    first.others = others
    return first


def _has_status_line(source: str) -> bool:
    """Such a source's readings come from there, and its 5-hour blocks can stand in for them."""
    return source in sources_with(STATUS_LINE)


def _sources_to_show(book: Book) -> list[str]:
    """Those that the filters keep, and that have readings or blocks. There is always one."""
    asked = {root.source for root in book.roots}
    able = [name for name in sources_with(LIMITS) if name in asked] or sources_with(LIMITS)
    stored = [name for name in able if book.of_sources(name).view.roots]
    if len(stored) < 2:
        return stored or able[:1]
    used = [name for name in stored if totals(book.of_sources(name).within(None)).responses]
    kept = used if used and book.query.where else stored
    return [
        name
        for name in kept
        if (name in used and _has_status_line(name))
        or any(_seen_windows(book.of_sources(name), name))
    ] or (used or kept)[:1]


def _of_source(
    book: Book,
    source: str,
    sort: str | None,
    top: int | None,
    own: Sequence[Rebuild] | None,
    is_drawn: bool,
) -> Limits:
    own_rebuilds = own and [one for one in own if one.step.request.root in book.view.roots]
    account, names_all = book.whole().within(_period(book)), own_rebuilds is None

    def fillings(spans: list[Span]) -> list[Filling]:
        rebuilds = own_rebuilds or ()
        if names_all and spans:
            around = Span(min(span.start for span in spans), max(span.end for span in spans))
            rebuilds = cache.compute(account.within(around)).rebuilds.every
        return [filling(book, span, rebuilds, names_all) for span in spans]

    every = sorted(_seen_windows(account, source), key=lambda one: one[1].end)
    seen = _shown(every) if is_drawn and not (sort or top) else every
    inferred = None if seen or not _has_status_line(source) else blocks.compute(account, sort, top)
    last = [inferred.last.span] if inferred and inferred.last else []
    period = [account.span] if account.span and (book.span or inferred) else []
    filled = fillings([*(span for _, span, _ in seen), *last, *period])
    windows = [_window(book, source, *one, full) for one, full in zip(seen, filled, strict=False)]
    limits = Limits(
        source,
        listed(windows, SORTS, sort, top),
        inferred,
        filled[0] if last else None,
        filled[-1] if period and filled[-1].totals.responses else None,
        bool(book.query.where.keys() - {"source"}),
        no_history_warnings(book),
        _peaks(book, every),
    )
    limits.findings = list(findings(limits))
    return limits


def _shown(every: list[Seen]) -> list[Seen]:
    """The last window of each limit, and the latest of the others."""
    last = set({limit: n for n, (limit, _, _) in enumerate(every)}.values())
    earlier = [n for n in range(len(every)) if n not in last][-EARLIER:]
    return [every[n] for n in sorted({*last, *earlier})]


def _peaks(book: Book, every: list[Seen]) -> dict[str, Peak]:
    highs = defaultdict(list)
    for limit, span, readings in every:
        highs[limit].append((max(percentage for _, percentage in readings), book.moment(span.end)))
    return {limit: Peak(len(own), *max(own, key=itemgetter(0))) for limit, own in highs.items()}


def _period(book: Book) -> Span | None:
    """The one that was asked for, or else the time in which a session or the like was active."""
    if book.span or not book.query.where.keys() - {"project", "directory", "source"}:
        return book.span
    sums = [piece.sums for piece in priced_pieces(book, ["session"])]
    times = [time for one in sums for time in (one.first_time, one.last_time) if time]
    return Span(min(times), max(times) + 1) if times else Span(book.now)


def _seen_windows(book: Book, source: str) -> Iterator[Seen]:
    """Each window that the readings saw and that overlaps the book's period."""
    (start, end), future = book.span or Span(), future_start(book.now)
    readings = limit_readings if _has_status_line(source) else logged_limits
    for limit, length in pace.LIMIT_SECONDS.items():
        windows: list[tuple[int, Readings]] = []
        for resets, time, percentage in readings(book, limit, start // 1000):
            if time < future:
                if not windows or resets - windows[-1][0] > pace.SAME_RESET_SECONDS:
                    windows.append((resets, []))
                windows[-1][1].append((time, percentage))
        for resets, seen in windows:
            if (span := Span(1000 * (resets - length), 1000 * resets)).start < end:
                yield limit, span, sorted(seen)


def _window(
    book: Book, source: str, limit: str, span: Span, seen: Readings, filled: Filling
) -> Window:
    # An idle session repeats an old percentage, so only a new high counts as a change.
    history, rises, confirmed = seen[:1], list[Rise](), seen[0][0]
    for time, percentage in seen[1:]:
        if (points := percentage - history[-1][1]) > 0:
            if _is_unexplained(book, confirmed, time, points):
                rises.append(Rise(book.moment(confirmed), book.moment(time), points))
            history.append((time, percentage))
        confirmed = time if points >= 0 else confirmed
    if confirmed > history[-1][0]:
        history.append((confirmed, history[-1][1]))
    end = pace.exhausted_at(limit, history[-1][1], span.end / 1000, confirmed / 1000)
    return Window(
        source,
        limit,
        book.moment(span.start),
        book.moment(span.end),
        [(book.moment(time), percentage) for time, percentage in history],
        None if end is None else book.moment(int(1000 * end)),
        book.now < span.end,
        rises,
        filled,
    )


def _is_unexplained(book: Book, start: int, end: int, points: float) -> bool:
    """Readings come with replies, so one small reply just before a large rise explains little."""
    is_long, is_large = end - start > _LONG_IDLE_MS, points >= _LARGE_RISE
    if (first := book.view.first_time(Span(start + 1, end + 1), None)) is not None:
        if not (first > end - _RESPONSE_MS and is_long and is_large):
            return False
        used = totals(book.whole().within(Span(first, end + 1)))
        return used.input_tokens + used.cache_write_tokens < _LARGE_REQUEST
    was_quiet = book.view.first_time(Span(start - _RESPONSE_MS, start + 1), None) is None
    return points >= 1 and (was_quiet or is_long or is_large)
