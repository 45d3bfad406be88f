"""A report as blocks, which the terminal, Markdown and pages each lay out in their own way.

Text in a block may be users' own. It is made safe when it is laid out.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from tokenbook.present.cells import EXACT, UNKNOWN, Basis, Cell, Link, Text, Unit


class Keyed(Struct, kw_only=True):
    """Code finds a block or a column by its key, so that its title is free to change."""

    key: str = ""


class Column(Keyed):
    """Its key is its grouping key or its name for `--sort`, if it has either."""

    title: str  # a line break is where the terminal wraps it
    cells: Sequence[Text]
    total: Text = ""
    short_title: str = ""  # for a narrow terminal, like the next three
    keeps_whole: bool = False  # a label that is no use when shortened
    is_extra: bool = False  # a label that gets whatever room is left, if any
    is_optional: bool = False  # the first to go

    @property
    def one_line_title(self) -> str:
        return " ".join(self.title.split())

    @property
    def unit(self) -> Unit:
        cells = (one for one in self.cells if isinstance(one, Cell))
        return next((one.unit for one in cells), "name")

    @property
    def is_label(self) -> bool:
        """Labels stand on the left, and figures on the right."""
        return self.unit in ("name", "time")


class Table(Keyed):
    columns: list[Column]
    grouped: int = 0  # the first columns that, on a terminal, become headings over their rows

    def column(self, key: str) -> Column:
        return next(one for one in self.columns if one.key == key)


class Title(Keyed):
    """The start of a document."""

    text: Text
    detail: Text = ""


class Heading(Keyed):
    text: Text
    detail: Text = ""


class Facts(Keyed):
    lines: Sequence[tuple[str, Text, Text]]  # a name, a figure and a remark


class Notes(Keyed):
    lines: Sequence[Text]


class Finding(Struct, frozen=True):
    """Something that matters, and what follows from it."""

    statement: Text
    detail: Text = ""


class Findings(Keyed):
    items: Sequence[Finding]


class Headline(Keyed):
    name: str
    figure: Text
    change: Cell | None = None  # `cells.change`, against the period before
    remark: Text = ""  # it follows the change: "against $12.00 in the 30 days before"
    is_rise_good: bool | None = None  # None if neither way is better


class Headlines(Keyed):
    items: Sequence[Headline]


class AdviceCard(Keyed):
    title: Text
    figure: Text = ""  # what is at stake
    figure_remark: Text = ""  # what that figure is: "a month, replayed"
    detail: Text = ""
    evidence: "Sequence[Block]" = ()
    snippet: str = ""  # for the user to copy; it may have several lines
    snippet_place: Text = ""  # where it goes


class Verbatim(Keyed):
    """Lines in another tool's layout, which are neither wrapped nor styled."""

    lines: Sequence[Text]


class Band(Struct):
    name: str
    end: float
    colour: str  # #rrggbb


class Mark(Struct):
    """Something that happened at one point of a chart."""

    position: int
    kind: Literal["compaction", "rebuild", "prompt"]
    detail: Text = ""


class Chart(Keyed):
    title: str
    labels: list[str]
    values: list[float | None]  # None is unknown
    unit: Unit
    colour: str
    axis: str  # what the values are, in a word or two
    is_level: bool = False  # a level that moves, not amounts that stand alone
    is_score: bool = False  # it runs from 0 to 1, and its lows matter more than its highs
    digits: int | None = None
    bases: Sequence[Basis] = ()  # of each value, unless all are exact
    bands: list[Band] = []
    marks: list[int] = []  # the positions just after compactions
    if_unknown: str = "No data."
    # The rest is for pages. Without `times`, labels that are ISO days or weeks place the points.
    times: Sequence[datetime | None] = ()  # in the user's zone
    events: Sequence[Mark] = ()  # drawn beside `marks`
    links: Sequence[Link | None] = ()
    top: float = 0  # the axis reaches at least this far

    def cell(self, position: int) -> Cell:
        """The value with its basis, as a table would have it."""
        if (value := self.values[position]) is None:
            return Cell(None, self.unit, UNKNOWN)
        basis = self.bases[position] if self.bases else EXACT
        return Cell(float(value) if self.unit == "usd" else value, self.unit, basis, self.digits)

    def peaks(self, count: int) -> list[int]:
        """`count` positions at most: from each equal run, the one that matters most."""
        size = len(self.values)
        if size <= count:
            return list(range(size))
        runs = (range(size * run // count, size * (run + 1) // count) for run in range(count))
        return self.peaks_of(runs)

    def peaks_of(self, runs: Iterable[Iterable[int]]) -> list[int]:
        sign = -1 if self.is_score else 1
        heights = [float("-inf") if value is None else sign * value for value in self.values]
        return [max(run, key=heights.__getitem__) for run in runs]


Step = Literal["hour", "day", "week", "month"]


class Series(Struct):
    name: Text  # a linked cell makes a link in the legend
    amounts: Sequence[Cell | None]  # one for each period; None if there was nothing
    colour: str = ""  # by default, the next of the palette


class Stacked(Keyed):
    """Amounts over time, split by any key. Periods that are not listed are drawn as idle."""

    title: str
    step: Step
    # In order. A value is the period's start in ISO form (2026-03, 2026-03-02, 2026-03-02 14:00).
    # A linked cell makes its bar a link.
    periods: Sequence[Cell]
    series: Sequence[Series]
    totals: Sequence[Cell] = ()  # one for each period
    if_unknown: str = "No data."


class ContextPart(Struct):
    name: Text
    size: Cell
    cost: Cell
    remark: Text = ""
    colour: str = ""  # by default, the next of the palette


class Composition(Keyed):
    """What filled a context, and what it cost to send each part with every request."""

    title: str
    parts: Sequence[ContextPart]
    size_title: str = "Tokens"
    cost_title: str = "Cost to send"


class Gauge(Keyed):
    """How much of a limit's window is used."""

    title: Text
    used: Cell  # a share
    remark: Text = ""
    elapsed: float | None = None  # the share of the window's time that has passed


class Shares(Keyed):
    title: str
    parts: Sequence[tuple[Text, Cell, str]]  # name, amount, colour


def cell_chart(
    title: str, labels: list[str], amounts: Sequence[Cell], colour: str, axis: str
) -> Chart:
    """Of one or more cells, which keep their marks."""
    values = [one.value if isinstance(one.value, int | float) else None for one in amounts]
    bases = [one.basis for one in amounts]
    return Chart(title, labels, values, amounts[0].unit, colour, axis, bases=bases)


class HeatMap(Keyed):
    title: str
    rows: list[str]
    counts: list[list[int]]  # by row, then by hour


class Intervals(Keyed):
    """Each row is a name, a value, the ends of its interval, and a verdict."""

    title: str
    rows: list[tuple[str, float, float | None, float | None, str]]


class Section(Keyed):
    title: str
    blocks: "Sequence[Block]"


Figure = Chart | Stacked | Composition | Shares | HeatMap | Intervals
Words = Title | Heading | Facts | Headlines | Notes | Findings | AdviceCard | Verbatim
Block = Section | Words | Table | Gauge | Figure
