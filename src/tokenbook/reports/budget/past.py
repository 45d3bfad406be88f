"""Budgets in the past: the days that are asked about, and how often an amount was reached."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import count

from msgspec import Struct

from tokenbook.analysis.budgets import spendings
from tokenbook.analysis.conversation.steps import active_sessions
from tokenbook.analysis.readings.context_size import reply_threads
from tokenbook.analysis.readings.limit_windows import Accounts
from tokenbook.core import budgets
from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS, first_day, is_month, typed_span
from tokenbook.engine.keys.prompts import prompt_names
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.reports.budget.standings import (
    Budget,
    Rule,
    cache_lifetimes,
    of_cost,
    of_period,
    of_pieces,
    rebuild_cost,
    subagents_in,
)
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import LIMITS

RECENT_MS = 30 * DAY_MS
_LEAST_SEEN = {"prompt": 10, "day": 3}  # before an amount is suggested


class Past(Struct, frozen=True):
    span: Span
    days: tuple[date, date]  # the first and the last, cut to the history and to today
    history_begins: date | None  # None if there is no history


def past_asked(book: Book, on: str | None) -> Past | None:
    """From --on, or from --since and --until. None if the question is about the present."""
    if on is not None and book.span:
        raise BadInput("give it without --since and --until.", "--on")
    if not (span := book.span if on is None else _typed(book, str(on))):
        return None
    if span.start > book.now:
        raise BadInput("that is in the future.", "--since" if on is None else "--on")
    first, last = (book.moment(time).date() for time in (span.start, min(span.end - 1, book.now)))
    earliest = book.view.first_time(Span(), None)
    begins = None if earliest is None else book.moment(earliest).date()
    return Past(span, (min(max(first, begins or last), last), last), begins)


def _typed(book: Book, on: str) -> Span | None:
    try:
        day = first_day(on, book.zone, book.now)
    except ValueError as error:
        raise BadInput(str(error), "--on") from error
    whole = on if is_month(on) else day
    return typed_span(whole, whole, book.zone, book.now)


class Record(Struct, frozen=True):
    """How often a budget's amount would have been reached in the last 30 days."""

    reached: int
    out_of: int
    noun: str  # what was counted, such as "prompt"
    unknown: int = 0  # of those that did not reach it, how many have a cost that is not all known


def record_of(book: Book, rule: Rule) -> Record | None:
    """None for the context, of which the ledger does not know every size."""
    if rule.name == "context":
        return None
    found = _recent(rule.counted(book), rule)
    reached = sum(one.exceeded for one in found)
    unknown = sum(not one.exceeded and (one.used is None or one.is_lower_bound) for one in found)
    noun = "window" if rule.name in budgets.LIMITS else rule.name
    return Record(
        reached, len(found), noun if noun in (*budgets.PERIODS, "window") else "prompt", unknown
    )


def suggested_rules(book: Book) -> list[Rule]:
    """Twice what all but one in a hundred cost, rounded up. It needs enough to go by."""
    found = []
    for name in ("prompt", "day"):
        rule = Rule(name, 0)
        costs = sorted(one.used for one in _recent(rule.counted(book), rule) if one.used)
        if len(costs) >= _LEAST_SEEN[name]:
            found.append(Rule(name, _rounded_up(2 * costs[math.ceil(0.99 * len(costs)) - 1])))
    return found


def _rounded_up(usd: float) -> float:
    amounts = (step * 10.0**power for power in count() for step in (1, 2, 3, 5))
    return next(amount for amount in amounts if amount >= usd)


def _recent(book: Book, rule: Rule) -> list[Budget]:
    """The budget in each prompt, session, period or window that had a response."""
    span = Span(book.now - RECENT_MS, book.now + 1)
    if rule.name in budgets.CALENDAR:
        days = (book.moment(span.start + DAY_MS).date(), book.moment(book.now).date())
        [periods] = spendings(book, [rule.as_limit], days)
        return [of_period(book, rule, one) for one in periods if one.pieces]
    if rule.name == "session":
        return sessions_in(book, rule, span)
    if rule.name in budgets.LIMITS:
        return _windows(book.within(span), rule)
    if rule.name == "cold":
        return list(_prompts_starts(book.within(span), rule))
    by_prompt = book.once("recent prompts", lambda: _by_prompt(book.within(span)))
    if rule.name == "subagents":
        return [Budget(rule, name, len(subagents_in(book, own))) for name, own in by_prompt.items()]
    return [of_pieces(rule, name, own) for name, own in by_prompt.items()]


def sessions_in(book: Book, rule: Rule, span: Span) -> list[Budget]:
    """Each session that was active then, with all that it has cost."""
    active = {row.key for row in grouped(book.within(span), ["session"]).rows}
    rows = (row for row in grouped(book.whole(), ["session"]).rows if row.key in active)
    return [of_cost(rule, row.key[0], row.measures) for row in rows]


def _by_prompt(book: Book) -> dict[str, list[Piece]]:
    found = defaultdict(list)
    for piece in priced_pieces(book, ["prompt"]):
        if name := prompt_names(book)(piece.sums):
            found[name].append(piece)
    return found


def _windows(book: Book, rule: Rule) -> list[Budget]:
    return [
        Budget(rule, None, max(level.percent for level in window.levels) / 100)
        for source in sources_with(LIMITS)
        for window in Accounts(book.of_sources(source)).windows
        if window.limit == rule.name
    ]


def _prompts_starts(book: Book, rule: Rule) -> Iterator[Budget]:
    for session in active_sessions(book):
        replies = book.view.requests(reply_threads(book, session))
        last, lifetime = None, 0
        for one, its_lifetime in cache_lifetimes(book, replies):
            is_start = last is None or one.prompt_id != last.prompt_id
            if is_start and one.time and one.time >= book.now - RECENT_MS:
                tokens = min(last.context, one.context) if last else 0  # it may have compacted
                usd = rebuild_cost(book, last, lifetime, tokens, one.time) if last else 0
                yield Budget(rule, one.prompt_id, usd)
            last, lifetime = one, its_lifetime
