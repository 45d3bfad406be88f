"""Fits a table to a terminal. Figures are abbreviated or moved, but never cut."""

from collections.abc import Iterator

from click import style
from msgspec.structs import replace

from tokenbook.core.text import display_width, printable, shorten
from tokenbook.render.document import Column, Table

_ROOMY_LABEL = 24
_LEAST_LABEL = 10
_INDENT = "  "


class _Fit:
    """Columns, with widths that tighten step by step until they fit."""

    def __init__(self, columns: list[Column], width: int) -> None:
        self.columns = [column for column in columns if not column.is_extra]
        self.widths = [_natural_width(column) for column in self.columns]
        self.gap = 2
        self._width = width
        self._shorten_labels(_ROOMY_LABEL)
        self._abbreviate()
        self._widen_labels()
        if self.excess > 0:
            self.gap = 1
            self._shorten_labels(_LEAST_LABEL)
        if self.excess > 0:
            kept = [n for n, column in enumerate(self.columns) if not column.is_ornament]
            self.columns = [self.columns[n] for n in kept]
            self.widths = [self.widths[n] for n in kept]
        for extra in (column for column in columns if column.is_extra):
            if (room := -self.excess - self.gap) >= min(_LEAST_LABEL, _natural_width(extra)):
                position = sum(column.is_label for column in self.columns)
                self.columns.insert(position, extra)
                self.widths.insert(position, min(room, _natural_width(extra)))

    @property
    def excess(self) -> int:
        return sum(self.widths) + self.gap * (len(self.widths) - 1) - self._width

    def _labels(self) -> list[int]:
        return [n for n, c in enumerate(self.columns) if c.is_label and not c.keeps_whole]

    def _shorten_labels(self, least: int) -> None:
        for n in sorted(self._labels(), key=lambda n: -self.widths[n]):
            self.widths[n] -= max(0, min(self.excess, self.widths[n] - least))

    def _widen_labels(self) -> None:
        for n in self._labels():
            self.widths[n] += max(
                0, min(-self.excess, _natural_width(self.columns[n]) - self.widths[n])
            )

    def _abbreviate(self) -> None:
        """First the columns that lose only a long title, then the widest figures."""
        briefs = [(n, column.brief) for n, column in enumerate(self.columns) if column.brief]
        briefs.sort(key=lambda p: (p[1].title == self.columns[p[0]].title, -self.widths[p[0]]))
        for n, brief in briefs:
            if self.excess > 0:
                self.columns[n], self.widths[n] = brief, _natural_width(brief)

    def line(self, cells: list[str], coloured: bool = False) -> str:
        padded = []
        for column, width, cell in zip(self.columns, self.widths, cells, strict=True):
            text = shorten(cell, width) if column.is_label else cell
            space = " " * (width - display_width(text))
            if coloured and column.colour:
                text = style(text, fg=column.colour)
            padded.append(text + space if column.is_label else space + text)
        return (" " * self.gap).join(padded).rstrip()


def table_lines(table: Table, width: int) -> Iterator[str]:
    safe = [replace(column, cells=list(map(printable, column.cells))) for column in table.columns]
    groups, columns = safe[: table.grouped], safe[table.grouped :]
    if groups:
        first = columns[0]
        title = "\n".join([" › ".join(group.title for group in groups), _INDENT + first.title])
        cells = [_INDENT + cell for cell in first.cells]
        columns[0] = replace(first, title=title, cells=cells, total=groups[0].total)
    headings = [" › ".join(parts) for parts in zip(*(g.cells for g in groups), strict=True)]
    fit = _Fit(columns, width)
    if fit.excess > 0:
        yield from _stacked(fit.columns, headings, width)
        return

    titles = [column.title.split("\n") for column in fit.columns]
    for up in range(max(map(len, titles)), 0, -1):
        yield style(fit.line([t[-up] if up <= len(t) else "" for t in titles]), bold=True)
    rule = style("─" * (width + fit.excess), dim=True)
    yield rule
    for n in range(len(columns[0].cells)):
        if headings and (n == 0 or headings[n] != headings[n - 1]):
            yield style(shorten(headings[n], width), bold=True)
        yield fit.line([column.cells[n] for column in fit.columns], coloured=True)
    if any(column.total for column in fit.columns):
        yield rule
        yield style(fit.line([column.total for column in fit.columns]), bold=True)


def _natural_width(column: Column) -> int:
    return max(map(display_width, [*column.title.split("\n"), *column.cells, column.total]))


def _stacked(columns: list[Column], headings: list[str], width: int) -> Iterator[str]:
    """For a terminal too narrow for columns: each row's labels, and its figures below them."""
    rows = [list(row) for row in zip(*(column.cells for column in columns), strict=True)]
    if columns[0].total:
        rows.append([column.total for column in columns])
    for n, row in enumerate(rows):
        pairs = list(zip(columns, row, strict=True))
        labels = [cell.strip() for column, cell in pairs if column.is_label and cell]
        yield style(shorten(" › ".join([*headings[n : n + 1], *labels]), width), bold=True)
        line = ""
        for column, cell in pairs:
            if not column.is_label and cell:
                figure = f"{_INDENT}{' '.join(column.title.lower().split())} {cell}"
                if line and display_width(line + figure) > width:
                    yield line
                    line = ""
                line += figure
        yield line
