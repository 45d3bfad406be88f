"""Charts for a terminal, drawn by plotext: one bar to a column, topped in eighths of a row."""

import math

import plotext
from click import style

from tokenbook.core import numbers
from tokenbook.core.text import shorten
from tokenbook.present.blocks import Chart, Heading
from tokenbook.present.cells import Cell
from tokenbook.present.colours import RED
from tokenbook.present.formats import cell_text
from tokenbook.present.terminal import terminal_text

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS_CELLS = 7  # the labels on the left, and their line
_FRAME_ROWS = 3  # the title, the axis and its labels
_WIDEST_BAR = 6

Cells = dict[tuple[int, int], tuple[str, str]]  # column and row -> character and colour


def plot(chart: Chart, width: int, height: int) -> str:
    """Exactly `height` lines, with colours, or a few words if there is nothing to draw."""
    known = [value for value in chart.values if value is not None]
    if not known:
        return terminal_text([Heading(chart.title, chart.if_unknown)], width).rstrip()
    columns, rows = max(width - _AXIS_CELLS, 2), max(height - _FRAME_ROWS, 2)
    top = 1.0 if chart.is_score else _round_up(max(known) * (1.08 if chart.marks else 1))
    shown = _positions(chart, columns)

    plotext.clear_figure()
    plotext.limit_size(False, False)
    plotext.plot_size(columns + _AXIS_CELLS, rows + 2)
    plotext.theme("clear")
    plotext.xaxes(True, False)
    plotext.yaxes(True, False)
    bars = _bar_cells(chart, shown, top, rows)
    cells = _band_cells(chart, bars, top, columns, rows) | bars
    for mark in chart.marks:
        after = (x for x, position in enumerate(shown) if position is not None and position >= mark)
        cells[next(after, min(len(shown), columns - 1)), rows - 1] = ("▼", RED)
    cells = cells or {(0, 0): (" ", chart.colour)}  # without a point there would be no axes
    xs, ys = map(list, zip(*cells, strict=True))
    characters, colours = zip(*cells.values(), strict=True)
    plotext.scatter(xs, ys, marker=list(characters), color=list(map(_rgb, colours)))

    # A row is labelled with the value at its top edge, except the lowest, which stands on 0.
    ticks = {0: 0.0, rows - 1: top} | (
        {rows // 2 - 1: top * (rows // 2) / rows} if rows > 4 else {}
    )
    plotext.ylim(0, rows - 1)
    plotext.yticks(list(ticks), [_tick(chart, value) for value in ticks.values()])
    places = _label_places(shown, len(chart.labels[0]))
    plotext.xlim(0, columns - 1)
    plotext.xticks(list(places), [chart.labels[position] for position in places.values()])
    drawn: str = plotext.build()
    return "\n".join([_title(chart, known, width), *drawn.split("\n")[: rows + 2]])


def _positions(chart: Chart, columns: int) -> list[int | None]:
    """The point that each column shows. Few points get wide bars, and amounts a gap."""
    kept = chart.peaks(columns)
    used = min(columns, _WIDEST_BAR * len(kept))
    shown: list[int | None] = [kept[x * len(kept) // used] for x in range(used)]
    if not chart.is_level and used >= 3 * len(kept):
        following = [*shown[1:], None]
        return [n if n == then else None for n, then in zip(shown, following, strict=True)]
    return shown


def _bar_cells(chart: Chart, shown: list[int | None], top: float, rows: int) -> Cells:
    cells: Cells = {}
    for x, position in enumerate(shown):
        if position is not None and (value := chart.values[position]):
            colour = next((band.colour for band in chart.bands if value < band.end), None)
            colour = colour or (chart.bands[-1].colour if chart.bands else chart.colour)
            eighths = max(1, round(8 * rows * value / top))
            for y in range(math.ceil(eighths / 8)):
                cells[x, y] = (_EIGHTHS[min(eighths - 8 * y, 8)], colour)
    return cells


def _band_cells(chart: Chart, bars: Cells, top: float, columns: int, rows: int) -> Cells:
    """A dotted line where each zone starts, with its name where the bars leave room."""
    cells: Cells = {}
    for below, band in zip(chart.bands, chart.bands[1:], strict=False):
        if (y := int(rows * below.end / top)) < rows:
            line = "".join(" " if (x, y) in bars else "┈" for x in range(columns))
            line = line.replace("┈" * (len(band.name) + 2), f"┈{band.name}┈", 1)
            cells |= {(x, y): (character, band.colour) for x, character in enumerate(line)}
    return cells


def _label_places(shown: list[int | None], label_width: int) -> dict[int, int]:
    drawn = [(x, position) for x, position in enumerate(shown) if position is not None]
    count = min(4, len(shown) // (2 * label_width + 2), len(set(shown)) - 1)
    return dict(drawn[(len(drawn) - 1) * n // max(count, 1)] for n in range(count + 1))


def _title(chart: Chart, known: list[float], width: int) -> str:
    def number(value: float) -> str:
        return cell_text(Cell(value, chart.unit, digits=chart.digits), money_decimals=2)

    facts = [
        f"Now: {number(known[-1])}",
        f"Max: {number(max(known))}",
        f"Min: {number(min(known))}",
    ]
    facts += [f"Points: {len(known):,}", *(["▼ compaction"] if chart.marks else [])]
    title, rest = shorten(chart.title, width), ""
    for fact in facts:
        if len(title + rest + fact) + 2 <= width:
            rest += f"  {fact}"
    return style(title, bold=True) + style(rest, dim=True)


def _tick(chart: Chart, value: float) -> str:
    if chart.unit == "usd":
        text = numbers.dollars(value) if 0 < value < 100 else f"${numbers.compact(value)}"
    else:
        text = f"{value:.2g}" if value < 10 else numbers.rounded(round(value))
    return text.rjust(_AXIS_CELLS - 1)


def _round_up(value: float) -> float:
    if value <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(
        unit * step for step in (1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10) if unit * step >= value
    )


def _rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))
