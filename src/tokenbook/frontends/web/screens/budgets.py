"""Budgets and the stops that they made, for the screens that have a place for them."""

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.core.numbers import counted
from tokenbook.frontends.web import controls
from tokenbook.frontends.web.messages import notice, sentence
from tokenbook.frontends.web.visit import Visit
from tokenbook.present import cells
from tokenbook.present.blocks import Heading, Notes, Table
from tokenbook.present.cells import Text, say
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.budget import view
from tokenbook.reports.budget.compute import Budgets

_STOP_ROWS = 10
_IN_BRIEF = ("budget", "used", "limit", "action")


def in_brief(visit: Visit) -> Markup:
    result: Budgets = visit.at_list_price().ask_whole("budget").result
    stops: Text = ""
    if result.stops:
        count, last = counted(len(result.stops), "stop"), cells.time(result.stops[0][0])
        stops = say("Budgets made {} in the last 30 days, the latest at {}.", count, last)
    if not result.series:
        unset = tag("p.card.waiting", "No budget is set. One can warn you, or stop a runaway.")
        return together(unset, visit.drawn([Notes([stops])]))
    columns = [one for one in view.budget_table(result).columns if one.key in _IN_BRIEF]
    exceeded = (view.budget_warning(one, is_past=True) for one in result.states if one.exceeded)
    notices = (notice(sentence(f"a budget is exceeded: {one}")) for one in exceeded)
    return together(notices, visit.drawn([Table(columns), Notes([stops])]))


def in_full(visit: Visit) -> Markup:
    answer = visit.at_list_price().ask_whole("budget")
    result: Budgets = answer.result
    shown = [one for one in view.view(replace(result, stops=[])) if not isinstance(one, Heading)]
    said = view.warnings(replace(result, is_stopped=False))  # a page has no "this session"
    if result.is_stopped:
        said.append("A budget stopped the newest session's last prompt.")
    warnings = (notice(sentence(one)) for one in said)
    return together(warnings, visit.drawn(shown), _stops(visit, result))


def of_session(visit: Visit) -> Markup:
    """The stops of the session that the address names."""
    result: Budgets = visit.at_list_price().ask_whole("budget").result
    own = [pair for pair in result.stops if pair[1].session == visit.address.get("id")]
    return together(_stops(visit, replace(result, stops=own)))


def _stops(visit: Visit, result: Budgets) -> Markup | None:
    if not result.stops:
        return None
    pages = controls.Pages(visit.address, len(result.stops), _STOP_ROWS, "stops")
    _, *shown = view.stop_blocks(replace(result, stops=result.stops[pages.shown]))
    return controls.section("Stopped by a budget", visit.drawn(shown), pages.pager())
