"""Forms and links that change a view's address."""

import json
from collections.abc import Collection, Mapping, Sequence

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.core.paths import path_parts
from tokenbook.engine.keys.registry import KEYS
from tokenbook.frontends.web.address import ALL_TIME, PERIOD, SCOPE, Address
from tokenbook.frontends.web.visit import Visit
from tokenbook.present.blocks import Column, Table
from tokenbook.present.cells import Cell, bar
from tokenbook.present.page.elements import Content, tag, together
from tokenbook.present.page.fragment import html_fragment
from tokenbook.reports.answer import Answer

PAGE_ROWS = 100
_LONGEST_TITLE = 70  # that is still set in large letters
_ENDS = (("From", "since"), ("Through", "until"))


def screen_head(title: str, detail: Content = None, beside: Content = None) -> Markup:
    heading = tag("h1" + ".sentence" * (len(title) > _LONGEST_TITLE), title)
    words = tag("div.title", heading, tag("p.note", detail) if detail else None)
    return tag("div.screen-head", words, beside)


def section(title: str, *content: Content, more: tuple[str, Address] | None = None) -> Markup:
    link = tag("a", more[0], href=str(more[1])) if more else None
    return tag("section.stack", tag("div.section-head", tag("h2", title), link), content)


def warnings(answer: Answer) -> Markup:
    return tag("div.stack", (tag("p.card.notice", one) for one in answer.problems.warnings()))


def form(address: Address, names: Sequence[str], *controls: Content) -> Markup:
    """`names` are the ones that its controls set. It carries the rest of the address along."""
    hidden = (
        field(type="hidden", name=name, value=value)
        for name, value in address.changed(**dict.fromkeys(names, "")).pairs
    )
    # Enter sends a form only if it has a button.
    button = tag("button", "Show", type="submit", hidden="")
    return tag(
        "form.controls",
        tag("span", hidden, hidden=""),
        controls,
        button,
        action=address.path,
        autocomplete="off",
    )


def field(**attributes: str | None) -> Markup:
    return Markup(str(tag("input", **attributes)).removesuffix("</input>"))


def labelled(label: str, control: Markup) -> Markup:
    return tag("label", tag("span", label), control)


def choice(label: str, name: str, choices: Mapping[str, str], chosen: str) -> Markup:
    options = (
        tag("option", words, value=value, selected="" if value == chosen else None)
        for value, words in {**choices, chosen: choices.get(chosen, chosen)}.items()
    )
    return labelled(label, tag("select", options, name=name, aria_label=label))


def key_choices(keys: Sequence[str]) -> dict[str, str]:
    return {key: KEYS[key].title.removesuffix(" of") for key in keys}


def periods(visit: Visit, default: str = ALL_TIME) -> Markup:
    """The usual periods as links, and a form for any other."""
    address = visit.address
    now = visit.asker.today(address.get("timezone"))
    usual = {"Today": "today", "7 days": "7d", "30 days": "30d", "This month": f"{now:%Y-%m}"}
    chosen = "" if address.get("until") else address.get("since", default)
    links = (
        tag(
            "a",
            words,
            href=str(address.changed(since=since, until="")),
            aria_current="true" if since == chosen else None,
        )
        for words, since in (usual | {"All": ALL_TIME}).items()
    )
    dates = (
        labelled(words, field(type="date", name=name, value=_date(address.get(name))))
        for words, name in _ENDS
    )
    is_other = chosen not in (*usual.values(), ALL_TIME)
    ends = [
        f"{word} {end}" for word, name in _ENDS if (end := address.get(name)) not in ("", ALL_TIME)
    ]
    summary = (
        tag("summary.chosen", " ".join(ends).capitalize()) if is_other else tag("summary", "Dates")
    )
    other = tag("details.dates", summary, form(address, PERIOD, dates))
    return tag("div.period", tag("nav.segments", links, aria_label="Period"), other)


def _date(typed: str) -> str | None:
    return typed if typed.count("-") == 2 else None


def filters(address: Address) -> Markup:
    """Each active filter, as a link that takes it away."""
    chips = []
    for name, typed in address.pairs:
        if name in SCOPE and name not in PERIOD:
            key, _, value = (typed if name == "where" else f"{name}={typed}").partition("=")
            if key in ("project", "directory"):
                value = "".join(path_parts(value)[-1:])
            label = [tag("span.note", key), " ", value or "(none)"]
            href = str(address.without((name, typed)))
            chips.append(tag("a.chip", label, href=href, title=f"Remove the filter {typed}"))
    return tag("div.chips", chips)


def sorted_by_address(
    visit: Visit, table: Table, sorts: Collection[str], by: str, is_ascending: bool
) -> Markup:
    """A table with several pages is sorted by the server. `sorts` are keys of its columns."""
    links = {key: str(visit.address.changed(sort=key)) for key in sorts}
    order = "ascending" if is_ascending else "descending"
    marks = {"data_sorts": json.dumps(links), "data_sorted": by, "data_order": order}
    return tag("div.stack", visit.drawn([table]), **marks)


def page_of(address: Address, count: int, size: int = PAGE_ROWS) -> range:
    """The positions on the page that the address names, or on the last if it is past the end."""
    start = size * min(address.number("page") - 1, max(count - 1, 0) // size)
    return range(start, min(start + size, count))


def pager(address: Address, count: int, size: int = PAGE_ROWS) -> Markup:
    if count <= size:
        return Markup()
    rows = page_of(address, count, size)

    def link(words: str, position: int) -> Markup:
        if not 0 <= position < count or position in rows:
            return tag("span.note", words)
        return tag("a", words, href=str(address.changed(page=str(position // size + 1))))

    place = tag("span.place", f"Rows {rows.start + 1:,} to {rows.stop:,} of {count:,}")
    steps = link("Previous", rows.start - 1), link("Next", rows.stop), link("Last", count - 1)
    return tag("nav.pager", place, link("First", 0), steps, aria_label="Pages")


def paged(address: Address, table: Table) -> Markup:
    count = len(table.columns[0].cells)
    rows = page_of(address, count)
    columns = [replace(one, cells=one.cells[rows.start : rows.stop]) for one in table.columns]
    return together(html_fragment([Table(columns)]), pager(address, count))


def with_cost_bars(table: Table) -> Table:
    """The bars compare list prices, since billed amounts may be in several currencies."""
    columns = table.columns
    at = [one.key for one in columns].index("cost")
    values = [one.value if isinstance(one, Cell) else None for one in columns[at].cells]
    amounts = [one if isinstance(one, float) else None for one in values]
    most = max(filter(None, amounts), default=1)
    bars = Column("", [bar(one and one / most) for one in amounts])
    return Table([*columns[:at], bars, *columns[at:]])
