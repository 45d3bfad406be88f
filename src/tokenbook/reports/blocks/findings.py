"""What the latest block cost, and where it is heading."""

from typing import TYPE_CHECKING

from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, say
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.unpriced_share import is_mostly_unpriced

if TYPE_CHECKING:
    from tokenbook.reports.blocks.compute import FiveHours


def block_finding(block: "FiveHours | None") -> Finding:
    if block is None:
        return Finding("No block has begun yet.")
    cost, end = measures.cost(block.totals), cells.time(block.end)
    if is_mostly_unpriced(unpriced := block.totals.unpriced_responses, block.totals.responses):
        which, ends = ("current", "ends") if block.is_active else ("last", "ended")
        counts = cells.count(unpriced), cells.count(block.totals.responses)
        return Finding(
            say("There is no price for {} of {} responses in the {} block.", *counts, which),
            say(
                "It has {} tokens, and {} at {}.", cells.count(block.totals.total_tokens), ends, end
            ),
        )
    if not block.is_active:
        return Finding(say("The last block cost {}.", cost), say("It ended at {}.", end))
    ahead = say("At this pace, an estimated {} by then.", cells.usd(block.projected_usd, ESTIMATE))
    return Finding(
        say("The current block has cost {}, and ends at {}.", cost, end),
        "" if block.projected_usd is None else ahead,
    )
