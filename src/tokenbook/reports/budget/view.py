"""Budgets, as a report and as warnings."""

from tokenbook.analysis.budgets import whose
from tokenbook.core import budgets
from tokenbook.core.numbers import AT_LEAST, counted
from tokenbook.core.text import printable
from tokenbook.engine.book.abilities import titles
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.cells import Cell, Text, at_least, say
from tokenbook.present.formats import plain
from tokenbook.reports.budget.compute import (
    BEFORE_HISTORY,
    MATCHES_NOTHING,
    NO_SESSION,
    Budget,
    Budgets,
)
from tokenbook.reports.parts.groups import key_cell
from tokenbook.sources.registry import SOURCES

_UNKNOWN = {MATCHES_NOTHING: "no match", BEFORE_HISTORY: "no history", NO_SESSION: "no session"}
_IN_DOLLARS = "Amounts are dollars at list price, before any discount or markup."


def view(result: Budgets) -> list[Block]:
    if not result.series:
        what = "No budget is set" + " for a session, day, week or month" * bool(result.past)
        keys = "budget_context, budget_session, budget_day, budget_week or budget_month"
        how = f"Add {keys} to {result.settings_file}, as in budget_day=20."
        more = f"For a group, repo or person, add [[budgets]] to {result.config_file}."
        return [Notes([f"{what}. {how}", more])]
    if not result.past:
        return [Heading("Budgets"), Facts(list(map(_line, result.states))), Notes(notes(result))]
    first, last = result.past.days
    heading = Heading("Budgets", f"on {last}" if first == last else f"from {first} through {last}")
    counts: list[Text] = [
        f"{_title(series[0])}: exceeded in {sum(one.exceeded for one in series)} of"
        f" {counted(len(series), series[0].name)}.{_unjudged(series)}"
        for series in result.series
        if len(series) > 1 and series[0].why_unknown != MATCHES_NOTHING
    ]
    if counts:
        counts.insert(0, "The table shows when each budget was exceeded, or else its highest use.")
    return [heading, _past_table(result.series), Notes([*counts, *notes(result)])]


def _unjudged(series: list[Budget]) -> str:
    """An amount that is unknown, or a lower bound, may be over its budget too."""
    count = sum(not one.exceeded and (one.used is None or one.is_lower_bound) for one in series)
    return f" For {count} more, the whole cost is not known." if count else ""


def notes(result: Budgets) -> list[Text]:
    found: list[Text] = []
    if past := result.past:
        found.append("This uses today's budgets. Each period or session is counted in full.")
        if past.history_begins is None:
            found.append("There is no history to look at.")
        elif past.history_begins >= past.days[0]:
            found.append(f"The history begins on {past.history_begins}.")
    elif week := next((one for one in result.states if one.name == "week"), None):
        found.append(f"This week began on {week.subject}.")
    if any(one.is_lower_bound for one in result.states):
        found.append(f"{AT_LEAST} means at least: some responses are unpriced or unfinished.")
    scope = "Budgets count every agent."
    if len(result.sources) < len(SOURCES):
        scope = f"Budgets count {titles(result.sources)}. For every agent, set budget_sources=all."
    return [*found, scope, _IN_DOLLARS]


def warnings(result: Budgets) -> list[str]:
    unmatched = (one.where for one in result.states if one.why_unknown == MATCHES_NOTHING)
    said = (
        f"a budget for {whose(where)} matches no response in the history. For the names, see:"
        f" tokenbook usage --by {','.join(where)}"
        for where in unmatched
    )
    return [*result.remarks, *dict.fromkeys(said)]


def budget_warning(budget: Budget) -> str:
    if budget.name == "context":
        return f"context {plain(_used(budget))}. Consider /compact."
    used, subject = budget.used or 0, whose(budget.where)
    said = budgets.spending_warning(budget.name, used, budget.limit, subject, budget.is_lower_bound)
    return f"{said}, at list price."


def _title(budget: Budget) -> str:
    return printable(", ".join(filter(None, [budget.name.title(), whose(budget.where)])))


def _used(budget: Budget) -> Text:
    if budget.tokens is None or not budget.window:
        unknown = _UNKNOWN.get(budget.why_unknown or "", "")
        return cells.usd(budget.used, at_least(budget.is_lower_bound), 2, unknown)
    fill = (cells.size(budget.tokens), cells.size(budget.window), cells.share(budget.used))
    return say("{} / {} ({})" + ", window assumed" * budget.is_window_assumed, *fill)


def _limit(budget: Budget) -> Cell:
    is_share = budget.name == "context"
    return cells.share(budget.limit) if is_share else cells.usd(budget.limit, decimals=2)


def _bar(budget: Budget) -> Cell:
    return cells.bar(None if budget.used is None else budget.used / budget.limit)


def _line(budget: Budget) -> tuple[str, Text, Text]:
    remark = say("{} of {}" + ": exceeded" * budget.exceeded, _bar(budget), _limit(budget))
    return _title(budget), _used(budget), remark


def _past_table(every: list[list[Budget]]) -> Table:
    rows = [
        one
        for series in every
        for one in [one for one in series if one.exceeded]
        or [max(reversed(series), key=lambda one: one.used or 0)]
    ]
    return Table(
        [
            Column("Budget", list(map(_title, rows))),
            Column("In", [key_cell(one.name, one.subject) for one in rows], keeps_whole=True),
            Column("Used", list(map(_used, rows))),
            Column("Limit", list(map(_limit, rows))),
            Column("", list(map(_bar, rows))),
            Column("Result", ["exceeded" * one.exceeded for one in rows], keeps_whole=True),
        ]
    )
