"""Tables that sort by their cells' values. Their script fits them to the screen."""

from collections.abc import Sequence
from datetime import datetime

from markupsafe import Markup

from tokenbook.present.blocks import Column, Table
from tokenbook.present.cells import Cell, Phrase, Text
from tokenbook.present.formats import column_texts
from tokenbook.present.page.elements import (
    Address,
    Content,
    address_of,
    amount,
    classed,
    name_label,
    percent,
    swatch,
    tag,
    words,
)

_LONG_TABLE, _WIDE_TABLE, _PROSE = 25, 10, 32
_ROOM_FOR_BARS = 7
_COST_KEYS = ("billed", "cost")  # of the column that stands beside the name, by preference


def table(
    block: Table, address: Address, colours: Sequence[str] = (), is_plotted: bool = False
) -> Markup:
    """`colours` are those of the rows in a figure. Plotted rows are numbered, for tooltips."""
    has_room = len(block.columns) <= _ROOM_FOR_BARS
    columns = [one for one in block.columns if has_room or one.unit != "bar"]
    if not columns or not (size := len(columns[0].cells)):
        return Markup()
    kinds = _kinds(columns)
    drawn = (_cells(one, kinds[n], address, () if n else colours) for n, one in enumerate(columns))
    *rows, totals = zip(*drawn, strict=True)
    titles = [one.one_line_title for one in columns]
    heads = (
        tag(
            f"th.{kind}", tag("button", title, type="button"), scope="col", data_key=one.key or None
        )
        if title
        else tag(f"td.{kind}")
        for one, title, kind in zip(columns, titles, kinds, strict=True)
    )
    body = (tag("tr", row, data_point=n if is_plotted else None) for n, row in enumerate(rows))
    whole = tag(
        "table.wide" if len(columns) > _WIDE_TABLE else "table",
        tag("thead", tag("tr", heads)),
        tag("tbody", body),
        tag("tfoot", tag("tr", totals)) if any(one.total for one in columns) else None,
    )
    is_long = size > _LONG_TABLE
    return tag(
        classed("div.card.table", long=is_long),
        tag("div.scroll", whole, tabindex=0, role="group", aria_label=f"Table: {titles[0]}"),
        tag("p.note.rows", f"{size:,} rows") if is_long else None,
    )


def _kinds(columns: list[Column]) -> list[str]:
    """Each column's classes. Where room is short, the name and the cost lead their row."""
    kinds = ["label" if one.is_label else "picture" if one.unit == "bar" else "" for one in columns]
    linked = (n for n, one in enumerate(columns[:2]) if any(map(_is_linked_name, one.cells)))
    key = next(linked, 0)
    money = [n for n, one in enumerate(columns) if one.unit == "usd" and n > key]
    kinds[key] += ".key"
    if money:
        keyed = (n for wanted in _COST_KEYS for n in money if columns[n].key == wanted)
        kinds[next(keyed, money[-1])] += ".cost"
    return kinds


def _is_linked_name(text: Text) -> bool:
    return isinstance(text, Cell) and text.unit == "name" and text.link is not None


def _cells(column: Column, kind: str, address: Address, colours: Sequence[str]) -> list[Markup]:
    cells, drawn = [*column.cells, column.total], []
    for n, (cell, text) in enumerate(zip(cells, column_texts(cells), strict=True)):
        is_prose = not isinstance(cell, Cell) and len(text) > _PROSE and " " in text
        is_unknown = isinstance(cell, Cell) and cell.value is None
        drawn.append(
            tag(
                classed(f"td.{kind}", prose=is_prose, unknown=is_unknown),
                swatch(colours[n]) if n < len(colours) else None,
                words(cell, address) if is_prose else _content(cell, text, address),
                data_value=_sort_value(cell),
            )
        )
    return drawn


def _content(cell: Text, text: str, address: Address) -> Content:
    if isinstance(cell, Phrase):
        return words(cell, address)
    if isinstance(cell, str) or cell.unit == "name":
        return name_label(cell, address)
    if cell.unit == "bar" and cell.value is not None:
        length = tag("rect", width=percent(min(amount(cell), 1)), height="100%")
        return tag("svg.bar", length, aria_hidden="true")
    href = address_of(cell, address)
    return tag("a", text, href=href) if href else text


def _sort_value(text: Text) -> float | None:
    """A phrase sorts by its first figure."""
    if isinstance(text, Phrase):
        return next((one for one in map(_sort_value, text.parts) if one is not None), None)
    if isinstance(text, str):
        return None
    value = text.value if text.sorts_as is None else text.sorts_as
    if isinstance(value, datetime):
        return value.timestamp()
    return None if isinstance(value, str) else value
