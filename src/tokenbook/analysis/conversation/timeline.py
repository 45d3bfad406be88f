"""A session's main conversation, response by response: what every chart is drawn from."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.conversation.rebuilds import Rebuild, rebuilds_in
from tokenbook.analysis.conversation.steps import cost_of, session_logs
from tokenbook.analysis.readings import sampled
from tokenbook.analysis.readings.context_size import assumed_windows, reply_threads
from tokenbook.analysis.readings.plausible import sample_window
from tokenbook.core import pace
from tokenbook.core.zones import Zone, mi_at, mi_exponent, mi_of, zone_among, zone_limits
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import rises
from tokenbook.model.records import Reading, Sample


class Point(Struct, gc=False):
    time: int | None
    line: int
    model: str
    context: int
    input: int | None
    output: int | None
    cache_write: int | None
    cache_read: int | None
    writes_for_an_hour: bool
    spent: float | None  # by the whole session so far, subagents included
    is_selected: bool = True  # by the book's filters
    window: int | None = None
    growth: int | None = None  # unknown for the first, and 0 where the context fell
    follows_compaction: bool = False
    zone: Zone | None = None
    mi: float | None = None
    turn: tuple[int, float] | None = None  # output and API seconds, from a status line
    rebuild: Rebuild | None = None
    is_finished: bool = True  # or else its output is a lower bound

    @property
    def share(self) -> float | None:
        return self.context / self.window if self.window else None

    @property
    def speed(self) -> float | None:
        return self.turn[0] / self.turn[1] if self.turn else None


class Compacted(Struct, frozen=True):
    position: int  # of the first point after it, which may not exist yet
    time: int | None
    before: int
    after: int | None
    mi_before: float | None
    is_late: bool  # judged by the context before it
    is_inferred: bool  # from a fall between two samples


class Timeline(Struct, frozen=True):
    points: list[Point]
    compactions: list[Compacted]

    def selected(self) -> "Timeline":
        """What the filters keep. A compaction goes with the response before it."""
        chosen = [position for position, point in enumerate(self.points) if point.is_selected]
        compactions = [
            replace(one, position=bisect_left(chosen, one.position))
            for one in self.compactions
            if self.points[one.position - 1].is_selected
        ]
        return Timeline([self.points[position] for position in chosen], compactions)


def timeline(
    book: Book, session: str, readings: list[Reading], window: int | None, is_sampled: bool
) -> Timeline:
    """Of the whole session, whatever the book's filters are. `window` is its latest."""
    samples = sampled.requests(book.view.facts.samples(session))
    points = (
        _sampled_points(book, samples) if is_sampled else _recorded_points(book, session, window)
    )
    limits = {w: zone_limits(w, book.settings) for w in {point.window for point in points} if w}
    exponents = {model: mi_exponent(model, book.settings) for model in {p.model for p in points}}
    for point in points:
        if point.window:
            point.zone = zone_among(limits[point.window], point.context)
            point.mi = mi_at(point.context / point.window, exponents[point.model])
    for previous, point in pairwise(points):
        point.growth = max(point.context - previous.context, 0)
    turns = _turns(samples) | _turns(sampled.requests([one for one in readings if one.context]))
    for point in points if turns else ():
        point.turn = turns.get((point.context, point.output))
    found = _falls(book, points) if is_sampled else _boundaries(book, session, points)
    compactions = list(found)
    for one in compactions:
        for point in points[one.position : one.position + 1]:
            point.follows_compaction = True
    return Timeline(points, compactions)


def _recorded_points(book: Book, session: str, window: int | None) -> list[Point]:
    main = set(reply_threads(book, session))
    [log] = session_logs(book, [session])
    rebuilt = {
        (one.step.request.thread, one.step.request.line): one
        for steps in log.conversations()
        for one in rebuilds_in(steps)
    }
    points: list[Point] = []
    spent: float | None = None
    for step in log.steps:
        request, cost = step.request, cost_of(book, step) if step.is_selected else None
        spent = spent if cost is None else (spent or 0) + cost
        if request.thread in main and request.context:
            counts = (request.input, request.output, request.cache_write, request.cache_read)
            model, hour = step.tariff.model, bool(request.cache_write_1h)
            place = (request.time, request.line)
            points.append(
                Point(*place, model, request.context, *counts, hour, spent, step.is_selected)
            )
            points[-1].is_finished = bool(request.finished)
            points[-1].rebuild = rebuilt.get((request.thread, request.line))
    for last in [point for point in points if point.is_selected][-1:]:
        last.spent = spent  # subagents may have replied after it
    if points:
        windows = assumed_windows(book, list(main), points[-1].time or 0)
        windows[points[-1].model] = window
        for point in points:
            point.window = windows.get(point.model)
    return points


def _sampled_points(book: Book, samples: list[Sample]) -> list[Point]:
    points, spent = [], None
    for one, cost in zip(samples, rises(one.cost_usd for one in samples), strict=True):
        spent = spent if cost is None else (spent or 0) + cost
        counts = (one.input, one.output, one.cache_write, one.cache_read)
        window = sample_window(book, one)
        points.append(
            Point(one.time, 0, one.model, one.context, *counts, False, spent, window=window)
        )
    return points


def _turns(
    seen: Sequence[Sample | Reading],
) -> dict[tuple[int | None, int | None], tuple[int, float]]:
    """By a request's context and output, which is how a status line's view of it is recognised."""
    turns = {
        (later.context, later.output): turn
        for earlier, later in pairwise(seen)
        if (turn := pace.turn(earlier.api_ms or 0, later.api_ms or 0, later.output or 0))
    }
    own = set(pace.own_turns(list(turns.values())))
    return {request: turn for request, turn in turns.items() if turn in own}


def _boundaries(book: Book, session: str, points: list[Point]) -> Iterator[Compacted]:
    places = [(point.time or 0, point.line) for point in points]
    for one in book.view.facts.compactions(session):
        # One that is older than the first response was copied by a fork.
        if position := bisect_left(places, (one.time or 0, one.line)):
            last = points[position - 1]
            before = one.tokens_before or last.context
            yield _judged(book, last, position, one.time, before, one.tokens_after, False)


def _falls(book: Book, points: list[Point]) -> Iterator[Compacted]:
    remaining = 1 - book.settings["compaction_drop_threshold"]
    for position, (last, point) in enumerate(pairwise(points), 1):
        if point.context < last.context * remaining:
            yield _judged(book, last, position, point.time, last.context, point.context, True)


def _judged(
    book: Book,
    last: Point,
    position: int,
    time: int | None,
    before: int,
    after: int | None,
    inferred: bool,
) -> Compacted:
    mi = mi_of(before, last.window, last.model, book.settings) if last.window else None
    is_late = mi is not None and mi < book.settings["compact_mi_warn_threshold"]
    return Compacted(position, time, before, after, mi, is_late, inferred)
