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


class Findings(Struct):
    """The few things that matter: a statement, and what follows from it."""

    items: list[tuple[str, str]]


class Band(Struct):
    name: str
    end: float
    colour: str  # #rrggbb


class Chart(Struct):
    title: str
    labels: list[str]
    values: list[float | None]  # None is unknown
    unit: str  # tokens, dollars, score or speed
    colour: str
    is_level: bool = False  # a level that moves, not amounts that stand alone
    bands: list[Band] = []
    marks: list[int] = []  # the positions just after compactions
    if_unknown: str = "No data."


class Shares(Struct):
    title: str
    unit: str
    parts: list[tuple[str, float, str]]  # name, amount, colour


class HeatMap(Struct):
    title: str
    rows: list[str]
    counts: list[list[int]]  # by row, then by hour


class Intervals(Struct):
    title: str
    rows: list[
        tuple[str, float, float | None, float | None, str]
    ]  # name, value, low, high, verdict


Block = Heading | Table | Facts | Notes | Findings
Figure = Chart | Shares | HeatMap | Intervals


class Section(Struct):
    title: str
    blocks: list[Block | Figure]


class Document(Struct):
    """A report for a file."""

    title: str
    detail: str
    sections: list[Section]
