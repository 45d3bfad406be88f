"""A period against the one before, its cost over time, and what is running now."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.readings.context_size import Context, current_context
from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import DAY_MS, future_start, midnight, next_period
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.grouping import Activity, future_responses, grouped, totals
from tokenbook.ledger.read.view import Span
from tokenbook.present.cells import Text
from tokenbook.reports.overview.series import OverTime, over_time
from tokenbook.reports.overview.work import Work, work_of
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.no_history import no_responses_warning
from tokenbook.reports.parts.plan import PlanUse, plan_use

DEFAULT_DAYS = 30
NOTHING_LATELY = f"The last {DEFAULT_DAYS} days have no responses, so this is all the history."
RUNNING_MINUTES = 10
_MOST_RUNNING = 20


class Before(Struct, frozen=True):
    start: datetime
    end: datetime
    totals: Measures
    is_covered: bool  # whether the history reaches back to its first day


class Running(Struct, frozen=True):
    session: str
    activity: Activity
    totals: Measures  # of the whole session
    context: Context


class Overview(Struct, frozen=True):
    over_time: OverTime
    before: Before | None
    running: list[Running]  # the latest first
    running_left_out: int
    is_default_period: bool
    scope: str
    notes: list[Text]
    warnings: list[Text]
    plan: PlanUse | None
    work: Work | None = None

    @property
    def totals(self) -> Measures:
        return self.over_time.totals

    def change(self, measure: str) -> float | None:
        """Unknown if either period has too little to go on."""
        if not (self.before and self.before.is_covered):
            return None
        both = (self.totals, self.before.totals)
        if measure in ("cost_usd", "billed") and any(one.unpriced_responses for one in both):
            return None
        if measure == "billed" and self.totals.currency != self.before.totals.currency:
            return None
        now, then = (getattr(one, measure) for one in both)
        return now / then - 1 if then and now is not None else None


def compute(book: Book, by: str, all_time: bool) -> Overview:
    found = figures(book, by, all_time)
    if not found.totals.responses:
        return found
    asked = _lately(book) if found.is_default_period else book
    return replace(found, work=work_of(asked, with_advice=True))


def _lately(book: Book) -> Book:
    return book.within(Span(book.now - DEFAULT_DAYS * DAY_MS, future_start(book.now)))


def figures(book: Book, by: str, all_time: bool) -> Overview:
    """Without outcomes and people, which take longer."""
    if all_time and book.span:
        raise BadInput("give it without --since and --until.", "--all")
    notes: list[Text] = []
    lately = _lately(book)
    may_default = not (all_time or book.span)
    is_default = may_default and bool(totals(lately.at_list_price()).responses)
    asked = lately if is_default else book
    found = over_time(asked, by)
    if may_default and not is_default and found.totals.responses:
        notes.append(NOTHING_LATELY)
    notes += measures.caveats(found.totals, found.unpriced_models)
    if found.totals.bill:
        notes.append("The chart, the shares and the order of rows are by list cost, in dollars.")
    notes += measures.future_notes(future_responses(asked))
    warnings: list[Text] = []
    if not found.totals.responses:
        warnings.append(no_responses_warning(book))
    scope = " · ".join(
        filter(None, [f"last {DEFAULT_DAYS} days" if is_default else "", book.query.in_words()])
    )
    before, running = _before(asked), running_sessions(book)
    left_out = len(_running_ids(book)) - len(running)
    return Overview(
        found, before, running, left_out, is_default, scope, notes, warnings, plan_use(book)
    )


def _before(book: Book) -> Before | None:
    if not (span := _span_before(book)):
        return None
    is_covered = book.view.first_time(Span(0, span.start + DAY_MS), None) is not None
    start, end = (book.moment(max(time, DAY_MS)) for time in span)
    return Before(start, end, billed_if_possible(totals(book.within(span))), is_covered)


def _span_before(book: Book) -> Span | None:
    """A day or a month that is still running is compared with as much of the one before."""
    span = book.span
    if not (span and 0 < span.start < book.now) or any(KEYS[k].period for k in book.query.where):
        return None
    start, end = span.start, min(span.end, book.now)
    first, last = book.moment(start).date(), book.moment(end - 1).date()
    if start != midnight(first, book.zone):
        return Span(2 * start - end, start)
    earlier = first - (last - first) - timedelta(1)
    if first.day == 1 and end <= midnight(next_period("month", first), book.zone) <= span.end:
        earlier = (first - timedelta(1)).replace(day=1)
    begins = midnight(earlier, book.zone)
    return Span(begins, start if end == span.end else min(begins + end - start, start))


def billed_if_possible(measures: Measures) -> Measures:
    """A month that was not asked about needs no exchange rate. It then has no billed amount."""
    lacks_rate = measures.bill and measures.bill.money.months_without_rate
    return replace(measures, bill=None) if lacks_rate else measures


def _running_ids(book: Book) -> list[str]:
    """Filters choose the sessions, and the period does not."""
    book = book.at_list_price()
    lately = book.within(Span(book.now - 60_000 * RUNNING_MINUTES, future_start(book.now)))
    return [row.key[0] or "" for row in grouped(lately, ["session"]).rows]


def running_sessions(book: Book) -> list[Running]:
    book, ids = book.at_list_price(), _running_ids(book)[-_MOST_RUNNING:]
    rows = grouped(book.whole().only("session", *ids), ["session"]).rows if ids else []
    return [
        Running(session, row.activity, row.measures, current_context(book, session))
        for row in reversed(rows)
        if row.activity and (session := row.key[0])
    ]
