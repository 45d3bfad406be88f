"""Charts for a terminal: one bar to a column, topped in eighths of a row."""

import math
from itertools import groupby

from click import style

from tokenbook.core import numbers
from tokenbook.core.text import shorten
from tokenbook.present.blocks import Chart
from tokenbook.present.cells import EXACT
from tokenbook.present.colours import GREY, RED
from tokenbook.present.formats import cell_text, sign_of, wrapped

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS_CELLS = 7  # the labels on the left, and their line
_FRAME_ROWS = 3  # the title, the axis and its labels
_WIDEST_BAR = 6

Cells = dict[tuple[int, int], tuple[str, str]]  # column and row -> character and colour


def plot(chart: Chart, width: int, height: int) -> str:
    """Exactly `height` lines, with colours, or a few words if there is nothing to draw."""
    known = {n: value for n, value in enumerate(chart.values) if value is not None}
    if not known:
        why = (style(line, dim=True) for line in wrapped(chart.if_unknown, width))
        return "\n".join([style(shorten(chart.title, width), bold=True), *why])
    columns, rows = max(width - _AXIS_CELLS, 2), max(height - _FRAME_ROWS, 2)
    top = 1.0 if chart.is_score else _round_up(max(known.values()) * (1.08 if chart.marks else 1))
    shown = _positions(chart, columns)
    bars = _bar_cells(chart, shown, top, rows)
    cells = _band_cells(chart, bars, top, columns, rows) | bars
    cells |= _sign_cells(chart, shown, bars, rows)
    for mark in chart.marks:
        after = (x for x, position in enumerate(shown) if position is not None and position >= mark)
        cells[next(after, min(len(shown), columns - 1)), rows - 1] = ("▼", RED)

    # A row is labelled with the value at its top edge, except the lowest, which stands on 0.
    ticks = {0: 0.0, rows - 1: top} | (
        {rows // 2 - 1: top * (rows // 2) / rows} if rows > 4 else {}
    )
    lines = [
        (f"{_tick(chart, ticks[y])}┤" if y in ticks else "│".rjust(_AXIS_CELLS))
        + _row(cells, y, columns)
        for y in reversed(range(rows))
    ]
    return "\n".join([_title(chart, known, width), *lines, *_time_axis(chart, shown, columns)])


def _row(cells: Cells, y: int, columns: int) -> str:
    across = (cells.get((x, y), (" ", "")) for x in range(columns))
    runs = []
    for colour, run in groupby(across, lambda cell: cell[1]):
        text = "".join(character for character, _ in run)
        runs.append(style(text, fg=_rgb(colour)) if colour else text)
    return "".join(runs)


def _time_axis(chart: Chart, shown: list[int | None], columns: int) -> list[str]:
    """Its line, and its labels, each centred on its tick unless it would pass the edge."""
    places, width = _label_places(shown, len(chart.labels[0])), _AXIS_CELLS + columns
    line = "".join("┬" if x in places else "─" for x in range(columns))
    labels = ""
    for x, position in places.items():
        label = shorten(chart.labels[position], width)
        start = max(min(_AXIS_CELLS + x - len(label) // 2, width - len(label)), 0)
        if not labels or start > len(labels):
            labels = labels.ljust(start) + label
    return ["└".rjust(_AXIS_CELLS) + line, labels.ljust(width)]


def _positions(chart: Chart, columns: int) -> list[int | None]:
    """The point that each column shows. Few points get wide bars, and amounts a gap."""
    peaks = chart.peaks(columns)
    used = min(columns, _WIDEST_BAR * len(peaks))
    shown: list[int | None] = [peaks[x * len(peaks) // used] for x in range(used)]
    if not chart.is_level and used >= 3 * len(peaks):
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


def _sign_cells(chart: Chart, shown: list[int | None], bars: Cells, rows: int) -> Cells:
    """The table's mark above each doubtful amount. A level has its mark in the title."""
    cells: Cells = {}
    for position, run in groupby(range(0 if chart.is_level else len(shown)), shown.__getitem__):
        if position is None or (cell := chart.cell(position)).basis == EXACT:
            continue
        # A gap among costs would pass for a day without work.
        if cell.value is not None or chart.unit == "usd":
            xs = list(run)
            x = xs[len(xs) // 2]
            above = sum((x, y) in bars for y in range(rows))
            cells[x, min(above, rows - 1)] = (sign_of(cell.basis), GREY)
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
    count = min(4, len(shown) // (2 * label_width + 2), len(set(shown) - {None}) - 1)
    return dict(drawn[(len(drawn) - 1) * n // max(count, 1)] for n in range(count + 1))


def _title(chart: Chart, known: dict[int, float], width: int) -> str:
    def number(position: int) -> str:
        return cell_text(chart.cell(position), money_decimals=2)

    facts = [
        f"Now: {number(max(known))}",
        f"Max: {number(max(known, key=known.__getitem__))}",
        f"Min: {number(min(known, key=known.__getitem__))}",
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


def _rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue
