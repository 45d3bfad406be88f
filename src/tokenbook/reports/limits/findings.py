"""How full each limit is, and where to look for the reason."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text, say
from tokenbook.reports.limits.filling import Filling
from tokenbook.reports.parts.groups import key_cell

if TYPE_CHECKING:
    from tokenbook.reports.limits.compute import Limits, Window

_MANY_REBUILDS = 0.2  # of a window's cost


def findings(limits: "Limits") -> Iterator[Finding]:
    if latest := limits.latest:
        yield from map(_fullness, latest)
        yield from (_rises(one) for one in latest if one.unexplained)
        fullest = max(latest, key=lambda one: (one.is_current, one.percentage))
        yield from _advice(fullest.filling, f"{fullest.name} window")
    elif limits.blocks and limits.blocks.blocks.every:
        yield Finding(
            "No official percentage was recorded, so these are inferred 5-hour blocks.",
            "The status line records them on a subscription: tokenbook install.",
        )
        yield limits.blocks.finding
        yield from _advice(limits.last_block, "block") if limits.last_block else ()
    else:
        yield Finding("There are no readings of limits, and no responses.")


def _fullness(window: "Window") -> Finding:
    used, reset = cells.share(window.percentage / 100), cells.time(window.resets_at)
    if not window.is_current:
        return Finding(
            say("The last {} window was last seen at {}.", window.name, used),
            say("It reset at {}.", reset),
        )
    outlook: Text = "At this pace it lasts until then."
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
        say("The {} limit rose {} points with no local activity.", window.name, points),
        say("Most of it by {}. Other machines and apps share the limit.", cells.time(largest.end)),
    )


def _advice(filling: Filling, what: str) -> Iterator[Finding]:
    if filling.sessions and (top := filling.sessions[0]).share:
        command = "cache" if (filling.rebuilds.share or 0) >= _MANY_REBUILDS else "context"
        session, share = key_cell("session", top.name), cells.share(top.share)
        yield Finding(
            say("Session {} was {} of the {}'s local cost.", session, share, what),
            say("For why, see: tokenbook {} {}", command, session),
        )
