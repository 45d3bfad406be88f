"""What fills the context, by item, MCP server and file."""

from collections.abc import Sequence

from tokenbook.analysis.conversation.context_items import Item
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.present.cells import Text, estimated
from tokenbook.reports.context.compute import Context
from tokenbook.reports.context.findings import cost_cell, file_cells, name_of
from tokenbook.reports.context.start_up import start_up_blocks
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, lower_bound_notes

_FEW = 5
_NOTE = (
    "Each request sends the whole context again. Sent again counts an item's tokens once for each"
    " later request. ~ marks an estimate: items that came together share their tokens by size, and"
    " some text is not in the logs. A compaction's own request is left out."
)
_MCP_NOTE = (
    "An MCP server's cost here is only for its tools' results. In usage --by mcp it is the whole"
    " cost of the responses that Claude Code marks as using the server."
)


def view(context: Context) -> list[Block]:
    def table(title: str, items: Sequence[Item], names: Sequence[Text]) -> Table:
        return Table(
            [
                Column(title, names),
                Column("Times", [cells.count(one.count) for one in items]),
                Column("Tokens", [cells.tokens(i.tokens, estimated(i.is_estimate)) for i in items]),
                Column("Sent again", [cells.tokens(one.carried_tokens) for one in items]),
                Column("Cost", [cost_cell(whole, one) for one in items]),
            ]
        )

    whole, blocks = context.whole, list[Block]([Findings(context.findings)])
    if not (whole.items and whole.recorded_tokens):
        return blocks
    blocks.append(table("Item", context.summary, list(map(name_of, context.summary))))
    if servers := context.mcp_servers.first(_FEW):
        blocks.append(table("MCP server", servers, list(map(name_of, servers))))
    if files := context.files.first(_FEW):
        by_file = table("File", files, file_cells(files, whole))
        by_file.columns.insert(2, Column("Re-reads", [cells.count(one.repeats) for one in files]))
        blocks.append(by_file)
    notes = Notes(
        [
            _NOTE,
            *lower_bound_notes(whole.unseen),
            *([_MCP_NOTE] if servers else []),
            LIST_PRICE_NOTE,
        ]
    )
    return [*blocks, notes, *start_up_blocks(context.start_up)]
