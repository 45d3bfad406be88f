"""A session's charts and summary."""

from tokenbook.present.blocks import Block, Facts, Heading, Notes
from tokenbook.present.cells import joined
from tokenbook.reports.graph import live
from tokenbook.reports.graph.charts import TYPES, session_charts
from tokenbook.reports.graph.compute import Graph
from tokenbook.reports.parts.measures import HIT_RATE_NOTE


def view(graph: Graph) -> list[Block]:
    detail, zone = graph.detail, graph.detail.report.context.zone
    advice = f"{detail.words.state(zone)}: {detail.words.advice(zone)}" if zone else ""
    state = [live.fill(detail), advice, live.outlook(detail)]
    heading = Heading(joined(live.identity(detail), " · "), joined(state, " · "))
    if detail.is_empty:
        return [
            heading,
            Notes(["No responses match." if detail.report.filters else "No responses yet."]),
        ]
    return [
        heading,
        *session_charts(detail, TYPES[graph.type], graph.first),
        Heading("Session Summary"),
        Facts([(name, value, "") for name, value in live.summary_pairs(detail, detail.now)]),
        Notes([HIT_RATE_NOTE, *live.score_notes(detail), *detail.report.notes]),
    ]
