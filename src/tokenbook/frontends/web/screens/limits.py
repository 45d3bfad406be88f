"""Each window of a subscription's limits, and what filled it."""

from bisect import bisect_right
from collections.abc import Sequence

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.frontends.web import controls
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Chart, Column, Findings, Gauge, Notes, Table
from tokenbook.present.cells import Cell, Link, joined, say
from tokenbook.present.colours import BLUE
from tokenbook.present.page.elements import tag, together
from tokenbook.present.page.fragment import html_fragment
from tokenbook.reports.answer import Answer
from tokenbook.reports.limits.compute import Limits, Window
from tokenbook.reports.parts.listed import Listed
from tokenbook.reports.parts.measures import cost

_WINDOW = "window"
_STEPS = 120
_NO_READINGS = "No current percentage is recorded. On a subscription, the status line records it."


def screen(visit: Visit) -> Screen:
    """Limits are the whole account's, so filters are left behind."""
    account = visit.at(visit.address.only(["timezone", _WINDOW]))
    head = controls.screen_head("Limits", "Each window of the whole account, and what filled it.")
    return Screen("Limits", together(head, account.soon(_windows, "Reading the windows…")))


def current_limits(visit: Visit) -> Markup:
    limits: Limits = visit.ask("limits", since="1h").result
    if current := [one for one in limits.latest if one.is_current]:
        return tag("div.gauges", visit.drawn([_gauge(visit, one) for one in current]))
    block = [Findings([limits.blocks.finding])] if limits.blocks and limits.blocks.last else []
    if not block:
        return tag("p.card.waiting", _NO_READINGS)
    return visit.drawn([*block, Notes([_NO_READINGS])])


def _windows(visit: Visit) -> Markup:
    answer = visit.ask("limits")
    limits: Limits = answer.result
    if not (every := limits.windows.every):
        return visit.drawn(answer.report.view(limits))
    chosen = [one for one in every if _name(one) == visit.address.get(_WINDOW)]

    def opening(link: Link) -> str:
        return str(visit.address.changed(window=link.value))

    return together(
        tag("div.pair", (_window(visit, answer, one) for one in chosen or limits.latest)),
        None if chosen else visit.drawn([Findings(limits.findings)]),
        controls.section("All windows", html_fragment([_table(every[::-1])], opening)),
        visit.drawn(answer.report.view(limits)[-1:]),
    )


def _window(visit: Visit, answer: Answer, window: Window) -> Markup:
    alone = replace(answer.result, windows=Listed([window], [window], False, None))
    filling = [one for one in answer.report.view(alone) if isinstance(one, Table)]
    shown: list[Block] = [_gauge(visit, window), *_course(window), *filling]

    def of_sessions(link: Link) -> str | None:
        """An address cannot narrow to a window, so other links would lead to other figures."""
        return visit.address.leads_to(link) if link.key == "session" else None

    return html_fragment(shown, of_sessions)


def _course(window: Window) -> list[Chart]:
    """At even steps, since a long wait for a new high is not a pause in the work."""
    seen = [time for time, _ in window.history]
    if len(seen) < 2:
        return []
    times = [seen[0] + (seen[-1] - seen[0]) * step / _STEPS for step in range(_STEPS + 1)]
    used: list[float | None] = [window.history[bisect_right(seen, t) - 1][1] / 100 for t in times]
    labels = [f"{time:%m-%d %H:%M}" for time in times]
    return [Chart("Used, as last seen", labels, used, "share", BLUE, "Used", is_level=True)]


def _gauge(visit: Visit, window: Window) -> Gauge:
    start, end = window.start.timestamp(), window.resets_at.timestamp()
    elapsed = (visit.asker.workspace.clock() / 1000 - start) / (end - start)
    reset = say(
        "Resets at {}." if window.is_current else "Reset at {}.", cells.time(window.resets_at)
    )
    pace = say("At this pace it runs out at about {}.", cells.time(window.runs_out_at))
    will_run_out = window.is_current and window.runs_out_at and window.percentage < 100
    return Gauge(
        f"{window.name} window",
        cells.share(window.percentage / 100),
        joined([reset, pace if will_run_out else ""]),
        elapsed if window.is_current else None,
    )


def _table(windows: Sequence[Window]) -> Table:
    names = [Cell(one.name, "name", link=Link(_WINDOW, _name(one))) for one in windows]
    used = [one.percentage / 100 for one in windows]
    return Table(
        [
            Column("Window", names),
            Column("Reset", [cells.time(one.resets_at) for one in windows]),
            Column("Last seen", list(map(cells.share, used))),
            Column("", list(map(cells.bar, used))),
            Column("Responses", [cells.count(one.filling.totals.responses) for one in windows]),
            Column("List cost", [cost(one.filling.totals) for one in windows]),
        ]
    )


def _name(window: Window) -> str:
    return f"{window.name}-{window.resets_at.timestamp():.0f}"
