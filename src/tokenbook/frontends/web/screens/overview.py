"""The first screen: the period's cost, where it went, what to change, and what is running."""

from markupsafe import Markup

from tokenbook.core.numbers import counted
from tokenbook.frontends.web import controls, scope
from tokenbook.frontends.web.address import ALL_TIME, PERIOD, SCOPE, Address
from tokenbook.frontends.web.screens import budgets, statement
from tokenbook.frontends.web.screens.limits import current_limits
from tokenbook.frontends.web.screens.prompt import prompt_column, prompt_names
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import AdviceCard, Block, Column, Findings, Notes, Section, Table
from tokenbook.present.cells import Cell, Text, joined
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.advise.result import Advised, Item
from tokenbook.reports.advise.view import applied_blocks
from tokenbook.reports.answer import Answer
from tokenbook.reports.overview import view
from tokenbook.reports.overview.compute import DEFAULT_DAYS, NOTHING_LATELY, Overview
from tokenbook.reports.overview.report import FIGURES, STACKS, WORK
from tokenbook.reports.overview.series import OverTime
from tokenbook.reports.parts.groups import key_cells, key_column, key_words
from tokenbook.reports.parts.measures import cost_columns
from tokenbook.reports.parts.plan_view import cycle_words, plan_figures
from tokenbook.reports.prompts.compute import Prompts

_ROWS, _ADVICE, _PEOPLE_ROWS = 5, 2, 10
_OF_PEOPLE = ("repos", "habits")  # tables that grow with the team, and so have pages


def screen(visit: Visit) -> Screen:
    asked, visit = visit.address, with_usual_period(visit)
    address, scoped = visit.address, visit.scoped()
    warnings, figures, notes = visit.now(_period)
    is_widened = figures and asked != address and address.get("since") == ALL_TIME
    title = controls.screen_head("Overview", NOTHING_LATELY if is_widened else None)
    head = title, scope.scope_controls(visit), warnings
    if figures is None:
        return Screen("Overview", together(head, notes), address)
    costliest = (
        controls.section("Most expensive prompts", scoped.soon(_prompts, "Reading their words…")),
        controls.section("Most expensive sessions", scoped.soon(_sessions, "Adding them up…")),
    )
    advice = controls.section(
        "What to change",
        scoped.soon(_advice, "Looking for savings in your history…"),
        more=("All advice", address.only(SCOPE, "/advice")),
    )
    limits = controls.section(
        "Limits",
        visit.at(address.only(["timezone"])).soon(current_limits, "Reading your limits…"),
        more=("What used them up", address.only(SCOPE, "/limits")),
    )
    spending = controls.section(
        "Budgets",
        visit.at(address.only(["timezone"])).soon(budgets.in_brief, "Reading your budgets…"),
        more=("Budgets and stops", f"{address.only(SCOPE, '/limits')}#budgets"),
    )
    work = visit.at(address.only([*SCOPE, *_OF_PEOPLE])).soon(_work, waiting="")
    rest = tag(
        "div.split",
        tag("div.stack", advice, costliest, work),
        tag("div.stack", limits, spending),
    )
    return Screen("Overview", together(head, statement.offer(visit), figures, rest, notes), address)


def ask_overview(visit: Visit, by: str) -> Answer:
    address = visit.address
    is_all = address.get("since") == ALL_TIME and not address.get("until")
    return visit.ask(FIGURES, by=by, all_time=is_all)


def with_usual_period(visit: Visit) -> Visit:
    """With the period that `overview` takes when it is given none."""
    if any(map(visit.address.get, PERIOD)):
        return visit
    return visit.at(visit.address.with_period(visit.scoped().now(_usual_period)))


def _usual_period(visit: Visit) -> str:
    lately = f"{DEFAULT_DAYS}d"
    used = visit.at_list_price().ask("usage", by=["source"], since=lately).result.usage.rows
    return lately if used else ALL_TIME


def _exploring(visit: Visit, key: str) -> Address:
    return visit.address.only(SCOPE, "/explore").changed(by=key)


def _period(visit: Visit) -> tuple[Markup, Markup | None, Markup]:
    """The warnings, the figures unless there are no responses, and what stands at the end."""
    answer = ask_overview(visit, visit.address.get("stack", "model"))
    result: Overview = answer.result
    warnings, found = controls.warnings(visit, answer), result.over_time
    if not result.totals.responses:
        return warnings, None, scope.nothing_found(visit)
    names = _names(visit, found)
    stack = controls.choice("Split by", "stack", controls.key_choices(STACKS), found.key)
    others = sum(one.others for one in found.series)
    every = f"Each {key_words(found.key)}, with the {counted(others, 'other')}"
    figures = together(
        visit.drawn([view.headlines(result)]),
        tag(
            "div.split",
            tag("div.stack", visit.drawn([view.chart(found, names)])),
            tag(
                "div.card.breakdown",
                controls.form("splitting", stack),
                visit.drawn([view.shares(found, names)]),
                tag("p", tag("a.more", every, href=str(_exploring(visit, found.key))))
                if others
                else None,
            ),
        ),
        tag("div.stack", _running(visit, result), _plan(visit, result)),
    )
    return warnings, figures, visit.drawn([Notes(view.notes(result))])


def _names(visit: Visit, found: OverTime) -> list[Text]:
    """Of the chart's series, with prompts in their own words."""
    ids = [one.value for one in found.series] if found.key == "prompt" else []
    words = prompt_names(visit, ids)
    return [
        controls.renamed(one, words) if ids and isinstance(one, Cell) else one
        for one in view.series_names(found)
    ]


def _running(visit: Visit, result: Overview) -> Markup | None:
    if not result.running:
        return None
    table = visit.drawn([view.running_table(result)])
    lately = Address("/explore").changed(since="1h", by="session", sort="time")
    more = controls.more_link(result.running_left_out, "session", lately)
    return tag("div.running", controls.section("Running now", table, more))


def _plan(visit: Visit, result: Overview) -> Markup | None:
    if not result.plan:
        return None
    figures = visit.drawn(plan_figures(result.plan))
    return controls.section(f"Plan: the {cycle_words(result.plan)}", figures)


def _prompts(visit: Visit) -> Markup:
    # One more, since the responses whose prompt is not known may be a row.
    result: Prompts = visit.ask_in_period("prompts", top=_ROWS + 1).result
    rows = [row for row in result.rows if row.prompt.id][:_ROWS]
    if not rows:
        return tag("p.card.waiting", "These logs do not say which prompt a response belongs to.")
    table = [
        prompt_column(rows),
        key_column("project", [row.prompt.project for row in rows]),
        Column("Start", [cells.time(row.first_time) for row in rows]),
        *cost_columns([row.prompt.measures for row in rows]),
    ]
    unknown = sum(row.prompt.id is None for row in result.rows)
    return _costliest(visit, table, "prompt", result.count - unknown - len(rows))


def _sessions(visit: Visit) -> Markup:
    result = visit.ask("sessions", top=_ROWS).result
    rows = result.usage.rows
    titles = {row.key[0]: row.activity.title for row in rows}
    ids = key_cells("session", [row.key[0] for row in rows])
    table = [
        Column("Session", [controls.renamed(one, titles) for one in ids]),
        key_column("project", [row.activity.project for row in rows]),
        Column("Last active", [cells.time(row.activity.last_time) for row in rows]),
        *cost_columns([row.measures for row in rows]),
    ]
    return _costliest(visit, table, "session", result.rows_left_out)


def _costliest(visit: Visit, columns: list[Column], key: str, left_out: int) -> Markup:
    table = visit.drawn([controls.with_cost_bars(Table(columns))])
    more = controls.more_link(left_out, key, _exploring(visit, key))
    return together(tag("div.titled", table), more)


def _work(visit: Visit) -> Markup:
    def drawn(block: Block) -> Markup:
        if isinstance(block, Table) and block.key in _OF_PEOPLE:
            return controls.paged(visit, block, _PEOPLE_ROWS, block.key)
        return visit.drawn([block])

    sections = (one for one in visit.ask(WORK).blocks() if isinstance(one, Section))
    return together(controls.section(one.title, map(drawn, one.blocks)) for one in sections)


def _advice(visit: Visit) -> Markup:
    """The first advice, and then what came of the latest changes."""
    answer = visit.ask_in_period("advise", detail=True)
    result: Advised = answer.result
    every = visit.address.only(SCOPE, "/advice")
    cards = [
        AdviceCard(
            one.title, one.figure, "might have been saved", joined([one.detail, _trade_off(item)])
        )
        for one, item in zip(
            (one for one in answer.blocks() if isinstance(one, AdviceCard)),
            result.items,
            strict=True,
        )
    ]
    advice = together(
        visit.drawn([Findings(result.findings)]),
        tag("div.brief", visit.drawn(cards[:_ADVICE], level=3)),
        controls.more_link(len(cards) - _ADVICE, "suggestion", every),
    )
    made = [one for one in applied_blocks(result) if isinstance(one, Findings)]
    if not made:
        return advice
    changes = made[0].items
    return together(
        advice,
        tag("h3", "The changes that you made"),
        visit.drawn([Findings(changes[:_ADVICE])]),
        controls.more_link(len(changes) - _ADVICE, "change", every),
    )


def _trade_off(item: Item) -> str:
    return "It trades quality for money." if item.advice.trades_quality else ""
