"""Each window of a subscription's limits, and what filled it."""

from bisect import bisect_right
from collections.abc import Sequence

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.engine.book.abilities import titles
from tokenbook.frontends.web import controls
from tokenbook.frontends.web.address import Address
from tokenbook.frontends.web.parts import Expiring
from tokenbook.frontends.web.screens import budgets
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Chart, Column, Findings, Gauge, Notes, Table
from tokenbook.present.cells import Cell, Link, joined, say
from tokenbook.present.colours import BLUE
from tokenbook.present.page.elements import Address as Leads
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.blocks.view import block_table
from tokenbook.reports.cache.findings import WHAT_A_REBUILD_IS
from tokenbook.reports.limits import view
from tokenbook.reports.limits.compute import Limits
from tokenbook.reports.limits.filling import Filling
from tokenbook.reports.limits.findings import outlook, window_findings
from tokenbook.reports.limits.window import Window
from tokenbook.reports.parts.groups import key_cells, key_column
from tokenbook.reports.parts.measures import cost, lower_bound_notes
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import STATUS_LINE

_WINDOW = "window"
_STEPS = 120
_FEW_SESSIONS, _PAGE_ROWS = 5, 10
_ABOUT = (
    "A subscription limits what you can use in a window of time, such as 5 hours or 7 days."
    " Here is what used up each window. It covers the whole account, whatever your filters."
)


def screen(visit: Visit) -> Screen:
    head = controls.screen_head("Limits", _ABOUT)
    windows = visit.soon(_windows, "Reading your limits…")
    spending = controls.section("Your own budgets", visit.soon(budgets.in_full, "Reading them…"))
    return Screen("Limits", together(head, windows, tag("div", spending, id="budgets")))


def current_limits(visit: Visit) -> Markup | Expiring:
    sources = _of_each_source(visit.ask_whole("limits", since="1h").result)
    shown: list[Block] = []
    for limits in sources:
        shown += [_gauge(limits, one) for one in limits.latest if one.is_current]
        if limits.blocks and limits.blocks.last:
            shown += [Findings([limits.blocks.finding]), Notes([_no_readings(limits)])]
    if not shown:
        return tag("p.card.waiting", _no_readings(sources[0]))
    return _until_a_reset(tag("div.gauges", visit.drawn(shown)), sources)


def _until_a_reset(drawn: Markup, sources: list[Limits]) -> Markup | Expiring:
    ends = [one.resets_at for limits in sources for one in limits.latest if one.is_current]
    blocks = (limits.blocks.last for limits in sources if limits.blocks)
    ends += [one.end for one in blocks if one and one.is_active]
    return Expiring(drawn, min(ends).timestamp()) if ends else drawn


def _of_each_source(limits: Limits) -> list[Limits]:
    return [replace(limits, others=[]), *limits.others]


def _no_readings(limits: Limits) -> str:
    recorder = "the status line" if limits.source in sources_with(STATUS_LINE) else "each response"
    return (
        f"No current percentage is recorded for {titles([limits.source])}."
        f" On a subscription, {recorder} records it."
    )


def _windows(visit: Visit) -> Markup | Expiring:
    sources, wanted = _of_each_source(visit.ask_whole("limits").result), visit.address.get(_WINDOW)
    shown = [one for one in sources if wanted in map(_name, one.windows.every)] or sources
    drawn = [_of_source(visit, one) for one in shown]
    if len(sources) > 1:
        names = (titles([one.source]) for one in shown)
        drawn = list(map(controls.section, names, drawn))
    return _until_a_reset(together(drawn), sources)


def _of_source(visit: Visit, limits: Limits) -> Markup:
    if not limits.windows.every:
        return _without_readings(visit, limits)
    every = limits.windows.every
    chosen = [one for one in every if _name(one) == visit.address.get(_WINDOW)]
    findings = window_findings(limits, chosen[0]) if chosen else limits.findings
    back = tag("a", "Back to the latest windows", href=str(_opening(visit, "")))
    windows = (_window(visit, limits, one, bool(chosen)) for one in chosen or limits.latest)

    def opening(link: Link) -> str:
        return str(_opening(visit, link.value))

    return together(
        tag("p", back if chosen else None),
        _with_session_links(visit, [Findings(findings)]),
        tag("div.pair", windows),
        controls.paged(visit, _table(every[::-1]), _PAGE_ROWS, f"{limits.source}_windows", opening),
        _hits(visit, limits),
        visit.drawn([Notes([*view.WINDOW_NOTES, WHAT_A_REBUILD_IS])]),
    )


def _without_readings(visit: Visit, limits: Limits) -> Markup:
    """Its 5-hour blocks stand in for windows."""
    parts = [_with_session_links(visit, [Findings(limits.findings)])]
    if limits.last_block:
        used = _filling(visit, limits.last_block, f"{limits.source}_sessions")
        parts.append(controls.section("What used the last block", used))
    if limits.blocks and limits.blocks.blocks.every:
        table, *rest = block_table(limits.blocks, limits.blocks.blocks.every[::-1])
        if isinstance(table, Table):
            parts.append(controls.paged(visit, table, _PAGE_ROWS, f"{limits.source}_blocks"))
        parts.append(visit.drawn(rest))
    return together(parts, _hits(visit, limits))


def _hits(visit: Visit, limits: Limits) -> Markup | None:
    if len(limits.hits) < 2:  # the findings tell of the last
        return None
    table = view.hit_table(limits.hits[::-1])
    return controls.paged(visit, table, _PAGE_ROWS, f"{limits.source}_hits")


def _opening(visit: Visit, window: str) -> Address:
    return visit.scoped().address.changed(window=window)


def _window(visit: Visit, limits: Limits, window: Window, is_opened: bool) -> Markup:
    figures = visit.drawn([_gauge(limits, window, with_outlook=False), *_course(window)])
    filling = window.filling
    if not filling.totals.responses:
        return tag("div.stack", figures)
    if is_opened:
        return tag("div.stack", figures, _filling(visit, filling, "page"))
    rest = len(filling.sessions) - _FEW_SESSIONS
    return tag(
        "div.stack",
        figures,
        _with_session_links(visit, [_sessions(visit, filling, _FEW_SESSIONS)]),
        controls.more_link(rest, "session", _opening(visit, _name(window))),
        _other_parts(visit, filling),
    )


def _filling(visit: Visit, filling: Filling, page_name: str) -> Markup:
    sessions = _sessions(visit, filling, len(filling.sessions))
    return together(
        controls.paged(visit, sessions, _PAGE_ROWS, page_name, _of_sessions(visit)),
        _other_parts(visit, filling),
    )


def _other_parts(visit: Visit, filling: Filling) -> Markup:
    table = view.filling_table(filling, has_sessions=False)
    return _with_session_links(visit, [table, Notes(lower_bound_notes(filling.totals))])


def _sessions(visit: Visit, filling: Filling, count: int) -> Table:
    parts = filling.sessions[:count]
    known = visit.at_list_price().ask_to_page("usage", is_whole=True, by=["session"]).result.usage
    names = {row.key[0]: row.activity.title for row in known.rows if row.activity.title}
    sessions = key_cells("session", [one.name for one in parts])
    return Table(
        [
            Column("Session", [controls.renamed(one, names) for one in sessions]),
            key_column("project", [one.project for one in parts]),
            *view.amount_columns(filling, parts),
        ]
    )


def _of_sessions(visit: Visit) -> Leads:
    """An address cannot narrow to a window, so other links would lead to other figures."""
    return lambda link: visit.address.leads_to(link) if link.key == "session" else None


def _with_session_links(visit: Visit, shown: Sequence[Block]) -> Markup:
    return visit.drawn(shown, leads_to=_of_sessions(visit))


def _course(window: Window) -> list[Chart]:
    """At even steps, since a long wait for a new high is not a pause in the work."""
    seen = [time for time, _ in window.history]
    if len(seen) < 2:
        return []
    times = [seen[0] + (seen[-1] - seen[0]) * step / _STEPS for step in range(_STEPS + 1)]
    used: list[float | None] = [window.history[bisect_right(seen, t) - 1][1] / 100 for t in times]
    labels = [f"{time:%m-%d %H:%M}" for time in times]
    return [Chart("Used, as last seen", labels, used, "share", BLUE, "Used", is_level=True, top=1)]


def _gauge(limits: Limits, window: Window, with_outlook: bool = True) -> Gauge:
    elapsed = (limits.now - window.start) / (window.resets_at - window.start)
    reset = say(
        "Resets at {}." if window.is_current else "Reset at {}.", cells.time(window.resets_at)
    )
    hit = say("It was hit at {}.", cells.time(window.hit_at)) if window.hit_at else ""
    return Gauge(
        f"{window.name} window" + ("" if window.is_current else ", now over"),
        cells.share(window.percentage / 100),
        joined([reset, hit, outlook(window, limits.now) if with_outlook else ""]),
        elapsed if window.is_current else None,
    )


def _table(windows: Sequence[Window]) -> Table:
    names = [Cell(view.window_name(one), "name", link=Link(_WINDOW, _name(one))) for one in windows]
    used = [one.percentage / 100 for one in windows]
    return Table(
        [
            Column("All windows", names),
            Column("Reset", [cells.time(one.resets_at) for one in windows]),
            Column("Used, as last seen", list(map(cells.share, used))),
            Column("", list(map(cells.bar, used))),
            Column("Responses", [cells.count(one.filling.totals.responses) for one in windows]),
            Column("List cost", [cost(one.filling.totals) for one in windows]),
        ]
    )


def _name(window: Window) -> str:
    return f"{window.name}-{window.resets_at.timestamp():.0f}"
