"""`tokenbook` alone: limits, cost, what is running, the largest cause, and one thing to do.

It fits 80 columns by 24 lines, and uses only sums, so that it never waits for a replay.
"""

import shlex
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.core import zones
from tokenbook.core.errors import NotFound
from tokenbook.core.numbers import AT_LEAST, counted
from tokenbook.core.text import shorten
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import DAY_MS, current_span, period_label
from tokenbook.engine.book.query import Span
from tokenbook.engine.keys.lookup import knows_session
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import (
    Piece,
    added,
    cost_by_kind,
    no_responses,
    priced_pieces,
)
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Finding, Findings, Table, Verbatim
from tokenbook.present.cells import Text, estimated, joined, say
from tokenbook.reports.advise.first_step import first_step
from tokenbook.reports.definition import Report
from tokenbook.reports.limits.current import CurrentLimit, current_limits, short_line
from tokenbook.reports.overview.compute import (
    DEFAULT_DAYS,
    RUNNING_MINUTES,
    Running,
    billed_if_possible,
    running_sessions,
)
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.cost_kinds import KIND_HINTS, largest_kind
from tokenbook.reports.parts.groups import key_cell
from tokenbook.sources.source import INPUTS

_PERIODS = {"day": "Today", "week": "This week", "month": "This month"}
_MOST_LIMITS, _MOST_RUNNING, _LONGEST_NAME = 4, 2, 18
_FULL_ZONES = (zones.DUMP, zones.EXDUMP, zones.DEAD)
# A day stands out if it costs this many times the average, of at least this many other days.
_TIMES_USUAL, _LEAST_DAYS = 2, 3


class FirstScreen(Struct, frozen=True):
    limits: list[CurrentLimit]
    periods: dict[str, Measures]
    running: list[Running]
    cause: Finding | None
    to_do: Finding


def compute(book: Book) -> FirstScreen:
    spans = {
        title: Span(*current_span(period, book.now, book.zone, book.first_weekday))
        for period, title in _PERIODS.items()
    }
    start, _ = current_span("day", book.now - (DEFAULT_DAYS - 1) * DAY_MS, book.zone)
    starts, ends = zip(*spans.values(), strict=True)
    recent = book.within(Span(min(start, *starts), max(ends)))
    pieces = priced_pieces(recent, ["day"])
    if not (pieces or book.view.sessions() or book.view.count() or book.view.sampled_sessions()):
        raise NotFound("; ".join([*book.problems.warnings(), "found no sessions"]))
    periods = {}
    for title, span in spans.items():
        part = _within(span, pieces)
        periods[title] = billed_if_possible(added(part) if part else no_responses(book))
    if not all(one.bill for one in periods.values()):
        periods = {title: replace(one, bill=None) for title, one in periods.items()}
    limits, running = current_limits(book), running_sessions(book)
    to_do = next(_things_to_do(recent, pieces, limits, running, periods["Today"]))
    cause = _cause(_within(Span(start, min(ends)), pieces), f"the last {DEFAULT_DAYS} days")
    cause = cause or _cause(priced_pieces(book.at_list_price()), "your history")
    return FirstScreen(limits, periods, running, cause, to_do)


def _within(days: Span, pieces: list[Piece]) -> list[Piece]:
    return [one for one in pieces if days.start <= (one.sums.time or 0) < days.end]


def _cause(pieces: list[Piece], period: str) -> Finding | None:
    if not (largest := largest_kind(cost_by_kind(pieces), added(pieces))):
        return None
    kind, share = largest
    return Finding(say("The largest cost in {}: {}, {}", period, kind, share), KIND_HINTS[kind])


def _things_to_do(
    recent: Book,
    pieces: list[Piece],
    limits: list[CurrentLimit],
    running: list[Running],
    today: Measures,
) -> Iterator[Finding]:
    """The most urgent comes first."""
    if any(one.is_hit or one.runs_out_at for one in limits):
        yield Finding("To see what is using up your limit:", "tokenbook limits")
    for one in running:
        if one.context.zone in _FULL_ZONES and knows_session(recent.able_to(INPUTS), one.session):
            command = f"tokenbook context {shlex.quote(one.session)}"
            yield Finding("A running session has a large context. To see what fills it:", command)
    if not pieces:
        yield Finding("To see the earlier months:", "tokenbook monthly")
    days = grouped(recent, ["day"], pieces)
    label = period_label("day", recent.moment(recent.now).date())
    others = [row.measures for row in days.rows if row.key != (label,)]
    if len(others) >= _LEAST_DAYS and not any(one.is_lower_bound for one in others):
        usual = sum(one.priced_usd for one in others) / len(others)
        if today.priced_usd > _TIMES_USUAL * usual:
            statement = "Today cost more than twice your average day of work. To see why:"
            yield Finding(statement, "tokenbook prompts --since today --top 5")
    if days.totals.unpriced_responses:
        yield Finding("Some responses have no price. To see which models:", "tokenbook prices")
    yield first_step(recent.at_list_price())


def view(screen: FirstScreen) -> list[Block]:
    limits = list(map(short_line, screen.limits))
    if len(limits) > _MOST_LIMITS:
        rest = len(limits) - _MOST_LIMITS + 1
        limits[-rest:] = [f"And {counted(rest, 'more limit')}: tokenbook limits"]
    totals = list(screen.periods.values())
    title = "" if totals[0].bill else "At list price"
    table = Table([Column(title, list(screen.periods)), *measures.cost_columns(totals)])
    lines = list(_running_lines(screen.running))
    if any(one.is_lower_bound and one.cost_usd is not None for one in totals):
        lines.insert(0, f"{AT_LEAST} means at least. `tokenbook monthly` says what is missing.")
    return [
        Verbatim(limits),
        table,
        Verbatim(lines),
        Findings([screen.cause, screen.to_do] if screen.cause else [screen.to_do]),
    ]


def _running_lines(running: list[Running]) -> Iterator[Text]:
    if not running:
        yield f"No session has had a response in the last {RUNNING_MINUTES} minutes."
    for one in running[:_MOST_RUNNING]:
        project, context = key_cell("project", one.activity.project), one.context
        fill: Text = ""
        if context.share is not None:
            share = cells.share(context.share, basis=estimated(context.is_window_assumed))
            fill = say("context {} full", share)
        facts = joined([say("{} so far", measures.cost(one.totals)), fill], ", ")
        name = shorten(project.label or str(project.value), _LONGEST_NAME)
        yield say("Running: {} in {}, {}", key_cell("session", one.session), name, facts)
    if (rest := len(running) - _MOST_RUNNING) > 0:
        yield f"And {counted(rest, 'more session')}: tokenbook overview"


# It has no command and no JSON of its own: `tokenbook --json` is the session's.
REPORT = Report[FirstScreen](
    help="Your limits, what you have spent, and one thing to do.",
    options=(),
    compute=compute,
    view=view,
    data=lambda _: {},
)
