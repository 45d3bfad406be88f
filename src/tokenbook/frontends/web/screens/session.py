"""One session: its prompts, its context over time, its subagents, and what filled the context."""

from typing import Any

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.core.errors import BadInput, NotFound
from tokenbook.core.numbers import counted
from tokenbook.engine.book.abilities import titles
from tokenbook.frontends.web import controls, scope
from tokenbook.frontends.web.address import SCOPE, Address
from tokenbook.frontends.web.screens import budgets
from tokenbook.frontends.web.screens.prompt import prompt_column
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import blocks, cells
from tokenbook.present.blocks import Block, Findings, Notes, Table
from tokenbook.present.cells import estimated, joined
from tokenbook.present.page.elements import tag, together, words
from tokenbook.reports.answer import Answer
from tokenbook.reports.context.compute import Context
from tokenbook.reports.context.findings import cost_cell, name_of
from tokenbook.reports.graph.charts import session_charts
from tokenbook.reports.graph.detail import SessionDetail
from tokenbook.reports.listing import in_order
from tokenbook.reports.parts.groups import usage_table
from tokenbook.reports.parts.measures import lower_bound_notes
from tokenbook.reports.prompts.compute import SORTS, Prompts
from tokenbook.reports.prompts.view import prompt_table
from tokenbook.reports.session.compute import SessionReport
from tokenbook.reports.session.figures import as_headlines, session_figures
from tokenbook.reports.session.view import about, session_facts
from tokenbook.sources.registry import SOURCES

_PROMPT_ROWS, _REBUILD_ROWS = 15, 10
_CHOOSING = ("source", "project")
_SORTS = ("time", "responses", "rebuilds", "subagents", "cost", "billed")


def screen(visit: Visit) -> Screen:
    """Without an id it follows the newest session, as `tokenbook session` does."""
    try:
        session, title, top, bottom = visit.at(visit.address.only(["id", *SCOPE])).now(_figures)
    except NotFound:
        if visit.address.get("id") or visit.ask_whole("usage", by=["source"]).result.usage.rows:
            raise
        empty = scope.nothing_found(visit)
        return Screen("Session", together(controls.screen_head("Session"), empty))

    def within(*names: str) -> Visit:
        own = visit.address.only([*SCOPE, *names])
        return visit.at(own._replace(pairs=(("id", session), *own.pairs)))

    # Before the slow part starts to take the processor.
    prompts = within("sort", "order", "page").now(_prompts)
    stops = within("stops").soon(budgets.of_session, waiting="")
    why = within("rebuilds").soon(_why, "Working out what filled the context…")
    return Screen(
        title, together(top, stops, prompts, why, bottom), session=visit.address.get("id")
    )


def _choosing(address: Address) -> dict[str, Any]:
    """A source or a project chooses among sessions. Other filters would cut the one that shows."""
    if address.get("id"):
        return {"id": address.get("id")}
    return {"where": [f"{key}={value}" for _, key, value in address.filters() if key in _CHOOSING]}


def _figures(visit: Visit) -> tuple[str, str, Markup, Markup]:
    """The session's id and title, and what stands at the top and the bottom of its screen."""
    answer = visit.ask_whole("graph", **_choosing(visit.address))
    detail: SessionDetail = answer.result.detail
    report = detail.report
    name = visit.session_cell(report.session).label
    title = report.activity.title or f"Session {name}"
    place = about(replace(report.activity, title=None))
    facts = joined([*_sources(visit, report.session), place, report.session], " · ")
    top = together(
        controls.screen_head(title, words(facts, visit.address.leads_to)),
        controls.warnings(visit, answer),
        visit.drawn([_headlines(report)]),
        tag("div.stack", visit.drawn(session_charts(detail, ("context",)))),
    )
    bottom = together(
        _threads(visit, report),
        visit.drawn([Notes([*report.remarks, *report.notes])]),
    )
    return report.session, title, top, bottom


def _sources(visit: Visit, session: str) -> list[str]:
    rows = visit.ask_whole("usage", by=["source"], session=session).result.usage.rows
    return [titles([row.key[0]]) for row in rows if row.key[0] in SOURCES]


def _why(visit: Visit) -> Markup:
    context, cache = _if_able(visit, "context"), _if_able(visit, "cache", top=controls.EVERY_ROW)
    return together(context and _filling(visit, context.result), cache and _rebuilds(visit, cache))


def _if_able(visit: Visit, name: str, **given: Any) -> Answer | None:
    """None if the logs of the session's agent cannot answer this report."""
    try:
        return visit.ask_whole(name, id=visit.address.get("id"), **given)
    except (NotFound, BadInput):
        return None


def _headlines(report: SessionReport) -> Block:
    if report.sampled:
        return session_facts(report)
    keys = ["cost", "billed", "responses", "subagents", "output", "context", "hit_rate", "lines"]
    amounts = {"subagents": report.subagent_count, "lines": report.lines}
    return as_headlines(session_figures(report), [key for key in keys if amounts.get(key, True)])


def _prompts(visit: Visit) -> Markup:
    address = visit.address
    sort = address.get("sort", "cost")
    order = controls.Order.of(address, sort, usually_ascends=sort == "time")
    result: Prompts = visit.ask_whole("prompts", session=address.get("id"), sort=sort).result
    if not result.rows:
        return tag("div")
    pages = controls.Pages(address, len(result.rows), _PROMPT_ROWS)
    rows = in_order(result.rows, SORTS[sort], order.direction)[pages.shown]
    figures = [
        one for one in prompt_table(replace(result, in_table=rows)).columns if one.key in _SORTS
    ]
    table = controls.with_cost_bars(Table([prompt_column(rows, "Total"), *figures]))
    shown = order.around(visit.drawn([table]), _SORTS)
    return controls.section("Prompts", tag("div.titled", shown), pages.pager())


def _filling(visit: Visit, context: Context) -> Markup | None:
    whole = context.whole
    if not (whole.items and whole.recorded_tokens):
        return None
    parts = [
        blocks.ContextPart(
            name_of(one),
            cells.tokens(one.tokens, estimated(one.is_estimate)),
            cost_cell(whole, one),
            counted(one.count, "time") if one.count else "",
        )
        for one in context.summary
    ]
    figure = blocks.Composition(
        "Each part's size, and what it cost to send with every request", parts
    )
    shown = visit.drawn(
        [figure, Findings(context.findings), Notes(lower_bound_notes(whole.unseen))]
    )
    return controls.section("What filled the context", shown)


def _rebuilds(visit: Visit, cache: Answer) -> Markup:
    """The most expensive first."""
    shown = cache.blocks()
    findings = visit.drawn([one for one in shown if isinstance(one, Findings)])
    lists = (
        Table([column for column in one.columns if column.key != "session"])
        for one in shown
        if isinstance(one, Table) and one.key == "rebuilds"
    )
    pages = (controls.paged(visit, one, _REBUILD_ROWS, "rebuilds") for one in lists)
    return controls.section("Cache rebuilds", findings, pages)


def _threads(visit: Visit, report: SessionReport) -> Markup | None:
    if not report.totals.responses:
        return None
    within = visit.at(visit.address.only(["timezone"]).changed(where=f"session={report.session}"))
    tables = [usage_table(one, with_total=False) for one in (report.agents, report.models)]
    return controls.section("Subagents and models", within.drawn(tables))
