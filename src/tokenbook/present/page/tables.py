"""Tables that sort by their cells' values, and keep the name and the cost in view."""

from collections.abc import Sequence
from datetime import datetime

from markupsafe import Markup

from tokenbook.present.blocks import Column, Table
from tokenbook.present.cells import Cell, Phrase, Text
from tokenbook.present.formats import column_texts
from tokenbook.present.page.elements import Address, address_of, name_label, percent, tag, words

_LONG_TABLE, _WIDE_TABLE, _PROSE = 25, 10, 32


def table(block: Table, address: Address, row_data: Sequence[dict[str, str]] = ()) -> Markup:
    """`row_data` has attributes for each row."""
    columns = [one for one in block.columns if one.unit != "bar" or one.cells]
    if not columns or not (size := len(columns[0].cells)):
        return Markup()
    kinds = _kinds(columns)
    drawn = (_cells(one, kind, address) for one, kind in zip(columns, kinds, strict=True))
    *rows, totals = zip(*drawn, strict=True)
    titles = [" ".join(one.title.split()) for one in columns]
    heads = (
        tag(f"th.{kind}", tag("button", title, type="button"), scope="col")
        if title
        else tag(f"td.{kind}")
        for title, kind in zip(titles, kinds, strict=True)
    )
    body = (tag("tr", row, **(row_data[n] if row_data else {})) for n, row in enumerate(rows))
    whole = tag(
        "table.wide" if len(columns) > _WIDE_TABLE else "table",
        tag("thead", tag("tr", heads)),
        tag("tbody", body),
        tag("tfoot", tag("tr", totals)) if any(one.total for one in columns) else None,
    )
    is_long = size > _LONG_TABLE
    return tag(
        "div.card.table" + ".long" * is_long,
        tag("div.scroll", whole, tabindex=0, role="group", aria_label=f"Table: {titles[0]}"),
        tag("p.note.rows", f"{size:,} rows") if is_long else None,
    )


def _kinds(columns: list[Column]) -> list[str]:
    """Each column's classes. The name and the cost stay in view while the rest scroll."""
    kinds = ["label" if one.is_label else "" for one in columns]
    linked = (n for n, one in enumerate(columns[:2]) if any(map(_is_linked_name, one.cells)))
    key = next(linked, 0)
    money = [n for n, one in enumerate(columns) if one.unit == "usd" and n > key]
    kinds[key] += ".key"
    if money:
        kinds[next((n for n in money if "cost" in columns[n].title.lower()), money[0])] += ".cost"
    return kinds


def _is_linked_name(text: Text) -> bool:
    return isinstance(text, Cell) and text.unit == "name" and text.link is not None


def _cells(column: Column, kind: str, address: Address) -> list[Markup]:
    cells = [*column.cells, column.total]
    return [
        _cell(one, text, kind, address)
        for one, text in zip(cells, column_texts(cells), strict=True)
    ]


def _cell(cell: Text, text: str, kind: str, address: Address) -> Markup:
    if not isinstance(cell, Cell):
        if len(text) > _PROSE and " " in text:
            return tag(f"td.{kind}.prose", words(cell, address))
        shown = name_label(cell, address) if isinstance(cell, str) else words(cell, address)
        return tag(f"td.{kind}", shown, data_value=_sort_value(cell))
    if cell.unit == "name":
        return tag(f"td.{kind}", name_label(cell, address))
    if cell.value is None:
        return tag(f"td.{kind}.unknown", text, data_value="")
    if cell.unit == "bar" and isinstance(cell.value, int | float):
        length = percent(min(max(cell.value, 0), 1))
        shown = tag("svg.bar", tag("rect", width=length, height="100%"), aria_hidden="true")
        return tag(f"td.{kind}", shown, data_value=cell.value)
    href = address_of(cell, address)
    shown_text = tag("a", text, href=href) if href else text
    return tag(f"td.{kind}", shown_text, data_value=_sort_value(cell))


def _sort_value(text: Text) -> float | None:
    """A phrase sorts by its first figure."""
    if isinstance(text, Phrase):
        return next((one for one in map(_sort_value, text.parts) if one is not None), None)
    value = text.value if isinstance(text, Cell) else None
    if isinstance(value, datetime):
        return value.timestamp()
    return None if isinstance(value, str) else value
