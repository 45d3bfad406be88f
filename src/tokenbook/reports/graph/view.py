"""`graph`: a session's charts and summary, printed once."""

from collections.abc import Iterator

from tokenbook.present.blocks import Facts, Heading, Notes
from tokenbook.present.plot import plot
from tokenbook.present.terminal import terminal_text
from tokenbook.reports.graph import live
from tokenbook.reports.graph.charts import TYPES, session_charts
from tokenbook.reports.graph.detail import SessionDetail
from tokenbook.reports.session.view import session_notes


def graph_parts(
    detail: SessionDetail, kind: str, minutes: int | None, size: tuple[int, int], now: int
) -> Iterator[str]:
    """`minutes` keeps only that much of the session, back from its last response."""
    width, height = size
    times = [point.time or 0 for point in detail.points]
    first = sum(time < times[-1] - 60_000 * minutes for time in times) if minutes else 0
    zone = detail.report.context.zone
    state = [live.fill(detail), f"{zone.name}: {zone.advice}" if zone else "", live.outlook(detail)]
    heading = Heading(" · ".join(live.identity(detail)), " · ".join(filter(None, state)))
    yield terminal_text([heading], width)
    if not detail.points and not detail.report.totals.responses:
        yield "No responses yet.\n"
        return
    for chart in session_charts(detail, TYPES[kind], first):
        yield plot(chart, width, height) + "\n"
    facts = Facts([(name, value, "") for name, value in live.summary_pairs(detail, now)])
    yield terminal_text(
        [Heading("Session Summary"), facts, Notes(session_notes(detail.report))], width
    )
