"""Each window of a subscription's limits, and what filled it."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.engine.book.abilities import titles
from tokenbook.frontends.web import controls
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Chart, Column, Findings, Gauge, Notes, Table
from tokenbook.present.cells import Cell, Link, joined, say
from tokenbook.present.colours import BLUE
from tokenbook.present.page.elements import tag, together
from tokenbook.reports.answer import Answer
from tokenbook.reports.limits.compute import Limits, Window
from tokenbook.reports.limits.findings import outlook
from tokenbook.reports.parts.listed import Listed
from tokenbook.reports.parts.measures import cost
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import STATUS_LINE

_WINDOW = "window"
_STEPS = 120
_ABOUT = (
    "A subscription limits what you can use in a window of time, such as 5 hours or 7 days."
    " Here is what used up each window."
)


def screen(visit: Visit) -> Screen:
    """Limits are the whole account's, so filters are left behind."""
    account = visit.at(visit.address.only(["timezone", _WINDOW]))
    head = controls.screen_head("Limits", _ABOUT)
    return Screen("Limits", together(head, account.soon(_windows, "Reading your limits…")))


def current_limits(visit: Visit) -> Markup:
    sources = _of_each_source(visit.ask("limits", since="1h").result)
    shown: list[Block] = []
    for limits in sources:
        shown += [_gauge(visit, one) for one in limits.latest if one.is_current]
        if limits.blocks and limits.blocks.last:
            shown += [Findings([limits.blocks.finding]), Notes([_no_readings(limits)])]
    if not shown:
        return tag("p.card.waiting", _no_readings(sources[0]))
    return tag("div.gauges", visit.drawn(shown))


def _of_each_source(limits: Limits) -> list[Limits]:
    return [replace(limits, others=[]), *limits.others]


def _no_readings(limits: Limits) -> str:
    recorder = "the status line" if limits.source in sources_with(STATUS_LINE) else "each response"
    return (
        f"No current percentage is recorded for {titles([limits.source])}."
        f" On a subscription, {recorder} records it."
    )


def _windows(visit: Visit) -> Markup:
    answer = visit.ask("limits")
    sources, wanted = _of_each_source(answer.result), visit.address.get(_WINDOW)
    shown = [one for one in sources if wanted in map(_name, one.windows.every)] or sources
    drawn = [_of_source(visit, answer._replace(result=one)) for one in shown]
    if len(sources) == 1:
        return drawn[0]
    return together(
        controls.section(titles([one.source]), part) for one, part in zip(shown, drawn, strict=True)
    )


def _of_source(visit: Visit, answer: Answer) -> Markup:
    limits: Limits = answer.result
    if not (every := limits.windows.every):
        return _with_session_links(visit, answer.blocks())
    chosen = [one for one in every if _name(one) == visit.address.get(_WINDOW)]

    def opening(link: Link) -> str:
        return str(visit.address.changed(window=link.value))

    notes = [note for one in answer.blocks() if isinstance(one, Notes) for note in one.lines]
    return together(
        tag("div.pair", (_window(visit, answer, one) for one in chosen or limits.latest)),
        None if chosen else visit.drawn([Findings(limits.findings)]),
        visit.drawn([_table(every[::-1]), Notes(notes)], leads_to=opening),
    )


def _window(visit: Visit, answer: Answer, window: Window) -> Markup:
    alone = replace(answer.result, windows=Listed([window], [window], False, None))
    filling = [one for one in answer.report.view(alone) if isinstance(one, Table)]
    return _with_session_links(visit, [_gauge(visit, window), *_course(window), *filling])


def _with_session_links(visit: Visit, shown: Sequence[Block]) -> Markup:
    """An address cannot narrow to a window, so other links would lead to other figures."""

    def of_sessions(link: Link) -> str | None:
        return visit.address.leads_to(link) if link.key == "session" else None

    return visit.drawn(shown, leads_to=of_sessions)


def _course(window: Window) -> list[Chart]:
    """At even steps, since a long wait for a new high is not a pause in the work."""
    seen = [time for time, _ in window.history]
    if len(seen) < 2:
        return []
    times = [seen[0] + (seen[-1] - seen[0]) * step / _STEPS for step in range(_STEPS + 1)]
    used: list[float | None] = [window.history[bisect_right(seen, t) - 1][1] / 100 for t in times]
    labels = [f"{time:%m-%d %H:%M}" for time in times]
    return [Chart("Used, as last seen", labels, used, "share", BLUE, "Used", is_level=True, top=1)]


def _gauge(visit: Visit, window: Window) -> Gauge:
    start, end = window.start.timestamp(), window.resets_at.timestamp()
    elapsed = (visit.asker.workspace.clock() / 1000 - start) / (end - start)
    reset = say(
        "Resets at {}." if window.is_current else "Reset at {}.", cells.time(window.resets_at)
    )
    pace = outlook(window, datetime.fromtimestamp(visit.asker.workspace.clock() / 1000, UTC))
    return Gauge(
        f"{window.name} window" + ("" if window.is_current else ", now over"),
        cells.share(window.percentage / 100),
        joined([reset, pace]),
        elapsed if window.is_current else None,
    )


def _table(windows: Sequence[Window]) -> Table:
    names = [Cell(one.name, "name", link=Link(_WINDOW, _name(one))) for one in windows]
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
