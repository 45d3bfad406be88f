"""Usage by any keys, with filters, search, sorting and CSV."""

from collections.abc import Sequence

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.core.errors import BadInput
from tokenbook.core.numbers import counted
from tokenbook.engine.keys.registry import KEYS, parse_keys
from tokenbook.engine.totals.grouping import Row
from tokenbook.frontends.web import controls
from tokenbook.frontends.web.address import ALL_TIME, Address
from tokenbook.frontends.web.screens.overview import ask_in_period, ask_overview, nothing_found
from tokenbook.frontends.web.screens.prompt import prompt_name
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present.blocks import Notes, Table
from tokenbook.present.cells import Cell, Text, say
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.answer import Answer
from tokenbook.reports.overview.view import chart
from tokenbook.reports.parts.groups import usage_table
from tokenbook.reports.parts.measures import measure_sorts
from tokenbook.reports.usage.compute import UsageTable

CSV_PATH = "/explore.csv"
_SORTS = tuple(measure_sorts("measures"))
_TOO_MANY_TO_STACK = ("session", "prompt")
_MOST_WITH_WORDS = 500
_IN_TIME = "time"  # the report's own order, for sessions


def screen(visit: Visit) -> Screen:
    address = visit.address
    keys = _keys(address)
    stacks = (key for key in keys if not KEYS[key].period and key not in _TOO_MANY_TO_STACK)
    scoped = visit.scoped().address.changed(stack=next(stacks, "model"))
    figure = visit.at(scoped).now(_chart)
    head = controls.screen_head("Explore", beside=controls.periods(visit))
    parts = head, controls.filters(address), figure, _controls(address, keys), visit.now(_table)
    return Screen("Explore", together(parts))


def searched(visit: Visit) -> Answer:
    """The report, with only the rows that the search finds."""
    keys, sort = _keys(visit.address), _sort(visit.address)
    answer = visit.ask_to_page("usage", by=keys, sort=None if sort == _IN_TIME else sort)
    result: UsageTable = answer.result
    wanted, rows = visit.address.get("q").casefold().split(), result.usage.rows
    kept = [n for n, row in enumerate(rows) if not wanted or _has_all(row, wanted)]
    if sort == _IN_TIME or (sort in KEYS and KEYS[sort].period):
        kept.reverse()  # the newest belongs on the first page
    found = replace(
        result,
        usage=replace(result.usage, rows=[rows[n] for n in kept]),
        efficiency=result.efficiency and [result.efficiency[n] for n in kept],
        rows_left_out=len(rows) - len(kept),
    )
    return answer._replace(result=found)


def _keys(address: Address) -> list[str]:
    try:
        return parse_keys([*(address.every("by") or ["project"]), *address.every("then")])
    except ValueError as error:
        raise BadInput(str(error), "by") from error


def _sort(address: Address) -> str:
    keys, sort = _keys(address), address.get("sort")
    is_stale = sort in KEYS and sort not in keys  # it was chosen under another grouping
    if sort and not is_stale and (sort != _IN_TIME or keys == ["session"]):
        return sort
    return keys[0] if KEYS[keys[0]].period else "cost"


def _has_all(row: Row, wanted: list[str]) -> bool:
    seen = row.activity
    texts = (*row.key, *((seen.title, seen.project) if seen and seen.sessions == 1 else ()))
    whole = " ".join(filter(None, texts)).casefold()
    return all(word in whole for word in wanted)


def _chart(visit: Visit) -> Markup:
    asked = visit.at(visit.address.changed(since=visit.address.get("since", ALL_TIME)))
    found = ask_overview(asked, visit.address.get("stack")).result.over_time
    return tag("div.stack", visit.drawn([chart(found)] * (len(found.periods) > 1)))


def _controls(address: Address, keys: list[str]) -> Markup:
    choices = controls.key_choices(list(KEYS))
    search = controls.field(
        type="search", name="q", value=address.get("q"), placeholder="Name, title or id"
    )
    condition = controls.field(type="text", name="where", placeholder="branch=main", list="keys")
    suggestions = tag("datalist", (tag("option", value=f"{key}=") for key in KEYS), id="keys")
    download = str(address.changed()._replace(path=CSV_PATH))
    return tag(
        "div.toolbar",
        controls.form(
            address,
            ["by", "then", "q"],
            controls.choice("Group by", "by", choices, keys[0]),
            controls.choice("Then by", "then", {"": "Nothing"} | choices, ",".join(keys[1:])),
            controls.labelled("Search", search),
        ),
        controls.form(address, [], controls.labelled("Add a filter", condition), suggestions),
        tag("a.button", "Download CSV", href=download, download=""),
    )


def _named_prompts(visit: Visit, ids: Sequence[Text], page: range) -> list[Text]:
    """Reading a prompt's words opens its log, so only the first rows of a ranking get them."""
    sort = _sort(visit.address)
    if sort not in _SORTS or page.stop > _MOST_WITH_WORDS:
        return list(ids)
    rows = ask_in_period(visit, "prompts", sort=sort, top=page.stop).result.rows
    names = {row.prompt.id: say("{}", prompt_name(row)) for row in rows}
    return [names.get(one.value, one) if isinstance(one, Cell) else one for one in ids]


def _names_first(table: Table) -> Table:
    """A phone has room for only the first columns and the cost."""
    places = {"session": 0, "title": 1, "project": 2}
    first, *rest = sorted(table.columns, key=lambda one: places.get(one.key, len(places)))
    rest = [replace(one, total="") if one.is_label else one for one in rest]
    return Table([replace(first, total=table.columns[0].total), *rest])


def _table(visit: Visit) -> Markup:
    answer, address = searched(visit), visit.address
    result: UsageTable = answer.result
    rows, keys = result.usage.rows, result.usage.keys
    if not (rows or result.rows_left_out):
        return together(controls.warnings(answer), nothing_found(answer))
    page = controls.page_of(address, len(rows))
    shown = replace(result.usage, rows=rows[page.start : page.stop])
    table = usage_table(shown, with_total=not result.rows_left_out, is_nested=False)
    if keys == ("prompt",) and shown.rows:
        table.columns[0].cells = _named_prompts(visit, table.columns[0].cells, page)
    if keys == ("session",):
        table = _names_first(table)
    sorts = [*_SORTS, *keys, _IN_TIME]
    sort = _sort(address)
    is_by_name = sort in KEYS and not KEYS[sort].period
    every = counted(len(rows) + result.rows_left_out, "row")
    return together(
        controls.warnings(answer),
        tag("p.note", f"The search finds {len(rows):,} of {every}." * bool(address.get("q"))),
        controls.sorted_by_address(visit, table, sorts, sort, is_by_name),
        controls.pager(address, len(rows)),
        visit.drawn([Notes(result.notes)]),
    )
