"""Figures whose values stand beside them as text: shares, intervals, a heat map, a gauge."""

import math
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from tokenbook.present import blocks, cells
from tokenbook.present.cells import EXACT, Cell, Text, say
from tokenbook.present.colours import AMBER, BLUE, GREEN, GREY, RED, nth_colour
from tokenbook.present.formats import column_texts, plain
from tokenbook.present.page.charts import chart, stacked
from tokenbook.present.page.elements import (
    Address,
    Content,
    amount,
    classed,
    empty_figure,
    name_label,
    percent,
    tag,
    words,
)
from tokenbook.present.page.tables import table
from tokenbook.present.simpler import composition_table

_HEAT_LEVELS = 5
_HIGH_USE, _NEARLY_FULL = 0.7, 0.9
_VERDICT_COLOURS = {"lower": GREEN, "higher": RED}


def figure(block: blocks.Figure, address: Address) -> Markup:
    match block:
        case blocks.Chart():
            return chart(block, address)
        case blocks.Stacked():
            return stacked(block, address)
        case blocks.Composition():
            return _composition(block, address)
        case blocks.Shares():
            return _shares(block, address)
        case blocks.HeatMap():
            return _heat_map(block)
    return _intervals(block)


def gauge(block: blocks.Gauge, address: Address) -> Markup:
    used, now, pace = amount(block.used), None, None
    colour = RED if used >= _NEARLY_FULL else AMBER if used >= _HIGH_USE else BLUE
    if block.elapsed is not None:
        passed = min(max(block.elapsed, 0), 1)
        now = tag("line.now", x1=percent(passed), x2=percent(passed), y1=-3, y2=15)
        pace = tag(
            "p.note",
            plain(say("The line shows that {} of the time has passed.", cells.share(passed))),
        )
    is_known = block.used.value is not None
    return tag(
        "div.card.gauge",
        tag("p.name", words(block.title, address)),
        tag("p.used", tag("strong", plain(block.used)), " used" if is_known else None),
        _track(_length(block.used, 1, colour), now),
        tag("p.note", words(block.remark, address)) if block.remark else None,
        pace,
    )


def _shares(block: blocks.Shares, address: Address) -> Markup:
    parts = [one for one in block.parts if one[1].value or one[1].basis != EXACT]
    if not (amounts := [one for _, one, _ in parts]):
        return empty_figure(block.title, "No data.")
    whole = cells.sum_of(amounts)
    rows = (
        tag(
            "li",
            tag("span.label", name_label(name, address)),
            tag("b", text),
            tag("span.note", plain(cells.share_of(one, whole)) if one.value else ""),
            _track(_length(one, amount(whole) or 1, colour)),
        )
        for (name, one, colour), text in zip(parts, column_texts(amounts), strict=True)
    )
    return _figure("shares", block.title, tag("ul", rows))


def _composition(block: blocks.Composition, address: Address) -> Markup:
    if not block.parts:
        return empty_figure(block.title, "No data.")
    colours = [one.colour or nth_colour(n) for n, one in enumerate(block.parts)]
    names = [one.name for one in block.parts]
    measures = {
        block.size_title: [one.size for one in block.parts],
        block.cost_title: [one.cost for one in block.parts],
    }
    strips = (
        [tag("p.note", title), tag("svg.strip", _strip(names, sizes, colours), aria_hidden="true")]
        for title, sizes in measures.items()
        if any(map(amount, sizes))
    )
    listed = table(composition_table(block), address, colours)
    return _figure("composition", block.title, strips, listed)


def _strip(names: list[Text], sizes: list[Cell], colours: Sequence[str]) -> Iterator[Markup]:
    whole, start = sum(map(amount, sizes)), 0.0
    basis = cells.ratio_basis(*sizes)
    for name, size, colour in zip(names, sizes, colours, strict=True):
        if share := amount(size) / whole:
            shown = cells.share(share, 0, basis)
            tip = plain(say("{}: {} ({})", name, size, shown))
            box = {"x": percent(start), "width": percent(share), "height": "100%"}
            yield tag("rect", fill=colour, data_tip=tip, **box)
            if share >= 0.09:
                middle = percent(start + share / 2)
                text = "text" if share >= 0.14 else "text.thin"  # too thin for it on a phone
                yield tag(text, plain(shown), x=middle, y="50%", dy=4)
            start += share


def _heat_map(block: blocks.HeatMap) -> Markup:
    most = max((max(row) for row in block.counts), default=0) or 1
    hours = [f"{hour:02}" for hour in range(24)]

    def cell(day: str, hour: str, count: int) -> Markup:
        if not count:
            return tag("td")
        return tag(
            f"td.heat{math.ceil(_HEAT_LEVELS * count / most)}",
            plain(cells.size(count)),
            data_tip=f"{day} {hour}:00: {plain(cells.count(count))}",
        )

    rows = (
        tag("tr", tag("th", day, scope="row"), map(cell, [day] * 24, hours, row))
        for day, row in zip(block.rows, block.counts, strict=True)
    )
    heads = tag("tr", tag("td"), (tag("th", hour, scope="col") for hour in hours))
    return _figure("heatmap", block.title, tag("table", tag("thead", heads), tag("tbody", rows)))


def _intervals(block: blocks.Intervals) -> Markup:
    ends = [abs(one) for _, *values, _ in block.rows for one in values if one]
    reach = 1.08 * max([0.1, *ends])

    def x(value: float) -> str:
        return percent(0.5 + value / reach / 2)

    rows = []
    for name, value, low, high, verdict in block.rows:
        colour = _VERDICT_COLOURS.get(verdict, GREY)
        shapes = [tag("line.zero", x1="50%", x2="50%", y2="100%")]
        remark: Text = verdict
        if low is not None and high is not None:
            across = {"x1": x(low), "x2": x(high), "y1": "50%", "y2": "50%"}
            shapes.append(tag("line.interval", stroke=colour, **across))
            remark = say("({} to {}) {}", cells.change(low), cells.change(high), verdict)
        shapes.append(tag("circle", cx=x(value), cy="50%", r=6, fill=colour))
        told = tag(
            "span", tag("b", plain(cells.change(value))), " ", tag("span.note", plain(remark))
        )
        rows.append(tag("li", tag("span", name), tag("svg", shapes, aria_hidden="true"), told))
    note = tag("p.note", "The vertical line means no change. Values to its left are lower.")
    return _figure("intervals", block.title, tag("ul", rows), note)


def _figure(kind: str, title: str, *content: Content) -> Markup:
    return tag(f"figure.card.{kind}", tag("figcaption", tag("strong", title)), content)


def _track(*shapes: Content) -> Markup:
    rail = tag("rect.rail", width="100%", height="100%", rx=3)
    return tag("svg.track", rail, shapes, aria_hidden="true")


def _length(value: Cell, whole: float, colour: str) -> Markup:
    kind = classed("rect", inexact=value.basis != EXACT)
    return tag(kind, width=percent(min(amount(value) / whole, 1)), height="100%", rx=3, fill=colour)
