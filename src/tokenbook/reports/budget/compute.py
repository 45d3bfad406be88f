"""Each budget that is set, against what has been used."""

from msgspec import Struct

from tokenbook.core import budgets, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.settings import Settings
from tokenbook.engine.book import Book
from tokenbook.engine.context_size import current_context
from tokenbook.engine.filters import places_asked
from tokenbook.engine.grouping import totals
from tokenbook.engine.one_session import session_meant
from tokenbook.engine.periods import current_span, period_label
from tokenbook.ledger.view import Span
from tokenbook.reports.parts.choosing import check_filters_choose_a_session
from tokenbook.sources.registry import SOURCES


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


class Budgets(Struct, frozen=True):
    states: list[Budget]
    settings_file: str
    is_checked: bool  # whether an exceeded budget makes the command fail
    sources: list[str]

    @property
    def exceeded(self) -> bool:
        return any(one.exceeded for one in self.states)


def compute(book: Book, check: bool) -> Budgets:
    check_filters_choose_a_session(book)
    path, caller = paths.settings_file(book.workspace.settings_dir), book.workspace.caller
    for line, key, what in book.settings.mistakes:
        if key.startswith("budget"):  # a mistyped budget must not pass for one that is kept
            raise TokenbookError(f"{path}:{line}: {what}")
    if unknown := unknown_sources(book.settings):
        raise TokenbookError(f"{path}: {unknown}")
    is_named = book.query.session or places_asked(book)
    session = caller.session if caller and not is_named else None
    states = budget_states(book, session or session_meant(book)[0])
    return Budgets(states, path, check, list(dict.fromkeys(root.source for root in book.roots)))


def unknown_sources(settings: Settings) -> str:
    """What is wrong with `budget_sources`, if anything. The settings do not know the sources."""
    for name in settings["budget_sources"] or ():
        if name not in (*SOURCES, "all"):
            return f"budget_sources has {name!r}, which is not all or one of {', '.join(SOURCES)}"
    return ""


def budget_states(book: Book, session: str | None) -> list[Budget]:
    """The book's filters do not apply: a day and a month cover every session."""
    book, states = book.whole(), []
    if limit := book.settings["budget_context"]:
        states.append(_context(book, session, limit))
    if limit := book.settings["budget_session"]:
        if session:
            states.append(_spending(book.only("session", session), "session", session, limit))
        else:
            states.append(Budget("session", None, limit, None))
    for period in ("day", "month"):
        if limit := book.settings[f"budget_{period}"]:
            label = period_label(period, book.moment(book.now).date())
            span = Span(*current_span(period, book.now, book.zone))
            states.append(_spending(book.within(span), period, label, limit))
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


def _spending(book: Book, name: str, subject: str, limit: float) -> Budget:
    spent = totals(book)
    return Budget(name, subject, limit, spent.cost_usd, spent.is_lower_bound)
