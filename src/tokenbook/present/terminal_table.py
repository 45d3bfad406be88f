"""Fits a table to a terminal. Figures are abbreviated or moved, but never cut."""

from collections.abc import Callable
from typing import NamedTuple

from click import style
from msgspec import Struct

from tokenbook.core.text import display_width, printable, shorten
from tokenbook.present.blocks import Column, Table
from tokenbook.present.formats import column_texts

_ROOMY_LABEL = 24
_LEAST_LABEL = 10
_INDENT = "  "
_COLOURS = {"usd": "green", "bar": "cyan"}


class _Drawn(Struct):
    """A column as safe text."""

    source: Column
    title: str
    cells: list[str]
    total: str
    is_label: bool
    width: int


def _drawn(column: Column, is_brief: bool = False) -> _Drawn:
    *cells, total = map(printable, column_texts([*column.cells, column.total], is_brief))
    title = (column.short_title if is_brief else "") or column.title
    return _measured(column, title, cells, total)


def _measured(column: Column, title: str, cells: list[str], total: str) -> _Drawn:
    width = max(map(display_width, [*title.split("\n"), *cells, total]))
    return _Drawn(column, title, cells, total, column.is_label, width)


class _Fit:
    """Columns, with widths that tighten step by step until they fit."""

    def __init__(self, columns: list[_Drawn], width: int) -> None:
        self.columns = [column for column in columns if not column.source.is_extra]
        self.widths = [column.width for column in self.columns]
        self.gap = 2
        self._width = width
        self._shorten_labels(_ROOMY_LABEL)
        self._abbreviate()
        self._widen_labels()
        if self.excess > 0:
            self.gap = 1
            self._drop(lambda column: column.unit == "bar")
            self._shorten_labels(_LEAST_LABEL)
            self._drop(lambda column: column.is_optional)
            self._widen_labels()
        for extra in (column for column in columns if column.source.is_extra):
            if (room := -self.excess - self.gap) >= min(_LEAST_LABEL, extra.width):
                position = sum(column.is_label for column in self.columns)
                self.columns.insert(position, extra)
                self.widths.insert(position, min(room, extra.width))

    @property
    def excess(self) -> int:
        return sum(self.widths) + self.gap * (len(self.widths) - 1) - self._width

    def _drop(self, can_go: Callable[[Column], bool]) -> None:
        if self.excess > 0:
            staying = [n for n, column in enumerate(self.columns) if not can_go(column.source)]
            self.columns = [self.columns[n] for n in staying]
            self.widths = [self.widths[n] for n in staying]

    def _labels(self) -> list[int]:
        return [n for n, c in enumerate(self.columns) if c.is_label and not c.source.keeps_whole]

    def _shorten_labels(self, least: int) -> None:
        for n in sorted(self._labels(), key=lambda n: -self.widths[n]):
            self.widths[n] -= max(0, min(self.excess, self.widths[n] - least))

    def _widen_labels(self) -> None:
        for n in self._labels():
            self.widths[n] += max(0, min(-self.excess, self.columns[n].width - self.widths[n]))

    def _abbreviate(self) -> None:
        """First the columns that lose only a long title, then the widest figures."""
        figures = enumerate(self.columns if self.excess > 0 else ())
        briefs = [(n, _drawn(one.source, True)) for n, one in figures if not one.is_label]
        briefs.sort(key=lambda p: (p[1].title == self.columns[p[0]].title, -self.widths[p[0]]))
        for n, brief in briefs:
            if self.excess > 0 and brief.width < self.widths[n]:
                self.columns[n], self.widths[n] = brief, brief.width

    def line(self, cells: list[str], coloured: bool = False) -> str:
        padded = []
        for column, width, cell in zip(self.columns, self.widths, cells, strict=True):
            text = shorten(cell, width, column.source.is_extra) if column.is_label else cell
            space = " " * (width - display_width(text))
            if coloured and (colour := _COLOURS.get(column.source.unit)):
                text = style(text, fg=colour)
            padded.append(text + space if column.is_label else space + text)
        return (" " * self.gap).join(padded).rstrip()


class LaidOut(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # the lines of each
    footer: list[str]


def table_lines(table: Table, width: int) -> list[str]:
    header, rows, footer = lay_out(table, width)
    return [*header, *(line for row in rows for line in row), *footer]


def lay_out(table: Table, width: int) -> LaidOut:
    safe = list(map(_drawn, table.columns))
    groups, columns = safe[: table.grouped], safe[table.grouped :]
    if groups:
        first = columns[0]
        title = "\n".join([" › ".join(group.title for group in groups), _INDENT + first.title])
        indented = [_INDENT + cell for cell in first.cells]
        columns[0] = _measured(first.source, title, indented, groups[0].total)
    headings = [" › ".join(parts) for parts in zip(*(g.cells for g in groups), strict=True)]
    fit = _Fit(columns, width)
    cells = [list(row) for row in zip(*(column.cells for column in fit.columns), strict=True)]
    totals = [column.total for column in fit.columns]
    if fit.excess > 0:
        rows = [
            _stacked(fit.columns, headings[n : n + 1], row, width) for n, row in enumerate(cells)
        ]
        return LaidOut([], rows, _stacked(fit.columns, [], totals, width) if any(totals) else [])

    titles = [column.title.split("\n") for column in fit.columns]
    header = [
        style(fit.line([title[-up] if up <= len(title) else "" for title in titles]), bold=True)
        for up in range(max(map(len, titles)), 0, -1)
    ]
    rule = style("─" * (width + fit.excess), dim=True)
    rows = [[fit.line(row, coloured=True)] for row in cells]
    for n, heading in enumerate(headings):
        if n == 0 or heading != headings[n - 1]:
            rows[n].insert(0, style(shorten(heading, width), bold=True))
    footer = [rule, style(fit.line(totals), bold=True)] if any(totals) else []
    return LaidOut([*header, rule], rows, footer)


def _stacked(columns: list[_Drawn], headings: list[str], row: list[str], width: int) -> list[str]:
    """For a terminal too narrow for columns: a row's labels, and its figures below them."""
    pairs = list(zip(columns, row, strict=True))
    labels = [cell.strip() for column, cell in pairs if column.is_label and cell]
    lines = [style(shorten(" › ".join([*headings, *labels]), width), bold=True), ""]
    for column, cell in pairs:
        if not column.is_label and cell:
            figure = f"{_INDENT}{' '.join(column.title.lower().split())} {cell}"
            if lines[-1] and display_width(lines[-1] + figure) > width:
                lines.append("")
            lines[-1] += figure
    return lines
