"""A period in depth. Transcripts and samples get the same analysis, but are never added."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.conversation.stored import whole_sessions
from tokenbook.analysis.counter.lines import Lines, lines_of_each
from tokenbook.analysis.readings.sampled import SampledSession, sampled_pieces
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, average, total
from tokenbook.engine.book.threads import UNTYPED_SUBAGENT
from tokenbook.engine.totals.filters import chosen_threads, other_filters, selects
from tokenbook.engine.totals.grouping import Row, future_responses, grouped
from tokenbook.engine.totals.pieces import Piece, added, cost_by_kind, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.model.shared_ids import is_stand_in
from tokenbook.reports.parts.unpriced_share import ranks_by_tokens

LOW_HIT_RATE = 0.1
# The JSON has always given the families of these makers, and "other" for the rest.
_MAKERS_WITH_FAMILIES = ("anthropic", "openai", "google")
_MAX_FILLED_DAYS = 400


class Subtotal(Struct, frozen=True):
    name: str
    measures: Measures
    sessions: int
    project: str  # of its first response
    cost_share: float | None
    title: str = ""
    began: int | None = None
    is_client_guess: bool = False  # it has samples of a session whose cost the client guessed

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
    is_client_guess: bool

    @property
    def lines_per_dollar(self) -> float | None:
        cost = None if self.measures.unpriced_responses else self.measures.cost_usd
        return (self.lines.added + self.lines.removed) / cost if cost else None


class Period(Struct, frozen=True):
    is_sampled: bool
    whole: Subtotal
    subagents: Subtotal | None
    days: list[Subtotal]  # oldest first, like `weeks`; the rest are the largest first
    weeks: list[Subtotal]
    models: list[Subtotal]
    families: list[Subtotal]
    projects: list[Subtotal]
    sessions: list[Subtotal]
    low_cache_sessions: list[Subtotal]
    by_efficiency: list[Subtotal]  # sessions with a known cost for 1,000 tokens, cheapest first
    cost_by_kind: dict[str, float]
    responses_by_hour: list[list[int]]  # Monday first, by local hour
    productivity: list[Productivity]
    future_responses: int = 0
    sources: list[Subtotal] = []
    first_weekday: int = 0
    # Only with team dumps, in which a project's name is a stand-in.
    repos: list[Subtotal] = []
    people: dict[str, str] = {}  # by session

    @property
    def places(self) -> tuple[str, list[Subtotal]]:
        """The key that says best where the work was, and its groups."""
        has_repos = any(one.name for one in self.repos)
        return ("repo", self.repos) if has_repos else ("project", self.projects)

    @property
    def ranks_by_tokens(self) -> bool:
        return ranks_by_tokens(self.whole.measures)

    @property
    def top_day(self) -> Subtotal | None:
        """The most expensive or the largest, if there are days to compare."""
        active = [one for one in self.days if one.measures.responses]
        ranked = _by_tokens if self.ranks_by_tokens else _by_cost
        return ranked(active)[0] if len(active) > 1 else None


def recorded_period(book: Book) -> Period | None:
    if not (pieces := priced_pieces(book, ["day", "session"])):
        return None
    projects = {book.unredacted.threads[piece.sums.thread].project for piece in pieces}
    if is_team := any(is_stand_in("project", one) for one in projects):
        pieces = priced_pieces(book, ["day", "session", "person", "repo"])

    def is_whole(session: Subtotal) -> bool:
        if not (book.span or book.query.where) or session.name in whole_sessions(book):
            return True
        own = chosen_threads(book.whole().only("session", session.name))
        return book.view.count(own) == session.measures.responses

    def lines(sessions: list[Subtotal]) -> Mapping[str, Lines | None]:
        # The counters cover a whole session, so they cannot be set against a part of its cost.
        return lines_of_each(book, {one.name: one.began for one in sessions if is_whole(one)})

    if other_filters(book):
        requests = book.view.requests({piece.sums.thread for piece in pieces})
        times = [(one.time, 1) for one in filter(selects(book), requests) if one.time]
    else:
        times = list(book.view.quarter_hours(book.span or Span(), chosen_threads(book)))
    period = _period(book, pieces, [], times, lines, is_sampled=False, is_team=is_team)
    return replace(
        period, cost_by_kind=cost_by_kind(pieces), future_responses=future_responses(book)
    )


def sampled_period(book: Book, sessions: list[SampledSession]) -> Period | None:
    book, pieces = sampled_pieces(book, sessions)
    if not pieces:
        return None
    by_id = {one.session: one for one in sessions}

    lines = {
        one.session: Lines(one.lines_added, one.lines_removed)
        for one in sessions
        if one.lines_added is not None and one.lines_removed is not None
    }
    guessed = [
        one for one in pieces if by_id[book.threads[one.sums.thread].session].is_client_guess
    ]
    times = [(piece.sums.time or 0, 1) for piece in pieces]
    return _period(book, pieces, guessed, times, lambda _: lines, is_sampled=True)


def _period(
    book: Book,
    pieces: list[Piece],
    guessed: list[Piece],
    times: Iterable[tuple[int, int]],
    lines_of: Callable[[list[Subtotal]], Mapping[str, Lines | None]],
    is_sampled: bool,
    is_team: bool = False,
) -> Period:
    whole = added(pieces)
    cost = whole.priced_usd
    ranked = _by_tokens if ranks_by_tokens(whole) else _by_cost

    def group(name: str, row: Row, is_guess: bool) -> Subtotal:
        measures, seen = row.measures, row.activity
        assert seen
        share = (
            float(measures.priced_usd / cost) if measures.cost_usd is not None and cost else None
        )
        began = round(1000 * seen.first_time.timestamp()) if seen.first_time else None
        about = (seen.project or "", share, seen.title or "", began, is_guess)
        return Subtotal(name, measures, seen.sessions, *about)

    def by(key: str) -> list[Subtotal]:
        guesses = {row.key for row in grouped(book, [key], guessed).rows} if guessed else ()
        rows = grouped(book, [key], pieces, with_activity=True).rows
        return [group(row.key[0] or "", row, row.key in guesses) for row in rows]

    def as_one(name: str, keeps: Callable[[Piece], bool]) -> Subtotal:
        [row] = grouped(book, [], list(filter(keeps, pieces)), with_activity=True).rows
        return group(name, row, any(map(keeps, guessed)))

    def family(name: str) -> Subtotal:
        return as_one(name, lambda piece: families[piece.tariff.model] == name)

    sessions, models = ranked(by("session")), ranked(by("model"))
    families = {model: _family(book, model) for model in {one.tariff.model for one in pieces}}
    days = {one.name: one for one in by("day") if one.name}
    idle = Subtotal("", Measures(), 0, "", 0.0 if cost else None)
    rated = [one for one in sessions if one.cost_per_thousand_tokens is not None]
    whose = grouped(book, ["session", "person"], pieces).rows if is_team else []
    return Period(
        is_sampled,
        as_one("", lambda _: True),
        next((one for one in by("role") if one.name == UNTYPED_SUBAGENT), None),
        [days.get(day) or replace(idle, name=day) for day in _every_day(list(days))],
        [one for one in by("week") if one.name],
        models,
        ranked(map(family, set(families.values()))),
        ranked(by("project")),
        sessions,
        [one for one in sessions if _has_low_hit_rate(one.measures)],
        sorted(rated, key=lambda one: one.cost_per_thousand_tokens or 0),
        {},
        _by_hour(book, times),
        _productivity(sessions, lines_of(sessions)),
        sources=[] if is_sampled else ranked(by("source")),
        first_weekday=book.first_weekday,
        repos=ranked(by("repo")) if is_team else [],
        people={row.key[0] or "": row.key[1] or "" for row in reversed(whose)},
    )


def _family(book: Book, model: str) -> str:
    maker = book.prices.maker(model)
    is_named = maker and maker.id in _MAKERS_WITH_FAMILIES
    return (book.prices.family(model) if is_named else None) or "other"


def _by_cost(groups: Iterable[Subtotal]) -> list[Subtotal]:
    return sorted(
        groups, key=lambda one: (-one.measures.priced_usd, -one.measures.total_tokens, one.name)
    )


def _by_tokens(groups: Iterable[Subtotal]) -> list[Subtotal]:
    return sorted(groups, key=lambda one: (-one.measures.total_tokens, one.name))


def _has_low_hit_rate(measures: Measures) -> bool:
    """Never where the logs do not count what was read from the cache."""
    rate = None if "cache_read" in measures.not_logged else measures.cache_hit_rate
    return rate is not None and rate < LOW_HIT_RATE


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
        local = book.moment(time)
        counts[local.weekday()][local.hour] += responses
    return counts


def _productivity(
    sessions: list[Subtotal], changed: Mapping[str, Lines | None]
) -> list[Productivity]:
    known = defaultdict(list)
    for one in sessions:
        if lines := changed.get(one.name):
            known[one.project].append((lines, one))
    return [
        Productivity(
            project,
            len(pairs),
            Lines(sum(lines.added for lines, _ in pairs), sum(lines.removed for lines, _ in pairs)),
            total(one.measures for _, one in pairs),
            any(one.is_client_guess for _, one in pairs),
        )
        for project, pairs in known.items()
    ]
