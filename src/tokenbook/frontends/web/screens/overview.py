"""The first screen: the period's cost, where it went, what to change, and what is running."""

from markupsafe import Markup

from tokenbook.frontends.web import controls
from tokenbook.frontends.web.address import ALL_TIME, SCOPE, Address
from tokenbook.frontends.web.screens.limits import current_limits
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import AdviceCard, Column, Findings, Notes, Table
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.answer import Answer
from tokenbook.reports.overview import view
from tokenbook.reports.overview.compute import DEFAULT_DAYS, Overview
from tokenbook.reports.overview.report import STACKS
from tokenbook.reports.parts.groups import key_column
from tokenbook.reports.parts.measures import cost_columns
from tokenbook.reports.parts.plan_view import cycle_words, plan_figures

_SESSIONS, _ADVICE = 6, 2


def screen(visit: Visit) -> Screen:
    head, figures, notes, address = visit.now(_period, visit.asker.minute())
    if figures is None:
        return Screen("Overview", together(head, notes))
    scoped = visit.at(address).scoped()

    def onward(words: str, path: str, **more: str) -> tuple[str, Address]:
        return words, address.only(SCOPE, path).changed(**more)

    sessions = controls.section(
        "Most expensive sessions",
        scoped.soon(_sessions, "Adding them up…"),
        more=onward("All sessions", "/explore", by="session"),
    )
    advice = controls.section(
        "What to change",
        scoped.soon(_advice, "Looking for savings in your history…"),
        more=onward("All advice", "/advice"),
    )
    account = visit.at(address.only(["timezone"]))
    limits = controls.section(
        "Limits",
        account.soon(current_limits, "Reading your limits…"),
        more=onward("What used them up", "/limits"),
    )
    rest = tag("div.stack", advice, sessions), limits
    return Screen("Overview", together(head, figures, tag("div.split", rest), notes), address)


def ask_overview(visit: Visit, by: str) -> Answer:
    address = visit.address
    is_all = address.get("since") == ALL_TIME and not address.get("until")
    return visit.ask("overview", by=by, all_time=is_all)


def ask_in_period(visit: Visit, name: str, **given: object) -> Answer:
    """For a report that takes only the latest days when it is given no period."""
    if visit.address.get("since", ALL_TIME) == ALL_TIME:
        months = visit.ask("monthly").result.usage.rows
        given["since"] = months[0].key[0] if months else None
    return visit.ask(name, **given)


def usual_period(result: Overview) -> str:
    """The `since` that `overview` chose when it was given none."""
    return f"{DEFAULT_DAYS}d" if result.is_default_period else ALL_TIME


def _period(visit: Visit) -> tuple[Markup, Markup | None, Markup, Address]:
    """Its last part is the address with the period spelled out, for links to carry on."""
    answer = ask_overview(visit, visit.address.get("stack", "model"))
    result: Overview = answer.result
    address = visit.address
    if not (address.get("since") or address.get("until")):
        address = address.changed(since=usual_period(result))
    shown = visit.at(address)
    head = together(
        controls.screen_head("Overview", beside=controls.periods(shown)),
        controls.filters(address),
        controls.warnings(answer),
    )
    if not result.totals.responses:
        return head, None, nothing_found(answer), address
    keys = controls.key_choices(STACKS)
    stack = controls.choice("Split by", "stack", keys, result.over_time.key)
    figures = together(
        shown.drawn([view.headlines(result)]),
        tag(
            "div.split",
            tag("div.stack", shown.drawn([view.chart(result.over_time)])),
            tag(
                "div.card.breakdown",
                controls.form(visit.address, ["stack"], stack),
                shown.drawn([view.shares(result.over_time)]),
            ),
        ),
        tag("div.stack", _running(shown, result), _plan(shown, result)),
    )
    return head, figures, shown.drawn([Notes(view.notes(result))]), address


def nothing_found(answer: Answer) -> Markup:
    is_narrowed = answer.query.span or answer.query.where
    return tag(
        "div.card.empty",
        tag("h2", "No responses match" if is_narrowed else "No responses yet"),
        tag("p", "Choose a longer period, or remove a filter.") if is_narrowed else None,
        tag("p", "Use your coding agent, and its responses will appear here by themselves."),
        (tag("p.note", f"tokenbook {one}") for one in answer.warnings("html") if not is_narrowed),
    )


def _running(visit: Visit, result: Overview) -> Markup | None:
    if not result.running:
        return None
    table = visit.drawn([view.running_table(result)])
    return tag("div.running", controls.section("Running now", table))


def _plan(visit: Visit, result: Overview) -> Markup | None:
    if not result.plan:
        return None
    figures = visit.drawn(plan_figures(result.plan))
    return controls.section(f"Plan: the {cycle_words(result.plan)}", figures)


def _sessions(visit: Visit) -> Markup:
    usage = visit.ask("sessions", top=_SESSIONS).result.usage
    rows = usage.rows
    table = [
        view.titled_sessions([row.key[0] for row in rows], [row.activity for row in rows]),
        key_column("project", [row.activity.project for row in rows]),
        Column("Last active", [cells.time(row.activity.last_time) for row in rows]),
        Column("Responses", [cells.count(row.measures.responses) for row in rows]),
        *cost_columns([row.measures for row in rows]),
    ]
    return tag("div.titled", visit.drawn([controls.with_cost_bars(Table(table))]))


def _advice(visit: Visit) -> Markup:
    answer = ask_in_period(visit, "advise")
    blocks = answer.blocks()
    cards = [
        AdviceCard(one.title, one.figure, "to save", one.detail)
        for one in blocks
        if isinstance(one, AdviceCard)
    ]
    if not cards:
        return visit.drawn([one for one in blocks if isinstance(one, Findings)])
    return tag("div.brief", visit.drawn(cards[:_ADVICE], level=3))
