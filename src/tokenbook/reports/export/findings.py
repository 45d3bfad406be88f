"""What matters most about one session."""

from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import say
from tokenbook.reports.documents.why import Why
from tokenbook.reports.documents.words import costly_rebuilds
from tokenbook.reports.graph import live
from tokenbook.reports.graph.detail import SessionDetail
from tokenbook.reports.parts.cost_kinds import largest_cost
from tokenbook.reports.parts.measures import cost, lacking
from tokenbook.reports.session.figures import session_figures


def findings(detail: SessionDetail, answers: Why) -> Iterator[Finding]:
    report, growth = detail.report, detail.growth
    yield _cost(detail)
    yield from costly_rebuilds(answers.cache, report.totals)
    if zone := report.context.zone:
        advice = say("{}. Advice: {}.", live.fill(detail), detail.words.advice(zone))
        ending = f"At the end, the context is {zone.size}."
        classic = f"The context ends in the {zone.name} zone."
        yield Finding(ending if detail.is_plain else classic, advice)
    if late := [one for one in detail.compactions if one.is_late]:
        worst = max(late, key=lambda one: one.before)
        score = detail.words.score.lower() if detail.is_plain else detail.words.score
        reached = (cells.tokens(worst.before), score, cells.number(worst.mi_before, 3))
        yield Finding(
            f"{counted(len(late), 'compaction')} came late.",
            say("The context had reached {} tokens ({} {}).", *reached),
        )
    if growth and growth.largest:
        yield Finding(
            say("The largest jump was {} tokens.", cells.tokens(growth.largest)),
            say(
                "It came with response {}, at {}. On average, a response added {} to the context.",
                cells.count(growth.largest_at + 1),
                live.clock(detail, detail.points[growth.largest_at].time),
                cells.tokens(growth.average),
            ),
        )
    if report.subagents.priced_usd:
        share = cells.share_of(cost(report.subagents), cost(report.totals))
        yield Finding(
            say("Subagents were {} of the cost.", share),
            f"They made {counted(report.subagents.responses, 'response')}.",
        )


def _cost(detail: SessionDetail) -> Finding:
    report = detail.report
    spent = session_figures(report)["cost"].value
    if report.sampled:
        samples = counted(report.sampled.samples, "request")
        known = f"There is no transcript. A status line sampled {samples}."
        return Finding(say("Claude Code counted {}.", spent), known)
    if not report.totals.responses and (missing := lacking(report.totals)):
        return Finding("This session's cost is unknown.", f"The logs lack {missing}.")
    if not report.totals.responses:
        return Finding(f"This session has no responses{report.filters and ' that match'}.")
    if report.totals.cost_usd is None:
        return Finding("This session's cost is unknown.", "None of its models has a price.")
    responses = counted(report.totals.responses, "response")
    return Finding(
        say("{} cost {} at list price.", responses, spent),
        largest_cost(report.cost_by_kind, report.totals),
    )
