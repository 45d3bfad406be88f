"""The status line of an agent that gives it no figures. They come from the ledger instead."""

import sys
from typing import Any

from msgspec.structs import replace

from tokenbook.actions.guard import rules_for
from tokenbook.analysis.readings.context_size import current_context, reply_threads
from tokenbook.core import budgets
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import current_span
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import totals
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import MAIN_THREAD
from tokenbook.reports.budget.standings import newest_reading, session_costs, standing
from tokenbook.reports.budget.view import budget_warning
from tokenbook.statusline import layout
from tokenbook.statusline.moment import Moment
from tokenbook.statusline.payload import Payload

# The segments that the ledger can fill. The user's choice of segments picks from these.
_SEGMENTS = ("model", "context", "zone", "mi", "cost", "today", "five_hour", "seven_day", "warning")


def agent_line(workspace: Workspace, source: str, session: str) -> str:
    """One line, without colours. A fault of ours is shown in it."""
    try:
        with open_book(workspace.changed(syncing=Syncing(seconds=0.5))) as book:
            rules, _ = rules_for(book := book.at_list_price(), source)
            book = replace(book, roots=[workspace.own_roots[source]])
            prompt = None
            if any(rule.name in budgets.OF_A_PROMPT for rule in rules):
                prompt = session_costs(book, session).latest_prompt(MAIN_THREAD)
            states = (standing(book, rule, session, prompt) for rule in rules)
            reached = [
                f"⚠ {budget_warning(one).removesuffix('.').removesuffix(', at list price')}"
                for one in states
                if one.exceeded and budgets.concerns(one.audience, session)
            ]
            line = _segments(book.of_sources(source), session)
    except (TokenbookError, OSError):
        return "tokenbook cannot read its ledger. Run: tokenbook doctor"
    return printable(" | ".join(filter(None, [*reached, line])))


def _segments(book: Book, session: str) -> str:
    spent, context = totals(book.only("session", session)), current_context(book, session)
    given: dict[str, Any] = {
        "cost": {"total_cost_usd": spent.cost_usd, "is_lower_bound": spent.is_lower_bound},
        "is_from_ledger": True,
        "rate_limits": {
            limit: {"used_percentage": reading.percent, "resets_at": reading.resets_at}
            for limit in budgets.LIMITS
            if (reading := newest_reading(book, limit, session))
        },
    }
    if latest := book.view.latest(reply_threads(book, session)):
        given["model"] = book.tariffs[latest.tariff].model
    if context.tokens:
        usage = {"input_tokens": context.tokens}
        given["context_window"] = {"context_window_size": context.window, "current_usage": usage}
    day = Span(*current_span("day", book.now, book.zone))
    today = totals(book.within(day))
    figures = {"cost_usd": today.cost_usd, "is_lower_bound": today.is_lower_bound}
    summary = Payload({"day": {"start": day.start // 1000, "end": day.end // 1000, **figures}})
    now = Moment(Payload(given), book.roots[0].path, book.settings, book.now / 1000, summary)
    chosen = (name for line in layout.chosen_lines(book.settings) for name in line)
    now.only = [[name for name in chosen if name in _SEGMENTS and (latest or name != "model")]]
    return layout.render(now, sys.maxsize, coloured=False)
