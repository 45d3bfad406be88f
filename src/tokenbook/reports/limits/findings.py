"""How full each limit is, and where to look for the reason."""

from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from tokenbook.core.numbers import counted
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.measures import Measures
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text, joined, say
from tokenbook.reports.limits.filling import Filling
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.parts.measures import cost
from tokenbook.reports.parts.unpriced_share import unpriced_lead
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import INPUTS

if TYPE_CHECKING:
    from tokenbook.reports.limits.compute import Limits, Window

_MANY_REBUILDS = 0.2  # of a window's cost


def findings(limits: "Limits") -> Iterator[Finding]:
    subject, what = limits.period or limits.last_block, "period" if limits.period else "block"
    if (latest := limits.latest) and not subject:
        fullest = max(latest, key=lambda one: (one.is_current, one.percentage))
        subject, what = fullest.filling, f"{fullest.name} window"
    if subject:
        yield from unpriced_lead(
            subject.totals.unpriced_responses, subject.totals.responses, "sessions and models"
        )
    if limits.period:
        yield _of_the_period(limits, limits.period)
    if latest:
        yield from map(_fullness, latest)
        yield from (_rises(one) for one in latest if one.unexplained)
    elif limits.blocks and limits.blocks.blocks.every:
        yield Finding(
            "No official percentage of a limit was recorded, so this shows 5-hour blocks.",
            "On a subscription, the status line records the percentage. Run: tokenbook install",
        )
        if not limits.period or (limits.blocks.last and limits.blocks.last.is_active):
            yield limits.blocks.finding
    elif limits.blocks is None:
        yield Finding(
            f"The logs of {titles([limits.source])} have no reading of a 5-hour or 7-day limit"
            " for this period.",
            "It logs them only on a subscription.",
        )
    else:
        yield Finding("There are no readings of limits, and no responses.")
    if subject:
        yield from _advice(subject, what, limits.source)


def _of_the_period(limits: "Limits", period: Filling) -> Finding:
    def amount(measures: Measures) -> Text:
        if period.ranks_by_tokens:
            return say("{} tokens", cells.count(measures.total_tokens))
        return cost(measures)

    responses = counted(period.totals.responses, "response")
    statement = say("All usage in this period was {}, in {}.", amount(period.totals), responses)
    peaks: list[Text] = []
    for last in limits.latest:
        if (top := limits.peaks[last.limit]).windows > 1:
            used, reset = cells.share(top.percentage / 100), cells.time(top.resets_at)
            peak = "The fullest of {} recorded {} windows reached {}. It is the window until {}."
            peaks.append(say(peak, cells.count(top.windows), last.name, used, reset))
    if limits.blocks and len(blocks := limits.blocks.blocks.every) > 1:
        size = "totals.total_tokens" if period.ranks_by_tokens else "totals.priced_usd"
        block = max(blocks, key=attrgetter(size))
        count, start = cells.count(len(blocks)), cells.time(block.start)
        peak = "The largest of {} blocks began at {}, and used {}."
        peaks.append(say(peak, count, start, amount(block.totals)))
    return Finding(statement, joined(peaks))


def _fullness(window: "Window") -> Finding:
    used, reset = cells.share(window.percentage / 100), cells.time(window.resets_at)
    if not window.is_current:
        return Finding(
            say("The last {} window was {} used when it was last seen.", window.name, used),
            say("It reset at {}.", reset),
        )
    outlook: Text = "At this pace you will not reach it before then."
    if window.runs_out_at:
        outlook = say("At this pace it runs out at about {}.", cells.time(window.runs_out_at))
    return Finding(
        say("The {} limit is {} used, and resets at {}.", window.name, used, reset),
        "" if window.percentage >= 100 else outlook,
    )


def _rises(window: "Window") -> Finding:
    points = cells.number(sum(one.points for one in window.unexplained), 0)
    largest = max(window.unexplained, key=lambda one: one.points)
    return Finding(
        say(
            "The {} limit rose {} percentage points with no activity in your logs.",
            window.name,
            points,
        ),
        say(
            "The largest rise was seen at {}. Other machines and apps share the limit.",
            cells.time(largest.end),
        ),
    )


def _advice(filling: Filling, what: str, source: str) -> Iterator[Finding]:
    measure = "tokens" if filling.ranks_by_tokens else "cost"
    if filling.sessions and (share := filling.share_of(filling.sessions[0])):
        command = (
            "cache" if (filling.share_of(filling.rebuilds) or 0) >= _MANY_REBUILDS else "context"
        )
        if command == "context" and source not in sources_with(INPUTS):
            command = "prompts --session"
        session = key_cell("session", filling.sessions[0].name)
        yield Finding(
            say(
                "Session {} was {} of the {}'s recorded {}.",
                session,
                cells.share(share),
                what,
                measure,
            ),
            say("To see why, run: tokenbook {} {}", command, session),
        )
