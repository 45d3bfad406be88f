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
from tokenbook.reports.session.figures import as_facts, session_figures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenbook.reports.docs.compute import StartingRoom


def view(report: SessionReport) -> list[Block]:
    heading = Heading(session_name(report), about(report.activity))
    if not (report.totals.responses or report.sampled):
        none = "No responses match." if report.filters else "No responses."
        if lacking := measures.lacking(report.totals):
            none = f"No responses were counted: the logs lack {lacking}."
        return [heading, Notes([*report.remarks, none])]
    groups = [] if report.sampled else [report.models]
    if any(agent.key != (MAIN,) for agent in report.agents.rows):
        groups.append(report.agents)
    tables = [usage_table(one, with_total=False) for one in groups]
    notes = Notes([*report.remarks, *report.notes])
    return [heading, session_facts(report), *tables, notes]


def session_line(report: SessionReport, start: "StartingRoom | None") -> str:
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
        left: Text = cells.tokens(start.left)
        if start.is_window_assumed:
            left = say("{} (window assumed)", left)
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
    """What there was none of, or what is not known, is left out."""
    figures = session_figures(report)
    if report.sampled:
        return Facts([*sampled_facts(report.sampled).lines, figures["context"]])
    keys = ["cost", "billed", "responses", "subagents", "input", "output", "cache_write"]
    keys += ["cache_read", "hit_rate", "context", "compactions", "lines"]
    amounts = {
        "subagents": report.subagent_count,
        "compactions": report.compactions,
        "lines": report.lines,
    }
    return as_facts(figures, [key for key in keys if amounts.get(key, True)])
