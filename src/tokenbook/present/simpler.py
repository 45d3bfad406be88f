"""The blocks that only a page can draw, as blocks that every medium can."""

from tokenbook.present import blocks, cells
from tokenbook.present.blocks import Block, Column, Facts, Table
from tokenbook.present.cells import Cell, Text, joined
from tokenbook.present.formats import plain, shared_decimals, with_decimals, with_same_decimals


def simpler(
    block: blocks.Headlines | blocks.Gauge | blocks.Composition | blocks.AdviceCard,
) -> list[Block]:
    match block:
        case blocks.Headlines(items):
            lines = [
                (one.name, one.figure, joined([one.change or "", one.remark])) for one in items
            ]
            return [Facts(lines)] if lines else []
        case blocks.Gauge(title, used, remark):
            return [blocks.Heading(joined([title, cells.say("{} used", used)], ": "), remark)]
        case blocks.Composition(title):
            return [blocks.Heading(title), composition_table(block)]
    stake = joined([block.figure, block.figure_remark]) if block.figure else ""
    shown: list[Block] = [blocks.Heading(joined([block.title, stake], ": "), block.detail)]
    shown += block.evidence
    if block.snippet:
        shown += [blocks.Notes([block.snippet_place]), blocks.Verbatim(block.snippet.splitlines())]
    return shown


def fact_lines(facts: Facts) -> list[tuple[str, Text, Text]]:
    """With the same decimals for all amounts of money."""
    texts = iter(with_same_decimals([text for _, *pair in facts.lines for text in pair]))
    return [(name, next(texts), next(texts)) for name, _, _ in facts.lines]


def composition_table(figure: blocks.Composition) -> Table:
    parts = figure.parts
    remarks = [one.remark for one in parts]
    return Table(
        [
            Column("Part", [one.name for one in parts]),
            *([Column("Note", remarks, is_extra=True)] if any(remarks) else []),
            Column(figure.size_title, [one.size for one in parts]),
            Column(figure.cost_title, [one.cost for one in parts]),
        ]
    )


def stacked_table(figure: blocks.Stacked) -> Table:
    """Amounts of money have the same decimals throughout, because a row is read across."""
    named = [(plain(one.name), one.amounts) for one in figure.series]
    named += [("Total", figure.totals)] if figure.totals and len(named) != 1 else []
    decimals = shared_decimals(one for _, amounts in named for one in amounts if one)

    def shown(one: Cell | None) -> Text:
        return with_decimals(one or "", decimals)

    columns = [Column(title, list(map(shown, amounts))) for title, amounts in named]
    return Table([Column(figure.step.title(), figure.periods), *columns])
