"""5-hour blocks as a table."""

from collections.abc import Sequence

from tokenbook.analysis.readings.blocks import FiveHours
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.reports.blocks.compute import Blocks
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.groups import key_column
from tokenbook.reports.parts.measures import measure_columns


def view(result: Blocks) -> list[Block]:
    table = block_table(result, result.blocks.rows) if result.blocks.every else []
    return [Findings([result.finding, *result.limit_findings]), *table]


def block_table(result: Blocks, shown: Sequence[FiveHours]) -> list[Block]:
    """With its notes."""
    starts, measures, models = [one.start for one in shown], [one.totals for one in shown], []
    if result.has_models:
        rows = [(one.start, row) for one in shown for row in one.models]
        starts, measures = [start for start, _ in rows], [row.measures for _, row in rows]
        models = [key_column("model", [row.key[0] for _, row in rows])]
    labels = [
        Column("Block from", list(map(cells.time, starts)), "Total", keeps_whole=True),
        *models,
    ]
    return [
        Table([*labels, *measure_columns(measures, result.totals)], len(models)),
        Notes([*left_out_notes(len(result.blocks.every) - len(shown), "blocks"), *result.notes]),
    ]
