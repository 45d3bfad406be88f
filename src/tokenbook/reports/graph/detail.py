"""One session in depth, for the dashboard, its charts and its export."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import NamedTuple

from msgspec import Struct

from tokenbook.analysis.conversation.timeline import Compacted, Point, Timeline, timeline
from tokenbook.analysis.readings.plausible import limit_readings
from tokenbook.core import pace
from tokenbook.core.settings import Settings
from tokenbook.core.zones import Zone, free_tokens, mi_of, zone_limits
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import HOUR_MS, moment
from tokenbook.model.records import Reading
from tokenbook.reports.session.compute import SessionReport, session_report
from tokenbook.statusline.payload import LONGEST_CACHE_SECONDS

_RECENT_POINTS = 10
_SAME_REQUEST_MS = 60_000


class Words(NamedTuple):
    """For zones and the room score: plain ones, or context-stats' for its commands."""

    zone: Callable[[Zone], str]  # beside other zones, as in a table or a chart
    state: Callable[[Zone], str]  # by itself
    advice: Callable[[Zone], str]
    score: str
    score_title: str
    score_note: str


PLAIN = Words(
    lambda zone: zone.size.capitalize(),
    lambda zone: f"{zone.size.capitalize()} context",
    lambda zone: zone.meaning,
    "Room score",
    "Room score (1 = empty)",
    "The room score goes from 1 for an empty context to 0 for a full one. Like the zones (small,"
    " medium and so on), it is a rough guide, and measures nothing about the answers.",
)
CONTEXT_STATS = Words(
    lambda zone: zone.name,
    lambda zone: zone.name,
    lambda zone: zone.advice,
    "MI",
    "MI, a heuristic of fill",
    "MI is a heuristic of how full the context is; it measures nothing about the answers.",
)


class Limit(Struct, frozen=True):
    name: str  # a key of `pace.LIMIT_SECONDS`
    percentage: float
    resets_at: int | None  # seconds, like `runs_out_at`
    runs_out_at: float | None


class Growth(Struct, frozen=True):
    average: float
    largest: int
    largest_at: int  # a position among the points


class SessionDetail(Struct, frozen=True):
    """Filters choose its points. What tells of the present is the whole session's."""

    report: SessionReport
    points: list[Point]
    compactions: list[Compacted]
    growth: Growth | None
    peak: int | None
    free: int | None
    turns_left: int | None  # responses, at the pace of the last ten
    mi: float | None
    speed: float | None  # over the last responses, as on the status line
    zone_ends: list[tuple[Zone, int]]
    responses_by_zone: dict[Zone, int]
    cache_expires: int | None
    assumed_cache_seconds: int | None  # the lifetime, if the log does not tell it
    limits: list[Limit]
    zone: tzinfo | None
    settings: Settings
    now: int
    is_plain: bool = True  # or else in context-stats' words

    @property
    def words(self) -> Words:
        return PLAIN if self.is_plain else CONTEXT_STATS

    @property
    def is_empty(self) -> bool:
        return not (self.points or self.report.totals.responses)

    def moment(self, time: int | None) -> datetime | None:
        return moment(time, self.zone) if time else None


def session_detail(book: Book) -> SessionDetail:
    """The book is narrowed to one session."""
    report, settings = session_report(book), book.settings
    readings = book.view.facts.readings(report.session)
    history = timeline(book, report.session, readings, report.context.window, bool(report.sampled))
    points, shown, context = history.points, history.selected(), report.context
    tokens, window = context.tokens, context.window
    free = mi = None
    if tokens is not None and window:
        free = free_tokens(tokens, window, context.compacts_at, settings)
        mi = mi_of(tokens, window, points[-1].model if points else "", settings)
    limit = context.compacts_at or window
    room = None if tokens is None or limit is None else max(limit - tokens, 0)
    turns = [point.turn for point in points if point.turn][-settings["tps_window"] :]
    return SessionDetail(
        report,
        shown.points,
        shown.compactions,
        _growth(shown.points),
        _peak(shown),
        free,
        _turns_left(points, room),
        mi,
        pace.tokens_per_second(turns),
        zone_limits(window, settings) if window else [],
        Counter(point.zone for point in shown.points if point.zone),
        *_cache_expiry(book, points, readings, is_sampled=report.sampled is not None),
        [one for name in pace.LIMIT_SECONDS if (one := _limit(book, name, readings))],
        book.zone,
        settings,
        book.now,
        not book.workspace.has_context_stats_words,
    )


def _peak(shown: Timeline) -> int | None:
    """A context goes on growing after its last request, until it is compacted."""
    sizes = [point.context for point in shown.points]
    sizes += [max(one.before, one.after or 0) for one in shown.compactions]
    return max(sizes, default=None)


def _growths(points: list[Point]) -> dict[int, int]:
    """By position, without the responses that follow a compaction."""
    return {
        position: point.growth
        for position, point in enumerate(points)
        if point.growth is not None and not point.follows_compaction
    }


def _growth(points: list[Point]) -> Growth | None:
    if not (growths := _growths(points)):
        return None
    position = max(growths, key=growths.__getitem__)
    return Growth(sum(growths.values()) / len(growths), growths[position], position)


def _turns_left(points: list[Point], room: int | None) -> int | None:
    recent = list(_growths(points).values())[-_RECENT_POINTS:]
    return room * len(recent) // sum(recent) if room is not None and any(recent) else None


def _cache_expiry(
    book: Book, points: list[Point], readings: list[Reading], is_sampled: bool
) -> tuple[int | None, int | None]:
    """Any request that reads or writes the cache starts its lifetime again."""
    used = [point for point in points if point.time and (point.cache_write or point.cache_read)]
    last_use = (used[-1].time or 0) if used else 0
    expiring = [
        one
        for one in readings
        if pace.plausible_end(one.cache_expires_at, LONGEST_CACHE_SECONDS, one.time / 1000)
    ]
    for told in expiring[-1:]:
        if told.time + _SAME_REQUEST_MS >= last_use and (
            not used or told.context in (None, used[-1].context)
        ):
            return 1000 * (told.cache_expires_at or 0), None
    if not used:
        return None, None
    writes = [point.writes_for_an_hour for point in used if point.cache_write]
    if any(writes[-1:]):
        return last_use + HOUR_MS, None
    rule = book.prices.cache_rule(used[-1].model)
    if not rule or not rule.lifetimes:
        return None, None
    lifetime = rule.lifetimes[0]
    return last_use + 1000 * lifetime, lifetime if is_sampled or not writes else None


def _limit(book: Book, name: str, readings: list[Reading]) -> Limit | None:
    """The session's latest limit window, with the highest use that any session saw in it."""
    for one in reversed(readings):
        resets = pace.plausible_reset(name, getattr(one, f"{name}_resets_at"), one.time / 1000)
        if resets:
            seen = [
                (percentage, time)
                for end, time, percentage in limit_readings(
                    book, name, resets - pace.SAME_RESET_SECONDS - 1
                )
                if end <= resets + pace.SAME_RESET_SECONDS
            ]
            if not seen:
                return None
            highest, time = max(seen)
            return Limit(
                name, highest, resets, pace.exhausted_at(name, highest, resets, time / 1000)
            )
        if (own := pace.plausible_percentage(getattr(one, f"{name}_percent"))) is not None:
            return Limit(name, own, None, None)
    return None
