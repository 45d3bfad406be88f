"""HTML elements. Whatever is not already `Markup` is text, and is escaped here."""

from collections.abc import Callable, Iterable
from html import escape

from markupsafe import Markup

from tokenbook.core.text import printable
from tokenbook.present.cells import Cell, Link, Text
from tokenbook.present.formats import plain, with_same_decimals

Address = Callable[[Link], str | None]  # None leaves the cell as text
Content = str | None | Iterable["Content"]

_SHORT_NAME = 18
_VOID = ("meta", "link", "input")


def no_address(link: Link) -> None:
    """A saved page has nowhere to link to."""


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Markup:
    """`name` may end in classes, as in `p.note`. An attribute's `_` is a `-`; None omits it."""
    name, *classes = name.split(".")
    given = {"class": " ".join(filter(None, classes)) or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{_escaped(str(value))}"'
        for key, value in given.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>" + ("" if name in _VOID else f"{_html(content)}</{name}>"))


def classed(name: str, **classes: object) -> str:
    """A name for `tag`, with those of the classes whose value is true."""
    return ".".join([name, *(one for one, is_set in classes.items() if is_set)])


def together(*content: Content) -> Markup:
    return Markup(_html(content))


def words(text: Text, address: Address) -> Markup:
    """A sentence or a figure, whose linked cells are links."""
    if isinstance(text, str):
        return together(text)
    if isinstance(text, Cell):
        shown, href = plain(text, with_bars=False), address_of(text, address)
        return tag("a", shown, href=href) if href else together(shown)
    parts = (str(words(part, address)) for part in with_same_decimals(text.parts))
    return Markup(_escaped(text.template).format(*parts).strip())


def name_label(name: Text, address: Address) -> Markup:
    """A long name wraps, and is never cut, since two names may differ in any part."""
    shown, href = plain(name, with_bars=False), address_of(name, address)
    is_long = len(shown) > _SHORT_NAME
    if not href:
        return tag("span.name.long", shown) if is_long else together(shown)
    # Only a link tells its whole value. A saved page is passed on, and must hide no path.
    whole = str(name.value) if isinstance(name, Cell) and name.unit == "name" else ""
    tip = whole if whole not in ("", shown) else None
    return tag(classed("a.name", long=is_long), shown, href=href, data_tip=tip)


def address_of(text: Text, address: Address) -> str | None:
    return address(text.link) if isinstance(text, Cell) and text.link else None


def percent(share: float) -> str:
    """A place or a length in a drawing. Text placed this way keeps its shape at any width."""
    return f"{round(100 * share, 2):g}%"


def amount(cell: Text | None) -> float:
    """How much of a drawing a figure takes up. What is unknown takes none."""
    return (
        max(cell.value, 0) if isinstance(cell, Cell) and isinstance(cell.value, int | float) else 0
    )


def swatch(colour: str, kind: str = "") -> Markup:
    return tag(
        f"svg.swatch.{kind}", tag("rect", width=10, height=10, fill=colour), aria_hidden="true"
    )


def empty_figure(title: str, why: str) -> Markup:
    return tag("figure.card", tag("figcaption", tag("strong", title)), tag("p.note", why))


def _html(content: Content) -> str:
    if isinstance(content, Markup):
        return str(content)
    if isinstance(content, str):
        return _escaped(content)
    return "".join(map(_html, content or ()))


def _escaped(text: str) -> str:
    return escape(text if text.isprintable() else printable(text.replace("\n", " ")))
