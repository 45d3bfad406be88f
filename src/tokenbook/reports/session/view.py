"""One session's report, and its figures as shell variables."""

from msgspec.structs import asdict

from tokenbook.core import numbers
from tokenbook.engine.context_size import Context
from tokenbook.engine.grouping import Activity
from tokenbook.engine.threads import MAIN
from tokenbook.present.blocks import Block, Facts, Heading, Notes
from tokenbook.present.data import env_text
from tokenbook.present.media import Output
from tokenbook.reports.docs.compute import StartUp
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.sampled import SAMPLED_NOTE, client_cost, sampled_data, sampled_facts
from tokenbook.reports.session.compute import SessionReport
from tokenbook.reports.session.navigator import navigator_figures
from tokenbook.reports.usage.view import usage_rows, usage_table

_BAR_CELLS = 10


def session_output(report: SessionReport, remarks: list[str]) -> Output:
    """`remarks` say how the session was chosen, or what was left out."""
    totals, context = measures.measure_data(report.totals), report.context
    details = asdict(report.activity)
    del details["sessions"]
    row = {"session": report.session} | totals | details
    notes = [*remarks, *session_notes(report)]
    data = {
        "session": report.session,
        "rows": [row],
        "totals": totals,
        "main": measures.measure_data(report.main),
        "subagents": measures.measure_data(report.subagents),
        "compaction_calls": measures.measure_data(report.compaction_calls),
        "models": usage_rows(report.models),
        "agents": usage_rows(report.agents),
        "context": {
            "tokens": context.tokens,
            "window": context.window,
            "window_basis": window_basis(context),
            "zone": context.zone.name if context.zone else None,
            "share": context.share,
            "after_compaction": context.after_compaction,
        },
        "compactions": report.compactions,
        "sampled": sampled_data(report.sampled) if report.sampled else None,
        "cost_basis": measures.COST_BASIS,
        "unpriced_models": report.models.unpriced_models,
        "unitemised_usd": report.unitemised_usd,
        "client_guess_usd": report.client_guess_usd,
        "notes": notes,
    }

    def blocks() -> list[Block]:
        heading = Heading(f"Session {report.session}", about(report.activity))
        if report.sampled:
            return [heading, session_facts(report), Notes(notes)]
        if not report.totals.responses:
            return [heading, Notes([*remarks, "No responses."])]
        tables: list[Block] = [usage_table(report.models, with_total=False)]
        if any(agent.key != (MAIN,) for agent in report.agents.rows):
            tables.append(usage_table(report.agents, with_total=False))
        return [heading, session_facts(report), *tables, Notes(notes)]

    flat = row | {"context_tokens": context.tokens, "cost_basis": measures.COST_BASIS}
    return Output(data, list(flat), [flat], blocks)


def session_line(report: SessionReport, start: StartUp | None) -> str:
    """The last session in a sentence or two, for the start of the next."""
    if report.sampled:
        return f"Last session here: {client_cost(report.sampled)} by the client's counter."
    totals = report.totals
    cost = measures.cost_text(totals.cost_usd, totals, measures.cost_decimals(totals))
    rate = measures.known(totals.cache_hit_rate, numbers.percent)
    output = measures.output_text(totals.output_tokens, totals, numbers.exact)
    line = (
        f"Last session here: {numbers.counted(totals.responses, 'response')}, "
        f"{output} output tokens, cache hit rate {rate}, {cost} at list price."
    )
    if start:
        left = (
            measures.known(start.left, numbers.exact)
            + " (window assumed)" * start.is_window_assumed
        )
        line += f" Its first request was {start.tokens:,} tokens, leaving {left} for work."
    return line


def session_notes(report: SessionReport) -> list[str]:
    if report.sampled:
        return [SAMPLED_NOTE]
    caveats = measures.caveats(report.totals, report.models.unpriced_models)
    return [
        *caveats,
        *measures.unitemised_notes(report.unitemised_usd),
        *measures.guess_notes(report.client_guess_usd),
    ]


def window_basis(context: Context) -> str | None:
    return None if not context.window else "assumed" if context.is_window_assumed else "recorded"


def session_env(report: SessionReport) -> str:
    """Navigator's eight keys, then ours. docs/navigator.md says what is left out, and why."""
    totals, context = report.totals, report.context
    navigator, rate = navigator_figures(report), totals.cache_hit_rate
    return env_text(
        {
            "MESSAGES": totals.responses,
            "INPUT_TOKENS": totals.input_tokens,
            "OUTPUT_TOKENS": totals.output_tokens,
            "CACHE_CREATION": totals.cache_write_tokens,
            "CACHE_READ": totals.cache_read_tokens,
            "TOTAL_FRESH": navigator.total_fresh,
            "TOTAL_CACHED": navigator.total_cached,
            "CACHE_EFFICIENCY": f"{navigator.cache_efficiency:.1f}",
            "CACHE_HIT_RATE": None if rate is None else f"{100 * rate:.1f}",
            "COST_USD": None if totals.cost_usd is None else f"{totals.priced_usd.normalize():f}",
            "UNPRICED_MESSAGES": totals.unpriced_responses,
            "UNFINISHED_MESSAGES": totals.unfinished_responses,
            "MAIN_MESSAGES": report.main.responses,
            "MAIN_OUTPUT_TOKENS": report.main.output_tokens,
            "SUBAGENT_MESSAGES": report.subagents.responses,
            "SUBAGENT_OUTPUT_TOKENS": report.subagents.output_tokens,
            "CONTEXT_TOKENS": context.tokens,
            "CONTEXT_WINDOW": context.window,
            "CONTEXT_WINDOW_BASIS": window_basis(context),
            "CONTEXT_USAGE_PERCENT": navigator.context_usage_percent,
            "SESSION_ID": report.session,
        }
    )


def about(activity: Activity) -> str:
    first, last = activity.first_time, activity.last_time
    when = None
    if first and last:
        end = f"{last:%H:%M}" if first.date() == last.date() else f"{last:%Y-%m-%d %H:%M}"
        when = f"{first:%Y-%m-%d %H:%M} to {end}"
    return " · ".join(filter(None, [when, activity.project, activity.branch, activity.title]))


def session_facts(report: SessionReport) -> Facts:
    if report.sampled:
        return Facts([*sampled_facts(report.sampled).lines, ("Context", *_context(report.context))])
    totals, rate = report.totals, report.totals.cache_hit_rate
    parts = [f"{report.main.responses:,} main thread", f"{report.subagents.responses:,} subagent"]
    if report.compaction_calls.responses:
        parts.append(f"{report.compaction_calls.responses:,} compaction")
    figures = [
        ("Cost", measures.cost_text(totals.cost_usd, totals, measures.cost_decimals(totals)), ""),
        ("Responses", numbers.exact(totals.responses), ", ".join(parts)),
        ("Input", numbers.exact(totals.input_tokens), ""),
        ("Output", measures.output_text(totals.output_tokens, totals, numbers.exact), ""),
        ("Cache write", numbers.exact(totals.cache_write_tokens), ""),
        ("Cache read", numbers.exact(totals.cache_read_tokens), ""),
        (
            "Cache hit rate",
            measures.known(rate, numbers.percent),
            "" if rate is None else numbers.bar(rate, _BAR_CELLS),
        ),
        ("Context", *_context(report.context)),
    ]
    return Facts(figures)


def _context(context: Context) -> tuple[str, str]:
    when = ", after a compaction" if context.after_compaction else ""
    if context.tokens is None:
        return numbers.UNKNOWN, when.removeprefix(", ")
    if context.share is None or context.window is None:
        return numbers.exact(context.tokens), f"window unknown{when}"
    window = numbers.rounded(context.window)
    assumed = " (assumed)" if context.is_window_assumed else ""
    zone = f", zone {context.zone.name}" if context.zone else ""
    fill = f"{numbers.bar(context.share, _BAR_CELLS)} {numbers.percent(context.share, 0)}"
    return numbers.exact(context.tokens), f"{fill} of {window}{assumed}{zone}{when}"
