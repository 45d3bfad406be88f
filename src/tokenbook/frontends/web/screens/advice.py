"""What to change and why, and controls that replay the history under other settings."""

from collections import Counter
from typing import Any

from markupsafe import Markup

from tokenbook.agent_settings.levers import EFFORTS
from tokenbook.engine.keys.registry import UNKNOWN
from tokenbook.frontends.web import controls, scope
from tokenbook.frontends.web.address import SCOPE
from tokenbook.frontends.web.screens.overview import with_usual_period
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import AdviceCard, Block, Column, Notes, Table
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.advise.findings import stake, worth_text
from tokenbook.reports.advise.result import Advised, Item
from tokenbook.reports.advise.view import title_of
from tokenbook.reports.parts.groups import key_cells, key_column

_AS_RECORDED = {"": "As recorded"}
_LIFETIMES = {"5m": "5 minutes", "1h": "1 hour"}


def _sizes(*sizes: str) -> dict[str, str]:
    return {size: f"{size} tokens" for size in sizes}


# An option of `whatif` -> its label and its choices.
_LEVERS = {
    "main_cache_lifetime": ("Main thread's cache lasts", _LIFETIMES),
    "subagent_cache_lifetime": ("Subagents' cache lasts", _LIFETIMES),
    "compact_at": ("Compact at", _sizes("100k", "150k", "200k", "300k", "500k")),
    "trim_start": ("Make the start-up load smaller by", _sizes("1k", "2k", "5k", "10k", "20k")),
    "tool_output": ("Cut each tool's output at", _sizes("2k", "5k", "10k")),
    "effort": ("Think at most at", {one: f"{one} effort" for one in EFFORTS}),
    "no_fast": ("Fast mode", {"true": "Off"}),
}
_SESSION_ROWS = 5
_SAVING = "saving"  # names the suggestion whose sessions are listed
_LOOKING = "Looking for savings in your history…"
_MODEL_CONTROLS = ("from", "to", "model_for")
_CONTROLS = (*_MODEL_CONTROLS, *_LEVERS)


def screen(visit: Visit) -> Screen:
    shown = with_usual_period(visit)
    address = shown.address
    head = controls.screen_head("Advice"), scope.scope_controls(shown)
    if not shown.scoped().now(_models)[0]:
        return Screen("Advice", together(head, shown.scoped().now(scope.nothing_found)), address)
    if address.get(_SAVING):
        listing = shown.at(address.only([*SCOPE, _SAVING, "page"]))
        back = tag("a", "Back to all advice", href=str(address.changed(saving="")))
        sessions = listing.soon(_sessions_of_a_saving, _LOOKING)
        return Screen("Advice", together(head, tag("p", back), sessions), address)
    replayed = shown.at(address.only([*SCOPE, *_CONTROLS, "page"])).soon(
        _replay, "Pricing your history with these settings…"
    )
    advice = shown.scoped().soon(_advice, _LOOKING)
    what_if = controls.section("What if", tag("div.card.levers", _levers(shown)), replayed)
    content = together(
        head,
        tag("div.split.wide", advice, what_if),
    )
    return Screen("Advice", content, address)


def _advice(visit: Visit) -> Markup:
    """What came of the changes that were made, and then what else to change."""
    answer = visit.ask_in_period("advise", detail=True)
    shown, items = answer.blocks(), iter(answer.result.items)

    def drawn(block: Block) -> Markup:
        """The cards are in the order of the items."""
        more = None
        if isinstance(block, AdviceCard):
            item = next(items)
            every = visit.address.changed(saving=_name(item))
            more = controls.more_link(item.session_count - len(item.sessions), "session", every)
        return together(visit.drawn([block], level=3), more)

    made = [one for one in shown if one.key == "outcomes"]
    # The screen has its own headings, and its own words for the period.
    rest = [one for one in shown if one.key not in ("applied", "outcomes", "question")]
    return together(
        controls.warnings(visit, answer, *answer.result.warnings, *answer.left_out),
        controls.section("The changes that you made", visit.drawn(made)) if made else None,
        controls.section("What to change", map(drawn, rest)),
    )


def _name(item: Item) -> str:
    return f"{item.source}-{item.advice.code}"


def _sessions_of_a_saving(visit: Visit) -> Markup:
    result: Advised = visit.ask_in_period("advise", detail=True).result
    item = next((one for one in result.items if _name(one) == visit.address.get(_SAVING)), None)
    if item is None:
        return tag("p.card.waiting", "That change is not advised for this view.")
    worth = item.advice.worth
    savings = Counter(worth.by_session).most_common()
    gains = {session: usd for session, usd in savings if usd > 0}
    known = visit.at_list_price().ask("usage", by=["session"]).result.usage.rows
    titles = {row.key[0]: row.activity.title for row in known if row.activity.title}
    sessions = [controls.renamed(one, titles) for one in key_cells("session", list(gains))]
    amounts = [cells.usd(usd, worth.mark) for usd in gains.values()]
    projects = {row.key[0]: row.activity.project for row in known}
    table = Table(
        [
            Column("Session", sessions),
            key_column("project", [projects.get(one) for one in gains]),
            Column("Saving", amounts, key="cost"),
        ]
    )
    card = AdviceCard(
        title_of(result, item), stake(worth, item.weekly_points), "", worth_text(item)
    )
    return together(
        visit.drawn([card]), controls.paged(visit, table), visit.drawn([Notes(result.notes)])
    )


def _levers(visit: Visit) -> Markup:
    address, (used, priced) = visit.address, visit.scoped().now(_models)
    threads = {"": "All threads", "role=main": "The main thread", "role=subagent": "Subagents"}
    levers = {
        "to": ("Use the model", _AS_RECORDED | {one: one for one in priced}),
        "from": ("Instead of", {"": "Any model"} | {one: one for one in used if one != UNKNOWN}),
        "model_for": ("For", threads),
    } | {name: (label, _AS_RECORDED | choices) for name, (label, choices) in _LEVERS.items()}
    chosen = (
        controls.choice(label, name, choices, address.get(name))
        for name, (label, choices) in levers.items()
    )
    return controls.form("levers", chosen)


def _models(visit: Visit) -> tuple[list[str], list[str]]:
    """Those that were used, and those that can take their place."""
    used = [row.key[0] or UNKNOWN for row in visit.at_list_price().ask("models").result.usage.rows]
    prices = visit.asker.workspace.prices()
    makers = {maker.id for one in used if (maker := prices.maker(one))}
    return used, sorted(prices.models_of(*makers))


def _replay(visit: Visit) -> Markup:
    address = visit.address
    given: dict[str, Any] = {name: address.get(name) or None for name in _LEVERS}
    if target := address.get("to"):
        given |= {"model": f"{address.get('from', 'all')}={target}"}
        given |= {"model_for": address.every("model_for")}
    if not any(given.values()):
        return tag("p.note", "Change a setting above to see what the same work would have cost.")
    shown = visit.ask("whatif", top=controls.EVERY_ROW, **given).blocks()
    return together(
        controls.paged(visit, one, _SESSION_ROWS)
        if isinstance(one, Table) and any(column.key == "session" for column in one.columns)
        else visit.drawn([one], level=3)
        for one in shown
    )
