"""What the latest block cost, and where it is heading."""

from msgspec import Struct

from tokenbook.analysis.readings.blocks import FiveHours
from tokenbook.engine.book.abilities import sources_here, titles
from tokenbook.engine.book.book import Book
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, say
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.unpriced_share import is_mostly_unpriced
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import STATUS_LINE


class AgainstLimit(Struct, frozen=True):
    """Where the present block is heading, against a number of tokens that the user chose."""

    limit: int
    projected_tokens: int
    share: float


def no_blocks_finding(book: Book, active: bool, recent: bool) -> Finding:
    covered = titles(sources_with(STATUS_LINE))
    which = " that match" if book.query.where else ""
    if book.span:
        which += " in this period"
    statement = f"There are no {covered} responses{which}, so no blocks."
    if active or recent:
        state = "is active" if active else "began in the last 3 days"
        statement = f"No {covered} block {state}."
        if which:
            statement = f"Of the {covered} blocks{which}, none {state}."
    return Finding(statement, " ".join(left_out_agents(book)))


def left_out_agents(book: Book) -> list[str]:
    """A sentence on the other agents that this machine has, unless the question chose its logs."""
    covered = sources_with(STATUS_LINE)
    others = [one for one in sources_here(book.workspace.own_roots.values()) if one not in covered]
    if not others or book.query.chooses_logs:
        return []
    return [
        f"Blocks cover only {titles(covered)}, and leave out {titles(others)}."
        " For every agent, see: tokenbook daily"
    ]


def limit_finding(against: AgainstLimit | None) -> Finding:
    if against is None:
        return Finding(
            "There is nothing to compare with the token limit.",
            "That needs a current block with two responses. max also needs an earlier block.",
        )
    return Finding(
        say(
            "At this pace, the block ends with an estimated {} tokens: {} of the limit of {}.",
            cells.count(against.projected_tokens),
            cells.share(against.share),
            cells.count(against.limit),
        )
    )


def block_finding(block: FiveHours | None) -> Finding:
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
    ahead = say("At this pace, it will cost {} by then.", cells.usd(block.projected_usd, ESTIMATE))
    return Finding(
        say("The current block has cost {}, and ends at {}.", cost, end),
        "" if block.projected_usd is None else ahead,
    )
