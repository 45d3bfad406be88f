"""Budgets, as a report and as warnings."""

from tokenbook.analysis.budgets import whose
from tokenbook.core import budgets, numbers
from tokenbook.core.numbers import AT_LEAST, counted
from tokenbook.core.text import printable
from tokenbook.engine.book.abilities import titles
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Finding, Findings, Heading, Notes, Table
from tokenbook.present.cells import EXACT, Basis, Cell, Text, at_least, estimated, say
from tokenbook.present.formats import plain
from tokenbook.reports.budget.compute import Budgets
from tokenbook.reports.budget.past import Record
from tokenbook.reports.budget.standings import (
    BEFORE_HISTORY,
    MATCHES_NOTHING,
    NO_READING,
    NO_SESSION,
    Budget,
    Rule,
)
from tokenbook.reports.budget.stops import HELD
from tokenbook.reports.parts.groups import key_cell
from tokenbook.sources.registry import SOURCES

_UNKNOWN = {
    MATCHES_NOTHING: "no match",
    BEFORE_HISTORY: "no history",
    NO_SESSION: "no session",
    NO_READING: "no fresh reading",
}
_TITLES = {"prompt": "Last prompt", "cold": "Expired cache", **budgets.LIMITS}
_IN_DOLLARS = "Amounts are dollars at list price, before any discount or markup."
_STOPS_SHOWN = 10


def view(result: Budgets) -> list[Block]:
    if not result.series:
        return [*_none_set(result), *stop_blocks(result)]
    if not result.past:
        blocks: list[Block] = [Heading("Budgets"), budget_table(result), Notes(notes(result))]
        return [*blocks, *stop_blocks(result)]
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
    table = _past_table(result.series)
    return [heading, table, Notes([*counts, *notes(result)]), *stop_blocks(result)]


def set_command(rules: list[Rule]) -> str:
    amounts = " ".join(f"{rule.name}={rule.limit:g}" for rule in rules)
    return f"tokenbook budget set {amounts} --stop"


def _none_set(result: Budgets) -> list[Block]:
    if result.past:
        return [Notes(["No budget is set for a session, day, week or month."])]
    advice = "The last 30 days hold too little to suggest an amount. For example:"
    rules = [rule for rule, _ in result.suggested] or [Rule("prompt", 10), Rule("day", 100)]
    if result.suggested:
        advice = "To stop a runaway, with room for your ordinary work:"
    records: list[Text] = [
        f"In the last 30 days, {_how_often(record)} reached {numbers.dollars(rule.limit, 0)}."
        for rule, record in result.suggested
    ]
    records += _uncertain([record for _, record in result.suggested])
    more = f"For a group, repo or person, add [[budgets]] to {result.config_file}."
    return [
        Findings([Finding(f"No budget is set. {advice}", set_command(rules))]),
        Notes([*records, "Without --stop, a budget only warns.", more]),
    ]


def budget_table(result: Budgets) -> Table:
    rows = result.states
    columns = [
        Column("Budget", list(map(_title, rows)), key="budget"),
        Column("Used", list(map(_used, rows)), key="used"),
        Column("Amount", list(map(_limit, rows)), key="limit"),
        Column("", list(map(_bar, rows)), is_optional=True, key="share"),
        Column("Action", list(map(_action, rows)), keeps_whole=True, key="action"),
    ]
    if any(result.records):
        often = list(map(_how_often, result.records))
        columns.append(Column("Reached in 30 days", often, keeps_whole=True, key="reached"))
    return Table(columns, key="budgets")


def _action(budget: Budget) -> str:
    action = "stops" if budget.rule.stops else "warns"
    return f"{action}: exceeded" if budget.exceeded else action


def _how_often(record: Record | None) -> str:
    if record is None:
        return ""
    if not record.out_of:
        return f"no {record.noun} seen"
    return f"{record.reached:,} of {counted(record.out_of, record.noun)}"


def _uncertain(records: list[Record | None]) -> list[str]:
    if any(record and record.unknown for record in records):
        return ["The whole cost of some is not known, so more may have reached the amount."]
    return []


def stop_blocks(result: Budgets) -> list[Block]:
    if not result.stops:
        return []
    times, stops = zip(*result.stops[:_STOPS_SHOWN], strict=True)
    columns = [
        Column("When", list(map(cells.time, times)), key="time"),
        Column("Budget", [one.name for one in stops], keeps_whole=True, key="budget"),
        Column("Used", [_amount(one.name, one.used) for one in stops], key="used"),
        Column("Amount", [_amount(one.name, one.limit) for one in stops], key="limit"),
        Column("Prompt", [one.action for one in stops], keeps_whole=True, key="action"),
        Column("Session", [key_cell("session", one.session) for one in stops], key="session"),
    ]
    said: list[Text] = []
    if any(one.action == HELD for one in stops):
        said.append("A held prompt was not sent to the model. A halted one was already running.")
    if more := len(result.stops) - len(stops):
        said.append(f"For the other {counted(more, 'stop')}: tokenbook budget --json")
    return [Heading("Stops", key="stops"), Table(columns, key="stops"), Notes(said)]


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
        found.append(
            f"{AT_LEAST} means at least: a model has no price, or the logs lack something."
        )
    return [*found, *_uncertain(result.records), *_scope(result), _IN_DOLLARS]


def _scope(result: Budgets) -> list[str]:
    if not result.series:
        return []
    narrow = [series[0] for series in result.series if series[0].rule.sources]
    if not narrow:
        is_all = len(result.sources) == len(SOURCES)
        return [f"Budgets count {'every agent' if is_all else titles(result.sources)}."]
    counted_ones, which = narrow[0].rule.sources, "Budgets"
    if len(narrow) < len(result.series):
        names = ", ".join(dict.fromkeys(one.name for one in narrow))
        which = f"Those of `budget set` count every agent. Those in your files ({names})"
    others = [name for name in result.sources_seen if name not in counted_ones]
    left_out = f", and leave out {titles(others)}" if others else ""
    return [
        f"{which} count {titles(counted_ones)}{left_out}. For every agent, set budget_sources=all."
    ]


def warnings(result: Budgets) -> list[str]:
    unmatched = (one.where for one in result.states if one.why_unknown == MATCHES_NOTHING)
    said = (
        f"a budget for {whose(where)} matches no response in the history. For the names, see:"
        f" tokenbook usage --by {','.join(where)}"
        for where in unmatched
    )
    stopped = ["a budget stopped this session's last prompt."] if result.is_stopped else []
    return [*result.remarks, *dict.fromkeys(said), *stopped]


def budget_warning(budget: Budget, is_past: bool = False) -> str:
    """`is_past` says that another prompt has been typed since the one that it is about."""
    prompt = "the last prompt" if is_past else "this prompt"
    name, used = budget.name, budget.used or 0
    amount, limit = (budgets.amount_text(name, one) for one in (used, budget.limit))
    if name == "context":
        return f"context {plain(_used(budget))}. Consider /compact."
    if name in budgets.LIMITS:
        return f"{amount} of the {budgets.LIMITS[name]} is used, and the budget is {limit}."
    if name == "subagents":
        return f"{prompt} asked for {counted(round(used), 'subagent')}. The budget is {limit}."
    if name == "prompt" and is_past:
        return f"{prompt} cost {amount} at list price, and the budget is {limit}."
    if name == "cold":
        return budgets.cold_warning(used, budget.tokens)
    subject = whose(budget.where)
    said = budgets.spending_warning(name, used, budget.limit, subject, budget.is_lower_bound)
    return f"{said}, at list price."


def _title(budget: Budget) -> str:
    title = _TITLES.get(budget.name, budget.name.title())
    return printable(", ".join(filter(None, [title, whose(budget.where)])))


def _used(budget: Budget) -> Text:
    if budget.tokens is None or not budget.window:
        unknown = _UNKNOWN.get(budget.why_unknown or "", "")
        basis = estimated(budget.used) if budget.name == "cold" else at_least(budget.is_lower_bound)
        return _amount(budget.name, budget.used, basis, unknown)
    fill = (cells.size(budget.tokens), cells.size(budget.window), cells.share(budget.used))
    return say(
        "{} / {} ({}), window assumed" if budget.is_window_assumed else "{} / {} ({})", *fill
    )


def _amount(name: str, amount: float | None, basis: Basis = EXACT, unknown: str = "") -> Cell:
    if name in budgets.SHARES:
        return cells.share(amount, unknown=unknown)
    return cells.count(amount) if name == "subagents" else cells.usd(amount, basis, 2, unknown)


def _limit(budget: Budget) -> Cell:
    return _amount(budget.name, budget.limit)


def _bar(budget: Budget) -> Cell:
    return cells.bar(
        budget.used / budget.limit if budget.used is not None and budget.limit else None
    )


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
            Column(
                "Result", ["exceeded" if one.exceeded else "" for one in rows], keeps_whole=True
            ),
        ]
    )
