"""One session in depth, as a document."""

from collections.abc import Callable, Iterator

from tokenbook.core import numbers
from tokenbook.engine.periods import moment
from tokenbook.present.blocks import (
    Column,
    Document,
    Facts,
    Findings,
    Notes,
    Section,
    Shares,
    Table,
)
from tokenbook.reports.graph import live
from tokenbook.reports.graph.charts import KIND_COLOURS, ZONE_COLOURS, peaks, session_charts
from tokenbook.reports.graph.detail import SessionDetail
from tokenbook.reports.graph.timeline import Compacted, Point
from tokenbook.reports.parts.cost_kinds import kind_shares, largest_cost
from tokenbook.reports.parts.measures import known
from tokenbook.reports.session.view import about, session_facts, session_notes
from tokenbook.reports.usage.view import usage_table

_TIMELINE_ROWS = 500
_MI_NOTE = "MI is a heuristic of how full the context is; it measures nothing about the answers."


def session_document(detail: SessionDetail, command: str, answers: list[Section]) -> Document:
    """`command` is what would make the document again."""
    report, notes = detail.report, Notes(session_notes(detail.report))
    sections = [Section("Key Takeaways", [Findings(list(_findings(detail)))])]
    if report.totals.responses or report.sampled:
        sections.append(Section("Executive Snapshot", [session_facts(report), notes]))
    if detail.points:
        sections += [
            Section("Summary", [_summary(detail), Notes([_MI_NOTE])]),
            _visual_summary(detail),
            _growth(detail),
            Section(
                "Cache Statistics",
                [*session_charts(detail, ("cache_write", "cache_read")), _cache(detail)],
            ),
        ]
    if report.totals.responses:
        tables = [usage_table(report.models), usage_table(report.agents)]
        sections.append(Section("Models and Agents", [*tables]))
        sections += answers
    if detail.points:
        sections.append(_timeline(detail))
    sections.append(Section("Generate", [Notes([command])]))
    return Document(f"Session {report.session}", about(report.activity), sections)


def _findings(detail: SessionDetail) -> Iterator[tuple[str, str]]:
    report, context, growth = detail.report, detail.report.context, detail.growth
    if report.sampled:
        count = numbers.counted(report.sampled.samples, "request")
        yield (
            f"The client counted {live.cost(detail)}.",
            f"Only {count} sampled by a status line are known.",
        )
    elif not report.totals.responses:
        yield "This session has no responses.", ""
    elif report.totals.cost_usd is None:
        yield "This session's cost is unknown.", "None of its models has a price."
    else:
        count = numbers.counted(report.totals.responses, "response")
        yield (
            f"{count} cost {live.cost(detail)} at list price.",
            largest_cost(detail.report.cost_by_kind),
        )
    if zone := context.zone:
        advice = f"{live.fill(detail)}. Advice: {zone.advice}."
        yield f"The context ends in the {zone.name} zone.", advice
    if late := [one for one in detail.compactions if one.is_late]:
        worst = max(late, key=lambda one: one.before)
        yield (
            f"{numbers.counted(len(late), 'compaction')} came late.",
            f"The context had reached {worst.before:,} tokens (MI {worst.mi_before:.3f}).",
        )
    if growth and growth.largest:
        when = _clock(detail, detail.points[growth.largest_at].time)
        yield (
            f"The largest jump was {growth.largest:,} tokens.",
            f"It came with response {growth.largest_at + 1:,}, at {when};"
            f" the average is {growth.average:,.0f}.",
        )
    if report.subagents.priced_usd:
        share = numbers.percent(float(report.subagents.priced_usd / report.totals.priced_usd), 0)
        count = numbers.counted(report.subagents.responses, "response")
        yield f"Subagents were {share} of the cost.", f"They made {count}."


def _summary(detail: SessionDetail) -> Facts:
    context = detail.report.context
    basis = "assumed from the model" if context.is_window_assumed else ""
    return Facts(
        [
            ("Context window", known(context.window, numbers.exact), basis),
            ("Peak context", known(detail.peak, numbers.exact), ""),
            (
                "Zone",
                context.zone.name if context.zone else numbers.UNKNOWN,
                context.zone.label if context.zone else "",
            ),
            ("MI", known(detail.mi, "{:.3f}".format), ""),
            ("Compactions", live.compactions(detail), ""),
            ("Duration", live.length(detail), ""),
            ("Lines changed", live.lines(detail), ""),
            ("Speed", live.speed(detail), ""),
        ]
    )


def _visual_summary(detail: SessionDetail) -> Section:
    context, cost, speed = session_charts(detail, ("context", "cost", "speed"))
    context.title = context.title.replace("Context size", "Context Trend")
    last = detail.points[-1]
    counts = {"input": last.input, "cache write": last.cache_write, "cache read": last.cache_read}
    shares = [
        Shares(
            "Zone Distribution",
            "responses",
            [
                (zone.name, count, ZONE_COLOURS[zone])
                for zone, count in detail.responses_by_zone.items()
            ],
        ),
        Shares(
            "Final Context Composition",
            "tokens",
            [(kind.capitalize(), count or 0, KIND_COLOURS[kind]) for kind, count in counts.items()],
        ),
        kind_shares(detail.report.cost_by_kind),
    ]
    drawn = [one for one in shares if any(amount for _, amount, _ in one.parts)]
    return Section("Visual Summary", [context, *drawn, cost, *([speed] if detail.speed else [])])


def _growth(detail: SessionDetail) -> Section:
    growth = detail.growth
    facts = [
        ("Starting context", numbers.exact(detail.points[0].context), ""),
        ("Last context", numbers.exact(detail.points[-1].context), ""),
        ("Average growth", known(growth.average if growth else None, numbers.exact), "a response"),
        ("Largest jump", known(growth.largest if growth else None, numbers.exact), ""),
    ]
    section = Section("Context Growth", [Facts(facts), *session_charts(detail, ("growth",))])
    if found := detail.compactions:
        columns = [
            Column("Compaction", [_clock(detail, one.time) for one in found], is_label=True),
            Column("Before", [numbers.exact(one.before) for one in found]),
            Column("After", [known(one.after, numbers.exact) for one in found]),
            Column("MI before", [known(one.mi_before, "{:.3f}".format) for one in found]),
            Column("Verdict", list(map(_verdict, found)), is_label=True),
        ]
        section.blocks.append(Table(columns))
    return section


def _verdict(one: Compacted) -> str:
    verdict = numbers.UNKNOWN if one.mi_before is None else "late" if one.is_late else "in time"
    return verdict + (" (inferred from a fall)" if one.is_inferred else "")


def _cache(detail: SessionDetail) -> Facts:
    report = detail.report
    totals = report.sampled.tokens if report.sampled else report.totals
    hour = None if report.sampled else report.totals.cache_write_1h_tokens
    return Facts(
        [
            (
                "Prompt tokens",
                known(totals.prompt_tokens if totals else None, numbers.exact),
                "input, writes and reads",
            ),
            (
                "Total tokens",
                known(totals.total_tokens if totals else None, numbers.exact),
                "with output",
            ),
            (
                "Read from the cache",
                known(totals.cache_hit_rate if totals else None, numbers.percent),
                "of the prompt",
            ),
            (
                "Written for an hour",
                known(hour, numbers.exact),
                "the rest for 5 minutes" if hour else "",
            ),
        ]
    )


def _timeline(detail: SessionDetail) -> Section:
    [context] = session_charts(detail, ("context",))
    kept = peaks(context, _TIMELINE_ROWS)
    points = [detail.points[position] for position in kept]

    def column(
        title: str, value: Callable[[Point], float | None], show: Callable[[float], str]
    ) -> Column:
        return Column(title, [known(value(point), show) for point in points])

    columns = [
        Column("#", [numbers.exact(position + 1) for position in kept]),
        Column("Time", [_clock(detail, point.time) for point in points], is_label=True),
        column("Input", lambda point: point.input, numbers.exact),
        column("Output", lambda point: point.output, numbers.exact),
        column("Cache write", lambda point: point.cache_write, numbers.exact),
        column("Cache read", lambda point: point.cache_read, numbers.exact),
        column("Context", lambda point: point.context, numbers.exact),
        column("Of window", lambda point: point.share, numbers.percent),
        column("MI", lambda point: point.mi, "{:.3f}".format),
        Column("Zone", [p.zone.name if p.zone else numbers.UNKNOWN for p in points], is_label=True),
    ]
    note = "The main thread, without subagents."
    if len(kept) < len(detail.points):
        note += f" Of {len(detail.points):,} responses, the peak of each of {len(kept)} equal runs."
    return Section("Interaction Timeline", [Notes([note]), Table(columns)])


def _clock(detail: SessionDetail, time: int | None) -> str:
    return f"{moment(time, detail.zone):%Y-%m-%d %H:%M:%S}" if time else numbers.UNKNOWN
