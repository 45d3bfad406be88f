"""5-hour blocks as a table."""

from collections.abc import Sequence

from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.reports.blocks.compute import Blocks, FiveHours
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.measures import measure_columns


def view(result: Blocks) -> list[Block]:
    table = block_table(result, result.blocks.rows) if result.blocks.every else []
    return [Findings([result.finding]), *table]


def block_table(result: Blocks, shown: Sequence[FiveHours]) -> list[Block]:
    """With its notes."""
    starts = Column("Block from", [cells.time(b.start) for b in shown], "Total", keeps_whole=True)
    return [
        Table([starts, *measure_columns([one.totals for one in shown], result.totals)]),
        Notes([*left_out_notes(len(result.blocks.every) - len(shown)), *result.notes]),
    ]
