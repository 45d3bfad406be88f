"""One session's figures, and its usage by model and agent."""

from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN
from tokenbook.engine.totals.grouping import Activity
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Facts, Heading, Notes
from tokenbook.present.cells import Text, joined, say
from tokenbook.present.formats import plain
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.groups import usage_table
from tokenbook.reports.parts.sampled import client_cost, sampled_facts
from tokenbook.reports.session.compute import SessionReport

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenbook.reports.docs.compute import StartUp


def view(report: SessionReport) -> list[Block]:
    heading = Heading(session_name(report), about(report.activity))
    if not (report.totals.responses or report.sampled):
        return [heading, Notes([*report.remarks, f"No responses{report.filters and ' match'}."])]
    groups = [] if report.sampled else [report.models]
    if any(agent.key != (MAIN,) for agent in report.agents.rows):
        groups.append(report.agents)
    tables = [usage_table(one, with_total=False) for one in groups]
    notes = Notes([*report.remarks, *report.notes, measures.HIT_RATE_NOTE])
    return [heading, session_facts(report), *tables, notes]


def session_line(report: SessionReport, start: "StartUp | None") -> str:
    """The last session in a sentence or two, for the start of the next."""
    if report.sampled:
        return f"Last session here: {plain(client_cost(report.sampled))} by Claude Code's counter."
    totals = report.totals
    line = say(
        "Last session here: {}, {} output tokens, cache hit rate {}, {} at list price.",
        counted(totals.responses, "response"),
        measures.with_output(totals.output_tokens, totals),
        cells.share(totals.cache_hit_rate, 1),
        measures.cost(totals),
    )
    if start:
        left = joined([cells.tokens(start.left), "(window assumed)" * start.is_window_assumed])
        first = cells.tokens(start.tokens)
        line = say("{} Its first request was {} tokens, leaving {} for work.", line, first, left)
    return plain(line)


def session_name(report: SessionReport) -> Text:
    return say("Session {}", cells.name(report.session, key="session"))


def about(activity: Activity) -> Text:
    first, last = activity.first_time, activity.last_time
    when: Text = ""
    if first and last:
        end = f"{last:%H:%M}" if first.date() == last.date() else cells.time(last)
        when = say("{} to {}", cells.time(first), end)
    places = {"project": activity.project, "branch": activity.branch}
    linked = [cells.name(value, key=key) for key, value in places.items() if value]
    return joined([when, *linked, activity.title or ""], " · ")


def session_facts(report: SessionReport) -> Facts:
    context = ("Context", cells.tokens(report.context.tokens), _fill(report))
    if report.sampled:
        return Facts([*sampled_facts(report.sampled).lines, context])
    totals, rate = report.totals, report.totals.cache_hit_rate
    roles = {"main thread": report.main, "subagent": report.subagents}
    if report.compaction_calls.responses:
        roles["compaction"] = report.compaction_calls
    if report.hidden_calls.responses:
        roles["hidden (seen by telemetry)"] = report.hidden_calls
    by_role = [say("{} {}", cells.count(part.responses), role) for role, part in roles.items()]
    billed = measures.billed(totals)
    return Facts(
        [
            ("Cost", measures.cost(totals), "at list price" if billed else ""),
            *([("Billed", billed, "")] if billed else []),
            ("Responses", cells.count(totals.responses), joined([*by_role], ", ")),
            ("Input", measures.kind_tokens(totals, "input"), ""),
            ("Output", measures.kind_tokens(totals, "output"), ""),
            ("Cache write", measures.kind_tokens(totals, "cache_write"), ""),
            ("Cache read", measures.kind_tokens(totals, "cache_read"), ""),
            ("Cache hit rate", cells.share(rate, 1), cells.bar(rate)),
            context,
        ]
    )


def _fill(report: SessionReport) -> Text:
    context, zone = report.context, ""
    fill: Text = "" if context.tokens is None else "window unknown"
    if (share := context.share) is not None:
        window = joined([cells.size(context.window), "(assumed)" * context.is_window_assumed])
        fill = say("{} {} of {}", cells.bar(share), cells.share(share), window)
    if context.zone:
        zone = f"zone {context.zone.name}" if report.has_context_stats_words else context.zone.size
    return joined([fill, zone, "after a compaction" * context.after_compaction], ", ")
