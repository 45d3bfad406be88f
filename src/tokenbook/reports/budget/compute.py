"""Each budget that is set, against what has been used."""

from collections.abc import Mapping, Sequence
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.budgets import (
    Spending,
    audience,
    has_ever_matched,
    is_named_by,
    spending_limits,
    spendings,
)
from tokenbook.analysis.readings.context_size import current_context
from tokenbook.core import budgets, paths
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.settings import Settings
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import period_label
from tokenbook.engine.config.records import BUDGET_SUBJECTS, SpendingLimit
from tokenbook.engine.opening.one_session import session_meant, shell_remarks
from tokenbook.engine.totals.filters import places_asked
from tokenbook.engine.totals.grouping import grouped, totals
from tokenbook.reports.budget.past import Past, past_asked
from tokenbook.reports.parts.choosing import check_filters_choose_a_session
from tokenbook.sources.registry import SOURCES

# Why the amount that was used is not known.
MATCHES_NOTHING, BEFORE_HISTORY, NO_SESSION = "matches_nothing", "before_history", "no_session"


class Budget(Struct, frozen=True):
    name: str  # context, session, day, week or month
    subject: str | None  # the session, day or month, or the first day of the week
    limit: float  # dollars; for the context a share, like `used`
    used: float | None
    is_lower_bound: bool = False
    tokens: int | None = None
    window: int | None = None
    is_window_assumed: bool = False
    where: Mapping[str, str] = {}  # the group, repo or person that it is for
    why_unknown: str | None = None
    audience: list[str] | None = None  # the sessions and folders that it concerns; None for all

    @property
    def exceeded(self) -> bool:
        return budgets.is_crossed(self.used, self.limit)


class Budgets(Struct, frozen=True):
    series: list[list[Budget]]  # for each budget, its periods or sessions
    settings_file: str
    config_file: str
    is_checked: bool  # whether an exceeded budget makes the command fail
    sources: list[str]
    past: Past | None
    remarks: list[str]  # on how the session was chosen

    @property
    def states(self) -> list[Budget]:
        return [one for series in self.series for one in series]

    @property
    def exceeded(self) -> bool:
        return any(one.exceeded for one in self.states)


def compute(book: Book, check: bool, on: str | None = None) -> Budgets:
    subjects = {key: typed for key, typed in book.query.where.items() if key in BUDGET_SUBJECTS}
    others = {key: typed for key, typed in book.query.where.items() if key not in BUDGET_SUBJECTS}
    book = replace(book, query=replace(book.query, where=others)).at_list_price()
    check_filters_choose_a_session(book)
    path = paths.settings_file(book.workspace.settings_dir)
    _check_settings(book.settings, path)
    past, limits = past_asked(book, on), _limits_for(book, subjects)
    series, remarks = list[list[Budget]](), list[str]()
    if past and not subjects:
        series = list(filter(None, [_sessions_in(book, past)]))
    elif not subjects:
        caller, is_named = book.workspace.caller, book.query.session or places_asked(book)
        session = caller.session if caller and not is_named else None
        series = [[one] for one in _of_session(book, session or session_meant(book)[0])]
        remarks = shell_remarks(book) if series and not caller else []
    spent = spendings(book, limits, past.days if past else None)
    series += [_judged(book, periods, past) for periods in spent]
    sources = list(dict.fromkeys(root.source for root in book.roots))
    config = paths.config_file(book.workspace.home)
    return Budgets(series, path, config, check, sources, past, remarks)


def _check_settings(settings: Settings, path: str) -> None:
    """A mistyped budget must not pass for one that is kept."""
    for line, key, what in settings.mistakes:
        if key.startswith("budget"):
            raise TokenbookError(f"{path}:{line}: {what}")
    if unknown := unknown_sources(settings):
        raise TokenbookError(f"{path}: {unknown}")


def unknown_sources(settings: Settings) -> str:
    """What is wrong with `budget_sources`, if anything. The settings do not know the sources."""
    for name in settings["budget_sources"] or ():
        if name not in (*SOURCES, "all"):
            return f"budget_sources has {name!r}, which is not all or one of {', '.join(SOURCES)}"
    return ""


def _limits_for(book: Book, subjects: Mapping[str, Sequence[str]]) -> list[SpendingLimit]:
    """A filter on a group, repo or person chooses its budgets."""
    limits = spending_limits(book)
    for key, values in subjects.items():
        limits = [
            one
            for one in limits
            if key in one.where and any(is_named_by(key, v, one.where[key]) for v in values)
        ]
        if not limits:
            problem = f"no budget is set for {key} {' or '.join(values)}."
            raise BadInput(f"{problem} Add one under [[budgets]] in config.toml.", "--where")
    return limits


def budget_states(book: Book, session: str | None) -> list[Budget]:
    """Every budget as it stands, for a warning. The book's filters do not apply."""
    current = (
        replace(_of_period(book, one), audience=audience(book, one) if one.is_crossed else None)
        for [one] in spendings(book, spending_limits(book))
    )
    return [*_of_session(book, session), *current]


def _of_session(book: Book, session: str | None) -> list[Budget]:
    book, states = book.whole().at_list_price(), []
    if limit := book.settings["budget_context"]:
        states.append(_context(book, session, limit))
    if limit := book.settings["budget_session"]:
        if session:
            states.append(_spent("session", session, limit, totals(book.only("session", session))))
        else:
            states.append(Budget("session", None, limit, None))
    return states


def _sessions_in(book: Book, past: Past) -> list[Budget]:
    """Each session that was active then, with all that it has cost."""
    if not (limit := book.settings["budget_session"]):
        return []
    active = {row.key for row in grouped(book.within(past.span), ["session"]).rows}
    rows = (row for row in grouped(book.whole(), ["session"]).rows if row.key in active)
    found = [_spent("session", row.key[0], limit, row.measures) for row in rows]
    return found or [Budget("session", None, limit, None, why_unknown=NO_SESSION)]


def _context(book: Book, session: str | None, limit: float) -> Budget:
    if session is None:
        return Budget("context", None, limit, None)
    context = current_context(book, session)
    tokens, window = context.tokens, context.compacts_at or context.window
    share = tokens / window if tokens is not None and window else None
    return Budget(
        "context", session, limit, share, False, tokens, window, context.is_window_assumed
    )


def _judged(book: Book, periods: list[Spending], past: Past | None) -> list[Budget]:
    """A mistyped name, or a time before the history, must not look like nothing spent."""
    where = periods[0].limit.where
    is_empty = where and not any(one.pieces for one in periods)
    matches_nothing = is_empty and not has_ever_matched(book, where)
    begins = (past.history_begins or date.max) if past else date.min

    def judged(one: Spending) -> Budget:
        is_early = book.moment(one.span.end - 1).date() < begins
        why = MATCHES_NOTHING if matches_nothing else BEFORE_HISTORY if is_early else None
        budget = _of_period(book, one)
        return replace(budget, used=None, why_unknown=why) if why else budget

    return list(map(judged, periods))


def _of_period(book: Book, one: Spending) -> Budget:
    period, usd = one.limit.period, float(one.limit.usd)
    label = period_label(period, one.first_day, book.first_weekday)
    return replace(_spent(period, label, usd, one.spent), where=one.limit.where)


def _spent(name: str, subject: str | None, limit: float, spent: Measures) -> Budget:
    return Budget(name, subject, limit, spent.cost_usd, spent.is_lower_bound)
