"""A report as blocks, which the terminal and Markdown each lay out in their own way.

Text in a block is plain, and may be users' own: it is made safe when it is laid out.
"""

from msgspec import Struct


class Column(Struct):
    title: str  # a line break is where the terminal folds it
    cells: list[str]
    total: str = ""
    is_label: bool = False  # on the left, and may be shortened
    keeps_whole: bool = False  # a label that is no use when shortened
    is_extra: bool = False  # a label that gets whatever room is left, if any
    is_ornament: bool = False  # the first to go on a narrow terminal
    colour: str | None = None
    brief: "Column | None" = None  # the same in fewer cells


class Table(Struct):
    columns: list[Column]
    grouped: int = 0  # the first columns that, on a terminal, become headings over their rows


class Heading(Struct):
    text: str
    detail: str = ""


class Facts(Struct):
    lines: list[tuple[str, str, str]]  # a name, a figure and a remark


class Notes(Struct):
    lines: list[str]


Block = Heading | Table | Facts | Notes
