"""Each budget that is set, against what has been used."""

from msgspec import Struct

from tokenbook.core import budgets
from tokenbook.engine.book import Book, Selection
from tokenbook.engine.context_size import current_context
from tokenbook.engine.grouping import usage_report
from tokenbook.engine.lookup import select
from tokenbook.engine.periods import current_span, moment, period_label
from tokenbook.ledger.view import Span


class Budget(Struct, frozen=True):
    name: str  # context, session, day or month
    subject: str | None  # the session, day or month
    limit: float  # dollars; for the context a share, like `used`
    used: float | None
    is_lower_bound: bool = False
    tokens: int | None = None
    window: int | None = None
    is_window_assumed: bool = False

    @property
    def exceeded(self) -> bool:
        return budgets.is_crossed(self.used, self.limit)


def budget_states(book: Book, session: str | None) -> list[Budget]:
    states = []
    if limit := book.settings["budget_context"]:
        states.append(_context(book, session, limit))
    if limit := book.settings["budget_session"]:
        if session:
            states.append(
                _spending(book, "session", session, limit, select(book.view, None, None, session))
            )
        else:
            states.append(Budget("session", None, limit, None))
    for period in ("day", "month"):
        if limit := book.settings[f"budget_{period}"]:
            label = period_label(period, moment(book.now, book.zone).date())
            span = Span(*current_span(period, book.now, book.zone))
            states.append(_spending(book, period, label, limit, Selection(span)))
    return states


def _context(book: Book, session: str | None, limit: float) -> Budget:
    if session is None:
        return Budget("context", None, limit, None)
    context = current_context(book, session)
    tokens, window = context.tokens, context.compacts_at or context.window
    share = tokens / window if tokens is not None and window else None
    return Budget(
        "context", session, limit, share, False, tokens, window, context.is_window_assumed
    )


def _spending(book: Book, name: str, subject: str, limit: float, selection: Selection) -> Budget:
    totals = usage_report(book, selection, []).totals
    return Budget(name, subject, limit, totals.cost_usd, totals.is_lower_bound)
