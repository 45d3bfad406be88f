"""Each budget that is set, against what has been used."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.budgets import has_ever_matched, is_named_by, spendings
from tokenbook.core import budgets, paths
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.settings import Settings
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.workspace import BUDGETS, not_covered
from tokenbook.engine.config.records import BUDGET_SUBJECTS
from tokenbook.engine.keys.lookup import knows_session
from tokenbook.engine.opening.one_session import session_meant, shell_remarks
from tokenbook.engine.totals.filters import check_filters_choose_a_session, places_asked
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import MAIN_THREAD
from tokenbook.reports.budget.past import (
    RECENT_MS,
    Past,
    Record,
    past_asked,
    record_of,
    sessions_in,
    suggested_rules,
)
from tokenbook.reports.budget.standings import (
    BEFORE_HISTORY,
    MATCHES_NOTHING,
    NO_SESSION,
    Budget,
    Rule,
    chosen_rules,
    of_period,
    session_costs,
    standing,
    written_rules,
)
from tokenbook.reports.budget.stops import Stop, stops_since
from tokenbook.sources.registry import SOURCES


class Budgets(Struct, frozen=True):
    series: list[list[Budget]]  # for each budget, its periods or sessions
    settings_file: str
    config_file: str
    is_checked: bool  # whether an exceeded budget makes the command fail
    sources: list[str]  # the agents that any budget counts
    sources_seen: list[str]  # those that have a history here
    past: Past | None
    remarks: list[str]  # on how the session was chosen
    records: list[Record | None] = []  # one for each series, unless it is a check or about the past
    suggested: list[tuple[Rule, Record | None]] = []
    stops: list[tuple[datetime, Stop]] = []  # newest first
    is_stopped: bool = False  # the session that is meant was stopped, and has not gone on since

    @property
    def states(self) -> list[Budget]:
        return [one for series in self.series for one in series]

    @property
    def exceeded(self) -> bool:
        """An expired cache has cost nothing yet."""
        return any(one.exceeded and one.name != "cold" for one in self.states)


def compute(book: Book, check: bool, on: str | None = None) -> Budgets:
    subjects = {key: typed for key, typed in book.query.where.items() if key in BUDGET_SUBJECTS}
    others = {key: typed for key, typed in book.query.where.items() if key not in BUDGET_SUBJECTS}
    book = replace(book, query=replace(book.query, where=others)).at_list_price()
    check_filters_choose_a_session(book)
    path = paths.settings_file(book.workspace.settings_dir)
    if mistake := settings_mistake(book.settings, path):
        raise TokenbookError(mistake)  # a mistyped budget must not pass for one that is kept
    past, rules = past_asked(book, on), _rules_for(book, subjects)
    series = list(filter(None, (_series(book, rule, past) for rule in rules)))
    is_of_a_session = not past and any(rule.name not in budgets.CALENDAR for rule in rules)
    remarks = shell_remarks(book) if is_of_a_session and not book.workspace.caller else []
    asked = list(dict.fromkeys(root.source for root in book.roots))
    scopes = [rule.sources or asked for rule in rules] or [book.workspace.sources_for(BUDGETS)]
    sources = [name for name in asked if any(name in scope for scope in scopes)]
    seen = [name for name in asked if book.of_sources(name).view.first_time(Span(), None)]
    config = paths.config_file(book.workspace.home)
    result = Budgets(series, path, config, check, sources, seen, past, remarks)
    if subjects or book.query.redact:
        return result
    span = past.span if past else Span(book.now - RECENT_MS)
    stops = [one for one in stops_since(book.workspace.home, span.start) if one.time < span.end]
    result = replace(result, stops=[(book.moment(one.time), one) for one in stops])
    if past:
        return result
    standing_rules = {(rule.name, rule.limit) for rule in rules if rule.stops}
    in_force = (one for one in stops if (one.name, one.limit) in standing_rules)
    if waiting := {one.session for one in in_force if not one.is_lifted}:
        result = replace(result, is_stopped=_session(book) in waiting)
    if check:
        return result
    suggested = [(one, record_of(book, one)) for one in ([] if rules else suggested_rules(book))]
    return replace(result, records=[record_of(book, one) for one in rules], suggested=suggested)


def settings_mistake(settings: Settings, path: str) -> str:
    """What is wrong with the budgets of statusline.conf, if anything."""
    for line, key, what in settings.mistakes:
        if key.startswith("budget"):
            return f"{path}:{line}: {what}"
    return f"{path}: {unknown}" if (unknown := unknown_sources(settings)) else ""


def unknown_sources(settings: Settings) -> str:
    """What is wrong with `budget_sources`, if anything. The settings do not know the sources."""
    for name in settings["budget_sources"] or ():
        if name not in (*SOURCES, "all"):
            return f"budget_sources has {name!r}, which is not all or one of {', '.join(SOURCES)}"
    return ""


def _rules_for(book: Book, subjects: Mapping[str, Sequence[str]]) -> list[Rule]:
    """A filter on a group, repo or person chooses its budgets, and so does one on an agent."""
    every, asked = [*chosen_rules(book.workspace), *written_rules(book)], book.roots
    rules = [one for one in every if not one.sources or any(x.source in one.sources for x in asked)]
    if every and not rules:
        raise BadInput(not_covered(asked[0].source, BUDGETS))
    for key, values in subjects.items():
        rules = [
            one
            for one in rules
            if key in one.where and any(is_named_by(key, v, one.where[key]) for v in values)
        ]
        if not rules:
            problem = f"no budget is set for {key} {' or '.join(values)}."
            raise BadInput(f"{problem} Add one under [[budgets]] in config.toml.", "--where")
    return rules


def _session(book: Book) -> str | None:
    caller, is_named = book.workspace.caller, book.query.session or places_asked(book)
    own = caller.session if caller and not is_named else None
    return own or book.once(("session meant", book.query.session), lambda: session_meant(book)[0])


def _series(book: Book, rule: Rule, past: Past | None) -> list[Budget]:
    counted = rule.counted(book)
    if rule.name in budgets.CALENDAR:
        return _judged(counted, rule, past)
    if past and rule.name == "session":
        none = Budget(rule, None, None, why_unknown=NO_SESSION)
        return sessions_in(counted, rule, past.span) or [none]
    if past:
        return []
    session, prompt = _session(book.of_sources(*rule.sources) if rule.sources else book), None
    is_anothers = session and knows_session(book, session) and not knows_session(counted, session)
    if is_anothers:  # an agent that this budget does not count has not spent nothing
        return [Budget(rule, session, None, why_unknown=NO_SESSION)]
    if session and rule.name in budgets.OF_A_PROMPT:
        prompt = session_costs(counted, session).latest_prompt(MAIN_THREAD)
    return [standing(book, rule, session, prompt)]


def _judged(book: Book, rule: Rule, past: Past | None) -> list[Budget]:
    """A mistyped name, or a time before the history, must not look like nothing spent."""
    [periods] = spendings(book, [rule.as_limit], past.days if past else None)
    is_empty = rule.where and not any(one.pieces for one in periods)
    matches_nothing = is_empty and not has_ever_matched(book, rule.where)
    begins = (past.history_begins or date.max) if past else date.min
    found = []
    for one in periods:
        is_early = book.moment(one.span.end - 1).date() < begins
        why = MATCHES_NOTHING if matches_nothing else BEFORE_HISTORY if is_early else None
        budget = of_period(book, rule, one)
        found.append(replace(budget, used=None, why_unknown=why) if why else budget)
    return found
