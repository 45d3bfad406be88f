"""`graph`: the dashboard's charts, printed once, and the public keys of a session in depth."""

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.present.blocks import Block, Facts, Heading, Notes
from tokenbook.present.cells import joined
from tokenbook.present.data import Fields, Record
from tokenbook.reports.definition import Report
from tokenbook.reports.graph import live
from tokenbook.reports.graph.charts import TYPES, chart_option, session_charts
from tokenbook.reports.graph.detail import SessionDetail, session_detail
from tokenbook.reports.options import ASCII, FILE, FILTERS, ID, NO_COLOR, Option
from tokenbook.reports.session.report import one_session, session_data

_POINT = Fields(
    model=lambda point: point.model or None,
    input_tokens="input",
    output_tokens="output",
    cache_write_tokens="cache_write",
    cache_read_tokens="cache_read",
    context_tokens="context",
    growth_tokens="growth",
    window="window",
    share="share",
    zone=lambda point: point.zone and point.zone.name,
    mi="mi",
    tokens_per_second="speed",
    cost_so_far_usd=lambda point: point.spent and round(point.spent, 9),
)
_COMPACTION = Fields(
    "mi_before",
    "is_inferred",
    is_late=lambda one: None if one.mi_before is None else one.is_late,
    after_response="position",
    tokens_before="before",
    tokens_after="after",
)
_GROWTH = Fields(
    average_tokens="average",
    largest_tokens="largest",
    largest_response=lambda growth: growth.largest_at + 1,
)
_SUMMARY = Fields(
    "mi",
    peak_context_tokens="peak",
    free_tokens="free",
    estimated_turns_left="turns_left",
    tokens_per_second="speed",
    lines_added=lambda detail: detail.report.lines and detail.report.lines.added,
    lines_removed=lambda detail: detail.report.lines and detail.report.lines.removed,
    growth=lambda detail: detail.growth and _GROWTH.of(detail.growth),
)


class Graph(Struct, frozen=True):
    detail: SessionDetail
    type: str  # a key of `charts.TYPES`
    first: int  # the position of the first point that is charted


def compute(book: Book, type: str, minutes: int | None) -> Graph:
    """`minutes` keeps only that much of the session, back from its last response."""
    detail = session_detail(book)
    times = [point.time or 0 for point in detail.points]
    first = sum(time < times[-1] - 60_000 * minutes for time in times) if minutes else 0
    return Graph(detail, type, first)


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
        Notes([*live.score_notes(detail), *detail.report.notes]),
    ]


def detail_data(detail: SessionDetail, first: int = 0) -> Record:
    """The keys of `session`, and the main thread from the point at `first` on."""
    return session_data(detail.report) | {
        "summary": _SUMMARY.of(detail),
        "points": _points(detail, first),
        "compaction_events": [
            {"time": detail.moment(one.time)} | _COMPACTION.of(one)
            for one in detail.compactions
            if one.position > first
        ],
    }


def _points(detail: SessionDetail, first: int) -> list[Record]:
    return [
        {"response": number, "time": detail.moment(point.time)} | _POINT.of(point)
        for number, point in enumerate(detail.points[first:], first + 1)
    ]


_MINUTES = Option("minutes", "--minutes", "Chart only the session's last minutes.", "N", "number")

REPORT = Report[Graph](
    help="Print a session's charts once, for pipes and logs.",
    options=(ID, FILE, chart_option("delta"), _MINUTES, ASCII, NO_COLOR, *FILTERS),
    subject=one_session,
    compute=compute,
    view=view,
    data=lambda graph: detail_data(graph.detail, graph.first),
    warnings=lambda graph, _: graph.detail.report.remarks,
)
