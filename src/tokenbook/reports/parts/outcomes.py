"""What the money bought: cost by outcome, and what a merged pull request costs."""

from statistics import median, quantiles

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.keys.commits import NO_COMMIT, OUTCOMES, commits
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.model.records import MERGED, UNMERGED
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Notes, Table
from tokenbook.present.cells import Text, say
from tokenbook.present.data import Fields, Record
from tokenbook.reports.parts.groups import key_column
from tokenbook.reports.parts.measures import MEASURES, cost, cost_columns, part_of_cost

TITLE = "What became of the work"
_FOR_QUARTILES = 4
_MEANINGS = {
    UNMERGED: "Unmerged work is not in your clone's default branch yet.",
    NO_COMMIT: "No commit means that the session made none in that repo afterwards."
    " You may have committed the work yourself.",
    None: "Unknown means that the clone or the commit is not here, or the log names no commits.",
}


class MergedCosts(Struct, frozen=True):
    """Of the pull requests with merged work in the period, each with its work from any time."""

    pull_requests: int
    median_usd: float
    lower_quartile_usd: float | None  # with too few pull requests, there are none
    upper_quartile_usd: float | None
    least_usd: float
    most_usd: float
    totals: Measures


class Outcomes(Struct, frozen=True):
    rows: list[tuple[str | None, Measures]]
    totals: Measures
    merged: MergedCosts | None


def outcomes(book: Book) -> Outcomes | None:
    """None if none of the book's work led to a commit."""
    if not commits(book).every:
        return None
    pieces = priced_pieces(book, ["outcome", "pr"])
    if not any(commits(book).of(piece.sums) for piece in pieces):
        return None
    usage = grouped(book, ["outcome"], pieces)
    found = {row.key[0]: row.measures for row in usage.rows}
    pairs = (row.key for row in grouped(book, ["outcome", "pr"], pieces).rows)
    merged = {name for outcome, name in pairs if name and outcome == MERGED}
    in_order: list[str | None] = [*OUTCOMES, None]
    rows = [(outcome, found[outcome]) for outcome in in_order if outcome in found]
    return Outcomes(rows, usage.totals, _merged_costs(book, merged) if merged else None)


def _merged_costs(book: Book, names: set[str]) -> MergedCosts | None:
    rows = grouped(book.at_list_price().within(None), ["pr"]).rows
    priced = [r.measures for r in rows if r.key[0] in names and r.measures.cost_usd is not None]
    if not (costs := sorted(float(one.priced_usd) for one in priced)):
        return None
    quartiles: list[float | None] = [None, None]
    if len(costs) >= _FOR_QUARTILES:
        quartiles[:] = quantiles(costs, method="inclusive")[::2]
    lower, upper = quartiles
    return MergedCosts(len(costs), median(costs), lower, upper, costs[0], costs[-1], total(priced))


def outcome_blocks(found: Outcomes) -> list[Block]:
    """What stands under `TITLE`."""
    names, parts = [name for name, _ in found.rows], [one for _, one in found.rows]
    shares = [cells.share_of(cost(one), cost(found.totals)) for one in parts]
    columns = [key_column("outcome", names), Column("Share", shares, key="share")]
    blocks: list[Block] = [Table([*columns, *cost_columns(parts)], key="outcomes")]
    if found.merged:
        blocks.append(Facts([_merged_line(found.merged)], key="merged"))
    meanings = " ".join(words for name, words in _MEANINGS.items() if name in names)
    return [*blocks, Notes([meanings])] if meanings else blocks


def _merged_line(merged: MergedCosts) -> tuple[str, Text, Text]:
    def usd(amount: float | None) -> Text:
        return part_of_cost(amount, merged.totals, 2)

    spread: Text = "the only one"
    if merged.lower_quartile_usd is not None:
        ends = usd(merged.lower_quartile_usd), usd(merged.upper_quartile_usd)
        spread = say("the median of {}; the middle half cost {} to {}", _count(merged), *ends)
    elif merged.pull_requests > 1:
        ends = usd(merged.least_usd), usd(merged.most_usd)
        spread = say("the median of {}, which cost {} to {}", _count(merged), *ends)
    return "A merged pull request", usd(merged.median_usd), spread


def _count(merged: MergedCosts) -> Text:
    return cells.count(merged.pull_requests)


_MERGED = Fields(
    *(name for name in MergedCosts.__struct_fields__ if name != "totals"),
    is_lower_bound="totals.is_lower_bound",
)


def outcome_data(found: Outcomes) -> Record:
    return {
        "rows": [{"outcome": name} | MEASURES.of(one) for name, one in found.rows],
        "merged_pull_requests": found.merged and _MERGED.of(found.merged),
    }
