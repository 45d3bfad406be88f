"""A report in all its forms, and the choice among them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tokenbook.present.blocks import Block
from tokenbook.present.data import Record, csv_text, json_text
from tokenbook.present.terminal import terminal_text

FORMATS = ("table", "json", "csv", "markdown")


class Output(NamedTuple):
    data: Record  # the JSON document
    csv_columns: Sequence[str]
    csv_rows: Sequence[Record]
    blocks: Callable[[], list[Block]]

    def text(self, form: str, width: int) -> str:
        if form == "json":
            return json_text(self.data)
        if form == "csv":
            return csv_text(self.csv_columns, self.csv_rows)
        if form == "markdown":
            from tokenbook.present.markdown import markdown_text  # it brings in all the charts

            return markdown_text(self.blocks())
        return terminal_text(self.blocks(), width)
