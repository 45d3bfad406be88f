"""A report as blocks, which the terminal, Markdown and pages each lay out in their own way.

Text in a block may be users' own. It is made safe when it is laid out.
"""

from collections.abc import Sequence

from msgspec import Struct

from tokenbook.present.cells import EXACT, Basis, Cell, Text, Unit


class Column(Struct):
    title: str  # a line break is where the terminal folds it
    cells: Sequence[Text]
    total: Text = ""
    short_title: str = ""  # for a narrow terminal, like the next three
    keeps_whole: bool = False  # a label that is no use when shortened
    is_extra: bool = False  # a label that gets whatever room is left, if any
    is_optional: bool = False  # the first to go

    @property
    def unit(self) -> Unit:
        cells = (one for one in self.cells if isinstance(one, Cell))
        return next((one.unit for one in cells), "name")

    @property
    def is_label(self) -> bool:
        """Labels stand on the left, and figures on the right."""
        return self.unit in ("name", "time")


class Table(Struct):
    columns: list[Column]
    grouped: int = 0  # the first columns that, on a terminal, become headings over their rows


class Title(Struct):
    """The start of a document."""

    text: Text
    detail: Text = ""


class Heading(Struct):
    text: Text
    detail: Text = ""


class Facts(Struct):
    lines: Sequence[tuple[str, Text, Text]]  # a name, a figure and a remark


class Notes(Struct):
    lines: Sequence[Text]


class Finding(Struct, frozen=True):
    """Something that matters, and what follows from it."""

    statement: Text
    detail: Text = ""


class Findings(Struct):
    items: Sequence[Finding]


class Verbatim(Struct):
    """Lines in another tool's layout, which are neither wrapped nor styled."""

    lines: Sequence[Text]


class Band(Struct):
    name: str
    end: float
    colour: str  # #rrggbb


class Chart(Struct):
    title: str
    labels: list[str]
    values: list[float | None]  # None is unknown
    unit: Unit
    colour: str
    axis: str  # what the values are, in a word or two
    is_level: bool = False  # a level that moves, not amounts that stand alone
    is_score: bool = False  # it runs from 0 to 1, and its lows matter more than its highs
    digits: int | None = None
    basis: Basis = EXACT
    bands: list[Band] = []
    marks: list[int] = []  # the positions just after compactions
    if_unknown: str = "No data."

    def peaks(self, count: int) -> list[int]:
        """`count` positions at most: from each equal run, the one that matters most."""
        size = len(self.values)
        if size <= count:
            return list(range(size))
        sign = -1 if self.is_score else 1
        heights = [float("-inf") if value is None else sign * value for value in self.values]
        runs = (range(size * run // count, size * (run + 1) // count) for run in range(count))
        return [max(run, key=heights.__getitem__) for run in runs]


class Shares(Struct):
    title: str
    unit: Unit
    parts: list[tuple[str, float, str]]  # name, amount, colour


class HeatMap(Struct):
    title: str
    rows: list[str]
    counts: list[list[int]]  # by row, then by hour


class Intervals(Struct):
    """Each row is a name, a value, the ends of its interval, and a verdict."""

    title: str
    rows: list[tuple[str, float, float | None, float | None, str]]


class Section(Struct):
    title: str
    blocks: "Sequence[Block]"


Figure = Chart | Shares | HeatMap | Intervals
Block = Title | Section | Heading | Table | Facts | Notes | Findings | Verbatim | Figure
