"""Charts over time, as SVG. Each has a table of its figures, which its tooltips are read from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from tokenbook.present import cells
from tokenbook.present.blocks import Chart, Column, Mark, Stacked, Table
from tokenbook.present.cells import (
    EXACT,
    UNKNOWN,
    Basis,
    Cell,
    Text,
    Unit,
    joined,
    say,
)
from tokenbook.present.colours import AMBER, GREY, RED, nth_colour
from tokenbook.present.formats import BASIS_WORDS, plain, sign_of
from tokenbook.present.page.axes import Axis, calendar_axis, clock_axis, even_axis, value_ticks
from tokenbook.present.page.elements import (
    Address,
    Content,
    amount,
    classed,
    empty_figure,
    name_label,
    percent,
    swatch,
    tag,
)
from tokenbook.present.page.tables import table
from tokenbook.present.simpler import stacked_table

_MOST_POINTS = 240
_THIN_BAR, _SHORT_TICK = 0.003, 8
_ROOM_FOR_A_SIGN, _ROOM_FOR_A_DURATION = 0.012, 0.035
_MARKS = {"compaction": ("▼", RED), "rebuild": ("◆", AMBER), "prompt": ("●", GREY)}
_EVENTS = {
    "compaction": "Compaction (summarised to make room)",
    "rebuild": "Rebuild (cached tokens paid for again)",
    "prompt": "Prompt",
}


def chart(block: Chart, address: Address) -> Markup:
    known = [n for n, value in enumerate(block.values) if value is not None]
    if not known:
        return empty_figure(block.title, block.if_unknown)
    axis, last = _axis(block), len(block.values) - 1
    marks = [Mark(n, "compaction") for n in block.marks] + list(block.events)
    happened: dict[int, list[Text]] = {}
    for pause in axis.pauses:
        happened[pause.position] = [say("After a pause of {}", cells.seconds(pause.seconds))]
    for mark in marks:
        told = joined([mark.kind.capitalize(), mark.detail], ": ")
        happened.setdefault(min(mark.position, last), []).append(told)
    sign = -1 if block.is_score else 1
    peak = max(known, key=lambda n: sign * (block.values[n] or 0))
    drawn = sorted({*_thinned(block, axis), *happened, peak})
    values = [block.cell(n) for n in drawn]
    highest = 1 if block.is_score else max(amount(block.cell(peak)), block.top)
    plot = _Plot(axis, highest, block.unit)
    places = [axis.places[n] for n in drawn]
    plot.add_bands(block)
    if block.is_level:
        plot.add_line(places, values, block.colour)
    else:
        for place, value in zip(places, values, strict=True):
            plot.add_bar(place, [(value, block.colour)], value)
    for mark in marks:
        plot.add_mark(axis.places[min(mark.position, last)], mark.kind)
    labels = [
        Cell(block.labels[n], "name", link=block.links[n] if block.links else None) for n in drawn
    ]
    columns = [Column("When", labels), Column(_values_title(block.axis), values)]
    if happened:
        columns.append(Column("Event", [joined(happened.get(n, []), ". ") for n in drawn]))
    if len(drawn) <= last:
        plot.notes.append(f"Of {last + 1:,} points, the {len(drawn)} that stand out are drawn.")
    most = "Lowest" if block.is_score else "Highest"
    summary = say(most + ": {} ({})", block.cell(peak), block.labels[peak])
    return plot.figure(block.title, summary, Table(columns), places, address)


def stacked(block: Stacked, address: Address) -> Markup:
    stacks = list(zip(*(one.amounts for one in block.series), strict=True))
    heights = [sum(map(amount, stack)) for stack in stacks]
    known = [one for stack in stacks for one in stack if one and one.value is not None]
    if not known:
        return empty_figure(block.title, block.if_unknown)
    axis = calendar_axis([str(one.value) for one in block.periods], block.step)
    axis = axis or even_axis(list(map(plain, block.periods)))
    colours = [one.colour or nth_colour(n) for n, one in enumerate(block.series)]
    plot = _Plot(axis, max(heights), known[0].unit)
    for one, colour in zip(block.series, colours, strict=True):
        plot.legend[f"series {len(plot.legend)}"] = [swatch(colour), name_label(one.name, address)]
    for n, stack in enumerate(stacks):
        parts = [(one, colour) for one, colour in zip(stack, colours, strict=True) if one]
        doubtful = next((one for one, _ in parts if one.basis != EXACT), None)
        plot.add_bar(axis.places[n], parts, block.totals[n] if block.totals else doubtful)
    peak = heights.index(max(heights))
    summary = (
        say("Highest: {} ({})", block.totals[peak], block.periods[peak]) if block.totals else ""
    )
    return plot.figure(block.title, summary, stacked_table(block), axis.places, address, colours)


class _Plot:
    def __init__(self, axis: Axis, highest: float, unit: Unit) -> None:
        self._axis, self._ticks = axis, value_ticks(highest, unit)
        self._top = self._ticks[-1][0]
        self._shapes: list[Markup] = []
        self.legend: dict[str, Content] = {}
        self.notes: list[str] = []

    def add_bands(self, block: Chart) -> None:
        starts = [0, *(band.end for band in block.bands)]
        for start, band in zip(starts, block.bands, strict=False):
            if start < (end := min(band.end, self._top)):
                box = {"y": self._y(end), "height": percent((end - start) / self._top)}
                self._shapes.append(tag("rect.band", width="100%", fill=band.colour, **box))
                self.legend[band.name] = [swatch(band.colour, "band"), f"{band.name} context"]

    def add_bar(self, place: float, parts: list[tuple[Cell, str]], whole: Cell | None) -> None:
        width, height = self._axis.bar_width, 0.0
        across = {"x": percent(place - width / 2), "width": percent(width)}
        is_thin = width < _THIN_BAR  # an outline keeps it in sight on a phone
        for part, colour in parts:
            if (size := amount(part)) > 0:
                height += size
                kind = classed("rect.amount", inexact=part.basis != EXACT)
                tall = percent(max(size / self._top, 0.003))
                self._shapes.append(
                    tag(
                        kind,
                        y=self._y(height),
                        height=tall,
                        fill=colour,
                        stroke=colour if is_thin else None,
                        **across,
                    )
                )
        if whole and whole.basis != EXACT:
            self._add_sign(place, height, whole.basis)

    def add_line(self, places: list[float], values: list[Cell], colour: str) -> None:
        """A level holds until the next point, so the line goes in steps."""
        paths = []
        points = zip(places, values, strict=True)
        for is_known, group in groupby(points, lambda point: point[1].value is not None):
            run = list(group)
            if not is_known:
                for place, _ in run:
                    self._add_sign(place, 0, UNKNOWN)
                continue
            spots = [(round(1000 * x), round(1000 - 1000 * amount(y) / self._top)) for x, y in run]
            line = "M{} {}".format(*spots[0]) + "".join(f"H{x}V{y}" for x, y in spots[1:])
            doubts = sorted({value.basis for _, value in run} - {EXACT})
            paths += [
                tag("path.area", d=f"{line}V1000H{spots[0][0]}Z", fill=colour),
                tag(classed("path.line", inexact=doubts), d=line, stroke=colour),
            ]
            for basis in doubts:
                self._explain(basis, " (dashed)")
            end = {"cx": percent(run[-1][0]), "cy": self._y(amount(run[-1][1]))}
            self._shapes.append(tag("circle", r=3, fill=colour, **end))
        self._shapes.append(tag("svg", paths, viewBox="0 0 1000 1000", preserveAspectRatio="none"))

    def add_mark(self, place: float, kind: str) -> None:
        (sign, colour), x = _MARKS[kind], percent(place)
        if kind != "prompt":
            self._shapes.append(tag("line.mark", x1=x, x2=x, y2="100%", stroke=colour))
        self._shapes.append(
            tag(f"text.mark.{kind}", sign, x=x, y=-14 if kind == "compaction" else -3, fill=colour)
        )
        self.legend[kind] = [tag(f"span.mark.{kind}", sign, aria_hidden="true"), _EVENTS[kind]]

    def figure(
        self,
        title: str,
        summary: Text,
        figures: Table,
        places: Sequence[float],
        address: Address,
        colours: Sequence[str] = (),
    ) -> Markup:
        """`figures` has a row for each of `places`, and `colours` are those of its series."""
        drawing = tag("svg", self._pauses(), self._grid(), self._shapes, aria_hidden="true")
        plot = tag(
            "div.plot",
            drawing,
            tabindex=0,
            role="img",
            aria_label=f"{title}. {plain(summary)} The arrow keys read each point.",
            data_places=" ".join(f"{one:.4f}" for one in places),
            data_colours=" ".join(colours) or None,
        )
        return tag(
            "figure.card.chart",
            tag("figcaption", tag("strong", title), " ", tag("span.note", plain(summary))),
            plot,
            tag("ul.legend", (tag("li", one) for one in self.legend.values()))
            if self.legend
            else None,
            tag("p.note", " ".join(self.notes)) if self.notes else None,
            tag(
                "details",
                tag("summary", "Show as a table"),
                table(figures, address, is_plotted=True),
            ),
        )

    def _y(self, value: float) -> str:
        return percent(1 - value / self._top)

    def _add_sign(self, place: float, height: float, basis: Basis) -> None:
        self._explain(basis, "" if basis == UNKNOWN else " (faded)")
        x = percent(place)
        if self._axis.bar_width >= _ROOM_FOR_A_SIGN:
            self._shapes.append(tag("text.sign", sign_of(basis), x=x, y=self._y(height), dy=-4))
        elif basis == UNKNOWN:
            self._shapes.append(tag("circle.unknown", cx=x, cy="100%", r=2.5))

    def _explain(self, basis: Basis, look: str) -> None:
        is_ring = basis == UNKNOWN and self._axis.bar_width < _ROOM_FOR_A_SIGN
        sign = tag("b", "○" if is_ring else sign_of(basis))
        self.legend[basis] = [sign, BASIS_WORDS[basis].capitalize() + look]

    def _pauses(self) -> Iterator[Markup]:
        if pauses := self._axis.pauses:
            is_cut = any(one.is_shortened for one in pauses)
            self.legend["idle"] = [
                swatch(GREY, "band"),
                "Pause, not to scale" if is_cut else "Pause",
            ]
        for one in pauses:
            width = max(one.end - one.start, 0)
            yield tag("rect.idle", x=percent(one.start), width=percent(width), height="100%")
            if width >= _ROOM_FOR_A_DURATION:
                kind = classed("text.idle", minor=width < 3 * _ROOM_FOR_A_DURATION)
                length = plain(cells.seconds(one.seconds))
                yield tag(kind, length, x=percent(one.start + width / 2), y=14)

    def _grid(self) -> Iterator[Markup]:
        for value, label in self._ticks:
            y = self._y(value)
            yield tag("line.grid" if value else "line.base", x2="100%", y1=y, y2=y)
            yield tag("text.value", label, x=-8, y=y, dy=4)
        for n, (place, label) in enumerate(self._axis.ticks):
            is_minor = n % (2 if len(label) <= _SHORT_TICK else 3) > 0
            kind = classed("text.tick", minor=is_minor, last=place > 0.97)
            x = percent(place)
            yield tag("line.base", x1=x, x2=x, y1="100%", y2="102%")
            yield tag(kind, label, x=x, y="100%", dy=19)


def _axis(block: Chart) -> Axis:
    if block.times:
        return clock_axis(block.times, block.labels)
    first = block.labels[0]
    by_date = calendar_axis(
        block.labels, "week" if "W" in first else "month" if len(first) == 7 else "day"
    )
    is_distinct = by_date and len(set(by_date.places)) == len(block.labels)
    return by_date if by_date and is_distinct else even_axis(block.labels)


def _thinned(block: Chart, axis: Axis) -> Iterable[int]:
    """Of the points that are too close to tell apart, the one that matters most."""
    every = range(len(block.values))
    if axis.is_calendar or len(every) <= _MOST_POINTS:
        return every
    runs = groupby(every, lambda n: int(axis.places[n] * _MOST_POINTS))
    return [*block.peaks_of(run for _, run in runs), every[-1]]


def _values_title(text: str) -> str:
    return "Cost" if text in ("USD", "dollars") else text[:1].upper() + text[1:]
