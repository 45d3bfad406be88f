"""A period in depth. Transcripts and samples get the same analysis, but are never added."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.engine import sampled
from tokenbook.engine.book import Book
from tokenbook.engine.grouping import future_responses, shown_threads
from tokenbook.engine.lookup import select
from tokenbook.engine.measures import Measures, average, rises, total
from tokenbook.engine.periods import moment
from tokenbook.engine.pieces import cost_by_kind, priced_pieces
from tokenbook.engine.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.ledger.view import Span
from tokenbook.reports.graph.detail import Lines, lines_changed

LOW_HIT_RATE = 0.1
_FAMILIES = ("opus", "sonnet", "haiku", "fable", "mythos", "gpt", "gemini")
_MAX_FILLED_DAYS = 400


class _Part(Struct, frozen=True):
    """Responses of one session, project, model, role and day."""

    session: str
    project: str
    model: str
    role: str
    day: date | None
    measures: Measures


class Group(Struct, frozen=True):
    name: str
    measures: Measures
    sessions: int
    project: str  # of its first part
    cost_share: float | None
    title: str = ""

    @property
    def cost_per_thousand_tokens(self) -> float | None:
        """Unknown if some of the tokens have no price."""
        cost = None if self.measures.unpriced_responses else self.measures.cost_usd
        return average(None if cost is None else 1000 * cost, self.measures.total_tokens)

    @property
    def cost_per_session(self) -> float | None:
        return average(self.measures.cost_usd, self.sessions)


class Productivity(Struct, frozen=True):
    """Of the sessions that lie wholly in the period and whose line counts are known."""

    project: str
    sessions: int
    lines: Lines
    measures: Measures

    @property
    def lines_per_dollar(self) -> float | None:
        cost = None if self.measures.unpriced_responses else self.measures.cost_usd
        return (self.lines.added + self.lines.removed) / cost if cost else None


class Period(Struct, frozen=True):
    is_sampled: bool
    whole: Group
    subagents: Group | None
    days: list[Group]  # oldest first, like `weeks`; the rest are dearest first
    weeks: list[Group]
    models: list[Group]
    families: list[Group]
    projects: list[Group]
    sessions: list[Group]
    low_cache_sessions: list[Group]
    by_efficiency: list[Group]  # sessions with a known cost for 1,000 tokens, cheapest first
    cost_by_kind: dict[str, float]
    responses_by_hour: list[list[int]]  # Monday first, by local hour
    productivity: list[Productivity]
    future_responses: int = 0


def periods(
    book: Book, span: Span | None, project: str | None, session: str | None
) -> list[Period]:
    """That of the transcripts, then that of the sampled sessions; each only if it has data."""
    found = (_recorded(book, span, project, session), _sampled(book, span, project, session))
    return [period for period in found if period.sessions]


def _recorded(book: Book, span: Span | None, project: str | None, session: str | None) -> Period:
    view, selection = book.view, select(book.view, span, project, session)
    pieces = list(priced_pieces(book, selection, ["day"], True, False))
    threads = shown_threads(book, view.sessions_of({piece.sums.thread for piece in pieces}))
    parts = []
    began: dict[str, int] = {}
    for piece in reversed(pieces):
        one = threads[piece.sums.thread]
        parts.append(
            _Part(one.session, one.project, piece.tariff.model, one.role, piece.day, piece.measures)
        )
        if piece.sums.first_time:
            began[one.session] = min(
                piece.sums.first_time, began.get(one.session, piece.sums.first_time)
            )

    def lines(name: str, measures: Measures) -> Lines | None:
        # The counters cover a whole session, so they cannot be set against a part of its cost.
        own = [thread.id for thread in by_session[name]]
        is_whole = (span is None and project is None) or view.count(own) == measures.responses
        return lines_changed(book, name, began.get(name)) if is_whole else None

    by_session = defaultdict(list)
    for thread in threads.values():
        by_session[thread.session].append(thread)
    times = view.quarter_hours(span or Span(), selection.threads)
    period = _period(book, parts[::-1], times, lines, cost_by_kind(pieces), False)
    return replace(period, future_responses=future_responses(book, selection))


def _sampled(book: Book, span: Span | None, project: str | None, session: str | None) -> Period:
    parts, times = [], []
    start, end = span or Span()
    summaries = {one.session: one for one in sampled.sampled_sessions(book, span, project, session)}
    for name, summary in summaries.items():
        samples = sampled.requests(book.view.facts.samples(name))
        for one, cost in zip(samples, rises(s.cost_usd for s in samples), strict=True):
            if start <= one.time < end and one.input is not None:
                counts = (one.input, one.output or 0, one.cache_write or 0, one.cache_read or 0)
                priced = Decimal(f"{cost or 0:.9f}")
                measures = Measures(1, *counts, unpriced_responses=cost is None, priced_usd=priced)
                day = moment(one.time, book.zone).date()
                parts.append(_Part(name, summary.project or "", one.model, MAIN, day, measures))
                times.append((one.time, 1))

    def lines(name: str, _: Measures) -> Lines | None:
        added, removed = summaries[name].lines_added, summaries[name].lines_removed
        return None if added is None or removed is None else Lines(added, removed)

    return _period(book, parts, times, lines, {}, True)


def _period(
    book: Book,
    parts: list[_Part],
    times: Iterable[tuple[int, int]],
    lines_of: Callable[[str, Measures], Lines | None],
    kinds: dict[str, float],
    is_sampled: bool,
) -> Period:
    totals = total(part.measures for part in parts)
    titles = book.view.titles({part.session for part in parts})

    def group(name: str, members: list[_Part]) -> Group:
        measures = total(part.measures for part in members)
        known = measures.cost_usd is not None and totals.priced_usd
        share = float(measures.priced_usd / totals.priced_usd) if known else None
        sessions = len({part.session for part in members})
        project, title = members[0].project if members else "", titles.get(name, "")
        return Group(name, measures, sessions, project, share, book.names.title(title))

    def by(key: Callable[[_Part], str | None]) -> list[Group]:
        members = defaultdict(list)
        for part in parts:
            if (name := key(part)) is not None:
                members[name].append(part)
        groups = [group(name, members[name]) for name in sorted(members)]
        return sorted(
            groups, key=lambda one: (-one.measures.priced_usd, -one.measures.total_tokens)
        )

    sessions = by(lambda part: part.session)
    days = {one.name: one for one in by(lambda part: part.day.isoformat() if part.day else None)}
    weeks = by(lambda part: f"{part.day:%G-W%V}" if part.day else None)
    rated = [one for one in sessions if one.cost_per_thousand_tokens is not None]
    return Period(
        is_sampled,
        group("", parts),
        next(iter(by(lambda part: "" if part.role == UNTYPED_SUBAGENT else None)), None),
        [days.get(day) or group(day, []) for day in _every_day(sorted(days))],
        sorted(weeks, key=lambda one: one.name),
        by(lambda part: part.model),
        by(lambda part: next((name for name in _FAMILIES if name in part.model.lower()), "other")),
        by(lambda part: part.project),
        sessions,
        [one for one in sessions if _has_low_hit_rate(one.measures)],
        sorted(rated, key=lambda one: one.cost_per_thousand_tokens or 0),
        kinds,
        _by_hour(book, times),
        _productivity(sessions, lines_of),
    )


def _has_low_hit_rate(measures: Measures) -> bool:
    return measures.cache_hit_rate is not None and measures.cache_hit_rate < LOW_HIT_RATE


def _every_day(days: list[str]) -> list[str]:
    """With the idle days in between, so that a chart's axis is even."""
    if not days:
        return []
    first, last = date.fromisoformat(days[0]), date.fromisoformat(days[-1])
    count = (last - first).days + 1
    return days if count > _MAX_FILLED_DAYS else [str(first + timedelta(n)) for n in range(count)]


def _by_hour(book: Book, times: Iterable[tuple[int, int]]) -> list[list[int]]:
    counts = [[0] * 24 for _ in range(7)]
    for time, responses in times:
        local = moment(time, book.zone)
        counts[local.weekday()][local.hour] += responses
    return counts


def _productivity(
    sessions: list[Group], lines_of: Callable[[str, Measures], Lines | None]
) -> list[Productivity]:
    known = defaultdict(list)
    for one in sessions:
        if lines := lines_of(one.name, one.measures):
            known[one.project].append((lines, one.measures))
    return [
        Productivity(
            project,
            len(pairs),
            Lines(sum(lines.added for lines, _ in pairs), sum(lines.removed for lines, _ in pairs)),
            total(measures for _, measures in pairs),
        )
        for project, pairs in known.items()
    ]
