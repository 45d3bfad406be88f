"""What used a limit's window: the official percentage, and the local activity beside it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from msgspec import Struct

from tokenbook.core import pace
from tokenbook.engine.book import Book, Selection
from tokenbook.engine.grouping import grouped
from tokenbook.engine.lookup import select
from tokenbook.engine.measures import Measures, total
from tokenbook.engine.periods import HOUR_MS, future_start
from tokenbook.engine.pieces import priced_pieces
from tokenbook.engine.steps import Scope
from tokenbook.ledger.view import Span
from tokenbook.reports.cache.compute import Rebuild, extra_cost

_BLOCK_MS = 5 * HOUR_MS
_SAME_RESET_SECONDS = 600
_RESPONSE_MS, _LONG_IDLE_MS, _LARGE_RISE = 120_000, 600_000, 5


class Part(Struct, frozen=True):
    name: str
    cost_usd: float | None
    share: float | None  # of the window's list cost; the real quota's formula is not public
    project: str = ""


class Filling(Struct, frozen=True):
    totals: Measures
    sessions: list[Part]
    agents: list[Part]
    models: list[Part]
    rebuilds: Part  # what they cost above cache reads


class Rise(Struct, frozen=True):
    """A rise of the percentage that nothing on this machine accounts for."""

    start: int
    end: int
    points: float


class Window(Struct, frozen=True):
    limit: str
    span: Span
    history: list[
        tuple[int, float]
    ]  # each new high of the official percentage, then the last reading
    runs_out_at: int | None
    is_current: bool
    unexplained: list[Rise]
    filling: Filling

    @property
    def percentage(self) -> float:
        return self.history[-1][1]


class Block(Struct, frozen=True):
    """Five hours from the hour of a first response. It is inferred, and has no quota."""

    span: Span
    first_time: int
    last_time: int
    is_active: bool
    totals: Measures
    tokens_per_minute: float | None
    cost_per_hour_usd: float | None
    projected_usd: float | None  # by its end, at this pace
    is_future: bool = False  # whether its first response is dated in the future


class Limits(Struct, frozen=True):
    windows: list[Window]  # oldest first, like `blocks`
    blocks: list[Block]  # only without readings
    last_block: Filling | None  # of the last that is not in the future


def limit_windows(book: Book, span: Span | None) -> list[tuple[str, Span, list[tuple[int, float]]]]:
    """Each window that the readings saw and that overlaps `span`, with its readings."""
    found = []
    start, end = span or Span()
    for limit, length in pace.LIMIT_SECONDS.items():
        windows: list[tuple[int, list[tuple[int, float]]]] = []
        for resets, time, percentage in book.view.facts.limit_readings(limit, start // 1000):
            if time >= future_start(book.now):
                continue
            if not windows or resets - windows[-1][0] > _SAME_RESET_SECONDS:
                windows.append((resets, []))
            windows[-1][1].append((time, percentage))
        spans = ((Span(1000 * (resets - length), 1000 * resets), seen) for resets, seen in windows)
        found += [(limit, within, sorted(seen)) for within, seen in spans if within.start < end]
    return sorted(found, key=lambda one: one[1].end)


def limits(book: Book, scope: Scope, rebuilds_in: Callable[[Span], list[Rebuild]]) -> Limits:
    """A limit is the whole account's, so a window is never narrowed to a project or session."""
    if seen := limit_windows(book, scope.span):
        rebuilds = rebuilds_in(Span(min(one[1].start for one in seen), seen[-1][1].end))
        return Limits([_window(book, *one, rebuilds) for one in seen], [], None)
    found = blocks(book, Scope(scope.span))
    last = last_begun(found)
    return Limits([], found, _filling(book, last.span, rebuilds_in(last.span)) if last else None)


def last_begun(found: list[Block]) -> Block | None:
    return next((block for block in reversed(found) if not block.is_future), None)


def blocks(book: Book, scope: Scope) -> list[Block]:
    """By ccusage's rule. Blocks are cut from all responses; the scope only picks among them."""
    threads, found, after = select(book.view, None, scope.project, scope.session).threads, [], 0
    wanted = scope.span or Span()
    while (first := book.view.first_time(Span(after, wanted.end), None)) is not None:
        start = first - first % HOUR_MS
        span, after = Span(start, start + _BLOCK_MS), start + _BLOCK_MS + 1
        if span.end > wanted.start:
            pieces = list(
                priced_pieces(book, Selection(Span(first, after), threads), (), True, False)
            )
            if pieces:
                began = min(piece.sums.first_time or first for piece in pieces)
                last = max(piece.sums.last_time or first for piece in pieces)
                found.append(_block(span, began, last, total(p.measures for p in pieces), book.now))
    return found


def _block(span: Span, first: int, last: int, totals: Measures, now: int) -> Block:
    is_future, cost = first >= future_start(now), totals.cost_usd
    is_active = now < span.end and not is_future
    minutes = (last - first) / 60_000 if last < future_start(now) else 0  # else it has no pace
    hourly = 60 * cost / minutes if is_active and minutes and cost is not None else None
    return Block(
        span,
        first,
        last,
        is_active,
        totals,
        totals.total_tokens / minutes if is_active and minutes else None,
        hourly,
        None if hourly is None else (cost or 0) + hourly * (span.end - now) / HOUR_MS,
        is_future,
    )


def _window(
    book: Book, limit: str, span: Span, seen: list[tuple[int, float]], rebuilds: list[Rebuild]
) -> Window:
    # An idle session repeats an old percentage, so only a new high is news.
    history, rises = seen[:1], list[Rise]()
    confirmed = seen[0][0]
    for time, percentage in seen[1:]:
        if percentage > history[-1][1]:
            rises += _unexplained(book, confirmed, time, percentage - history[-1][1])
            history.append((time, percentage))
        confirmed = time if percentage >= history[-1][1] else confirmed
    if confirmed > history[-1][0]:
        history.append((confirmed, history[-1][1]))
    end = pace.exhausted_at(limit, history[-1][1], span.end / 1000, confirmed / 1000)
    return Window(
        limit,
        span,
        history,
        None if end is None else int(1000 * end),
        book.now < span.end,
        rises,
        _filling(book, span, rebuilds),
    )


def _unexplained(book: Book, start: int, end: int, points: float) -> Iterator[Rise]:
    """Readings come with replies, so one reply just before a large rise explains little."""
    first = book.view.first_time(Span(start + 1, end + 1), None)
    is_quiet = (
        first is None and book.view.first_time(Span(start - _RESPONSE_MS, start + 1), None) is None
    )
    is_long = end - start > _LONG_IDLE_MS
    if (points >= 1 and (is_quiet or (first is None and (is_long or points >= _LARGE_RISE)))) or (
        first is not None and first > end - _RESPONSE_MS and is_long and points >= _LARGE_RISE
    ):
        yield Rise(start, end, points)


def _filling(book: Book, span: Span, rebuilds: list[Rebuild]) -> Filling:
    pieces = list(priced_pieces(book, Selection(span), (), True, False))
    totals = total(piece.measures for piece in pieces)

    def part(name: str, cost: float | None, project: str = "") -> Part:
        share = cost / float(totals.priced_usd) if cost is not None and totals.priced_usd else None
        return Part(name, cost, share, project)

    def by(key: str) -> list[Part]:
        parts = [
            part(
                row.key[0] or "",
                row.measures.cost_usd,
                (row.activity.project or "") if row.activity else "",
            )
            for row in grouped(book, pieces, [key]).rows
        ]
        return sorted(parts, key=lambda one: -(one.cost_usd or 0))

    first, end = (bisect_left(rebuilds, time, key=lambda one: one.time or 0) for time in span)
    return Filling(
        totals,
        by("session"),
        by("agent"),
        by("model"),
        part("rebuilds", extra_cost(rebuilds[first:end])),
    )
