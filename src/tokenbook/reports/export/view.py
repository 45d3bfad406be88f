"""One session in depth, as a document."""

from collections.abc import Callable

from tokenbook.analysis.conversation.timeline import Compacted, Point
from tokenbook.core.numbers import UNKNOWN
from tokenbook.engine.book.periods import moment
from tokenbook.present import cells
from tokenbook.present.blocks import (
    Block,
    Column,
    Facts,
    Findings,
    Notes,
    Section,
    Shares,
    Table,
    Title,
)
from tokenbook.present.cells import Text, at_least
from tokenbook.present.colours import ZONE_COLOURS
from tokenbook.reports.advise.view import with_advice
from tokenbook.reports.documents.why import why_sections
from tokenbook.reports.documents.words import cost_name, made_note
from tokenbook.reports.export.compute import Export
from tokenbook.reports.graph import live
from tokenbook.reports.graph.charts import session_charts
from tokenbook.reports.graph.detail import SessionDetail
from tokenbook.reports.parts.cost_kinds import KIND_COLOURS, kind_shares
from tokenbook.reports.parts.groups import usage_table
from tokenbook.reports.parts.measures import response_writes
from tokenbook.reports.parts.said_once import said_once
from tokenbook.reports.prompts.view import prompt_table, table_notes
from tokenbook.reports.session.figures import Figures, as_facts, as_headlines
from tokenbook.reports.session.view import about, session_facts, session_name

_TIMELINE_ROWS = 500
_SNAPSHOT = (
    "cost",
    "billed",
    "responses",
    "subagents",
    "input",
    "output",
    "cache_write",
    "cache_read",
    "hit_rate",
    "context",
)


def view(export: Export) -> list[Block]:
    detail, report = export.detail, export.detail.report
    figures = live.detail_figures(detail)
    sections = with_advice([Section("Key Takeaways", [Findings(export.findings)])], export.advice)
    if report.totals.responses or report.sampled:
        facts = session_facts(report) if report.sampled else as_facts(figures, _SNAPSHOT)
        sections.append(Section("Executive Snapshot", [facts, Notes(report.notes)]))
    if detail.points:
        sections += [
            _summary(detail, figures),
            _visual_summary(detail),
            _growth(detail),
            _cache(detail),
        ]
    if report.totals.responses:
        tables = [usage_table(report.models), usage_table(report.agents)]
        prompts = export.prompts
        sections.append(Section("Prompts", [prompt_table(prompts), Notes(table_notes(prompts))]))
        sections += [Section("Models and Agents", tables), *why_sections(export.why)]
    if detail.points:
        sections.append(_timeline(detail))
    made = made_note(moment(detail.now, detail.zone), export.command)
    title = Title(session_name(report), about(report.activity))
    figures["cost"] = figures["cost"]._replace(name=cost_name(bool(report.sampled)))
    lead = [as_headlines(figures, ["cost", "peak"])] if detail.points else []
    return [title, *lead, *said_once(sections), Section("Generate", [Notes([made])])]


def _summary(detail: SessionDetail, figures: Figures) -> Section:
    facts = as_facts(
        figures, ["window", "zone", "score", "compactions", "duration", "lines", "speed"]
    )
    return Section("Summary", [facts, Notes(live.score_notes(detail))])


def _visual_summary(detail: SessionDetail) -> Section:
    context, cost, speed = session_charts(detail, ("context", "cost", "speed"))
    context.title = context.title.replace("Context size", "Context Trend")
    last, zones = detail.points[-1], detail.responses_by_zone
    counts = {
        "input": cells.tokens(last.input),
        "cache write": response_writes(last.cache_write, detail.report.totals),
        "cache read": cells.tokens(last.cache_read),
    }
    shares = [
        Shares(
            "Zone Distribution",
            [
                (detail.words.zone(zone), cells.count(count), ZONE_COLOURS[zone])
                for zone, count in zones.items()
            ],
        ),
        Shares(
            "Final Context Composition",
            [(kind.capitalize(), count, KIND_COLOURS[kind]) for kind, count in counts.items()],
        ),
        kind_shares(detail.report.cost_by_kind, detail.report.totals),
    ]
    drawn = [one for one in shares if any(amount.value for _, amount, _ in one.parts)]
    return Section("Visual Summary", [context, *drawn, cost, *([speed] if detail.speed else [])])


def _growth(detail: SessionDetail) -> Section:
    growth = detail.growth
    facts = [
        ("Starting context", cells.tokens(detail.points[0].context), ""),
        ("Last response's context", cells.tokens(detail.points[-1].context), ""),
        ("Average growth", cells.tokens(growth.average if growth else None), "per response"),
        ("Largest jump", cells.tokens(growth.largest if growth else None), ""),
    ]
    blocks: list[Block] = [Facts(facts), *session_charts(detail, ("growth",))]
    if found := detail.compactions:
        columns = [
            Column("Compaction", [live.clock(detail, one.time) for one in found]),
            Column("Before", [cells.tokens(one.before) for one in found]),
            Column("After", [cells.tokens(one.after) for one in found]),
            Column(
                f"{detail.words.score} before", [cells.number(one.mi_before, 3) for one in found]
            ),
            Column("Verdict", list(map(_verdict, found))),
        ]
        blocks.append(Table(columns))
    return Section("Context Growth", blocks)


def _verdict(one: Compacted) -> str:
    verdict = UNKNOWN if one.mi_before is None else "late" if one.is_late else "in time"
    return f"{verdict} (inferred: the context shrank)" if one.is_inferred else verdict


def _cache(detail: SessionDetail) -> Section:
    report = detail.report
    totals = report.sampled.tokens if report.sampled else report.totals
    prompt = cells.tokens(
        totals.prompt_tokens if totals else None,
        at_least(report.sampled or report.totals.lacks_input),
    )
    whole = cells.tokens(
        totals.total_tokens if totals else None,
        at_least(report.sampled or report.totals.lacks_output),
    )
    rate = cells.share(totals.cache_hit_rate if totals else None, 1)
    is_unknown = report.sampled or "cache_write" in report.totals.not_logged
    hour = None if is_unknown else report.totals.cache_write_1h_tokens
    facts = [
        ("All input tokens", prompt, "with cache writes and reads"),
        ("Total tokens", whole, "with output"),
        ("Read from the cache", rate, "of all input"),
        ("Written for an hour", cells.tokens(hour), "the rest for 5 minutes" if hour else ""),
    ]
    charts = session_charts(detail, ("cache_write", "cache_read"))
    return Section("Cache Statistics", [*charts, Facts(facts)])


def _timeline(detail: SessionDetail) -> Section:
    [context] = session_charts(detail, ("context",))
    listed = context.peaks(_TIMELINE_ROWS)
    shown: dict[str, Callable[[Point], Text]] = {
        "Time": lambda point: live.clock(detail, point.time),
        "Input": lambda point: cells.tokens(point.input),
        "Output": lambda point: cells.tokens(point.output, at_least(not point.is_finished)),
        "Cache write": lambda point: response_writes(point.cache_write, detail.report.totals),
        "Cache read": lambda point: cells.tokens(point.cache_read),
        "Context": lambda point: cells.tokens(point.context),
        "Of window": lambda point: cells.share(point.share, 1),
        detail.words.score: lambda point: cells.number(point.mi, 3),
        "Zone": lambda point: detail.words.zone(point.zone) if point.zone else UNKNOWN,
    }
    columns = [
        Column("#", [cells.count(position + 1) for position in listed]),
        *(Column(title, [cell(detail.points[n]) for n in listed]) for title, cell in shown.items()),
    ]
    note = "The main thread, without subagents."
    if len(listed) < len(detail.points):
        note += (
            f" Its {len(detail.points):,} responses are divided into {len(listed)} equal parts."
            " Each row is the largest context of one part."
        )
    return Section("Interaction Timeline", [Notes([note]), Table(columns)])
