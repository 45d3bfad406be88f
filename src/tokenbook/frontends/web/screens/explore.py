"""Usage by any keys, with filters, search, sorting and CSV."""

from collections.abc import Callable, Mapping
from typing import Any

from markupsafe import Markup
from msgspec.structs import replace
from starlette.responses import Response

from tokenbook.core.errors import BadInput
from tokenbook.core.numbers import counted
from tokenbook.engine.book.measures import total
from tokenbook.engine.keys.registry import KEYS, parse_keys
from tokenbook.engine.totals.grouping import Grouped, Row
from tokenbook.frontends.web import controls, scope
from tokenbook.frontends.web.address import ALL_TIME, Address
from tokenbook.frontends.web.api import csv_download
from tokenbook.frontends.web.controls import Order, Pages
from tokenbook.frontends.web.screens import statement
from tokenbook.frontends.web.screens.overview import ask_overview
from tokenbook.frontends.web.screens.prompt import prompt_names
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present.blocks import Table
from tokenbook.present.cells import Cell, Link
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.answer import Answer
from tokenbook.reports.listing import in_order
from tokenbook.reports.overview.view import chart
from tokenbook.reports.parts.measures import measure_sorts
from tokenbook.reports.usage.compute import UsageTable

CSV_PATH = "/explore.csv"
_Sorts = dict[str, Callable[[Any], Any]]
_OF_MEASURES: _Sorts = measure_sorts("measures")
_OF_SESSIONS: _Sorts = {
    "time": lambda row: row.activity.last_time,
    "title": lambda row: row.activity.title,
    "project": lambda row: row.activity.project,
}
_TOO_MANY_TO_STACK = ("session", "prompt")
_CLIENT_KEYS = ("group", "project", "repo")


def screen(visit: Visit) -> Screen:
    visit = visit.at(visit.address.with_period(ALL_TIME))
    address, keys = visit.address, _keys(visit.address)
    stacks = (key for key in keys if not KEYS[key].period and key not in _TOO_MANY_TO_STACK)
    figure = visit.at(visit.scoped().address.changed(stack=next(stacks, "model"))).now(_chart)
    content = together(
        controls.screen_head("Explore"),
        scope.scope_controls(visit),
        statement.offer(visit, tuple(keys)),
        figure,
        _controls(address, keys),
        tag("div.stack", visit.now(_table), id="rows"),
    )
    return Screen("Explore", content, address)


def sheet(visit: Visit) -> Response:
    return csv_download("usage", visit.billed_if_possible(lambda one: _searched(one).text("csv")))


def _searched(visit: Visit) -> Answer:
    """The report in the address's order, with only the rows that the search finds."""
    keys, order = _keys(visit.address), _order(visit.address)
    answer = visit.ask_to_page("usage", by=keys)
    result: UsageTable = answer.result
    rows, value = result.usage.rows, _sorts(keys)[order.key]
    found = in_order(_found(visit, result.usage), lambda n: value(rows[n]), order.direction)
    usage = replace(result.usage, rows=[rows[n] for n in found])
    efficiency = result.efficiency and [result.efficiency[n] for n in found]
    result = replace(result, usage=usage, efficiency=efficiency, is_sorted=True)
    if len(found) < len(rows):
        usage = replace(usage, totals=total(row.measures for row in usage.rows))
        result = replace(result, usage=usage, summary=None, rows_left_out=len(rows) - len(found))
    return answer._replace(result=result)


def _keys(address: Address) -> list[str]:
    try:
        return parse_keys([*(address.every("by") or ["project"]), *address.every("then")])
    except ValueError as error:
        raise BadInput(str(error), "by") from error


def _sorts(keys: list[str]) -> _Sorts:
    def of_key(position: int) -> Callable[[Row], object]:
        return lambda row: row.key[position]

    by_key = {key: of_key(position) for position, key in enumerate(keys)}
    return _OF_MEASURES | by_key | (_OF_SESSIONS if keys == ["session"] else {})


def _order(address: Address) -> Order:
    keys, sort = _keys(address), address.get("sort")
    if sort not in _sorts(keys):  # as one that was chosen under another grouping
        sort = keys[0] if KEYS[keys[0]].period else "cost"
    is_name = sort == "title" or (sort in KEYS and not KEYS[sort].period)
    return Order.of(address, sort, usually_ascends=is_name)


def _found(visit: Visit, usage: Grouped) -> list[int]:
    """The positions of the rows that have every word of the search, in anything that they show."""
    wanted = visit.address.get("q").casefold().split()
    names = _prompt_names(visit, usage) if wanted else {}

    def text(row: Row) -> str:
        texts = [one or KEYS[key].absent for key, one in zip(usage.keys, row.key, strict=True)]
        texts += [names[one] for one in row.key if one and one in names]
        if row.activity and "session" in usage.keys:
            texts += [row.activity.title or "", row.activity.project or ""]
        return " ".join(texts).casefold()

    every = enumerate(usage.rows)
    return [n for n, row in every if not wanted or all(map(text(row).__contains__, wanted))]


def _prompt_names(visit: Visit, usage: Grouped) -> Mapping[str, str]:
    if "prompt" not in usage.keys:
        return {}
    return prompt_names(visit, [row.key[usage.keys.index("prompt")] for row in usage.rows])


def _chart(visit: Visit) -> Markup:
    found = ask_overview(visit.at_list_price(), visit.address.get("stack")).result.over_time
    figure = chart(found, cost_title="List cost" if visit.bills else "Cost")
    return tag("div.stack", visit.drawn([figure]) if len(found.periods) > 1 else None)


def _controls(address: Address, keys: list[str]) -> Markup:
    choices = controls.key_choices(list(KEYS))
    search = tag("input", type="search", name="q", value=address.get("q"), placeholder="Any words")
    download = str(address.changed()._replace(path=CSV_PATH))
    return tag(
        "div.toolbar",
        controls.form(
            "grouping",
            controls.choice("Group by", "by", choices, keys[0]),
            controls.choice("Then by", "then", {"": "Nothing"} | choices, ",".join(keys[1:])),
            controls.labelled("Search", search),
        ),
        tag("a.button", "Download CSV", href=download, download="", data_of_view=""),
    )


def _table(visit: Visit) -> Markup:
    answer, address = _searched(visit), visit.address
    result: UsageTable = answer.result
    rows, keys = result.usage.rows, list(result.usage.keys)
    warnings = controls.warnings(visit, answer)
    if not (rows or result.rows_left_out or result.sampled):
        return together(warnings, scope.nothing_found(visit))
    every = counted(len(rows) + result.rows_left_out, "row")
    hint = f"The search finds {len(rows):,} of {every}." if address.get("q") else ""
    if not hint and keys[0] in _CLIENT_KEYS and not statement.is_of_a_client(address):
        hint = "Click a row to see only that part, and to get its statement for a client."
    lead = warnings, tag("p.note", hint)
    if result.rows_left_out and not rows:
        return together(lead)
    pages = Pages(address, len(rows))
    usage = replace(result.usage, rows=rows[pages.shown])
    efficiency = result.efficiency and result.efficiency[pages.shown]
    _, *shown = answer._replace(result=replace(result, usage=usage, efficiency=efficiency)).blocks()
    if not (rows and isinstance(table := shown[0], Table)):
        return together(lead, visit.drawn(shown))
    drawn = visit.drawn([_for_a_page(table, usage, _prompt_names(visit, usage))])
    return together(
        lead,
        _order(address).around(drawn, _sorts(keys)),
        pages.pager(),
        visit.drawn(shown[1:]),
    )


def _for_a_page(table: Table, usage: Grouped, words: Mapping[str, str]) -> Table:
    """Each name leads to just its row, a prompt has its words, and a session's name leads."""
    for key in usage.keys:
        column = table.column(key)
        column.cells = [
            controls.renamed(_linked(cell, key, usage.keys, row), words)
            for cell, row in zip(column.cells, usage.rows, strict=True)
            if isinstance(cell, Cell)
        ]
    if usage.keys != ("session",):
        return table
    places = {"session": 0, "title": 1, "project": 2}
    columns = sorted(table.columns, key=lambda one: places.get(one.key, len(places)))
    return Table(columns)


def _linked(cell: Cell, key: str, keys: tuple[str, ...], row: Row) -> Cell:
    links = {one: Link(one, value or "") for one, value in zip(keys, row.key, strict=True)}
    own = links.pop(key)
    return replace(cell, link=replace(own, within=tuple(links.values())))
