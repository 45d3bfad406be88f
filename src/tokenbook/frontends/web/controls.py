"""The parts that screens are made of. The site's script makes their controls change the address."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.core.numbers import counted
from tokenbook.core.text import shorten
from tokenbook.engine.keys.registry import KEYS
from tokenbook.frontends.web.address import Address
from tokenbook.frontends.web.messages import notice, sentence
from tokenbook.frontends.web.visit import Visit
from tokenbook.present.blocks import Column, Table
from tokenbook.present.cells import Cell, bar
from tokenbook.present.page.elements import Address as Leads
from tokenbook.present.page.elements import Content, amount, classed, tag, together
from tokenbook.reports.answer import Answer
from tokenbook.reports.listing import ASCENDING, DESCENDING

EVERY_ROW = 10**9  # as a report's `top`, for a list that the screen cuts into pages itself
_LONGEST_TITLE = 70  # that is still set in large letters
_LONGEST_NAME = 90
_MOST_PROBLEMS = 100
# These keys' own titles are easily taken for each other.
_KEY_NAMES = {"source": "Coding agent (source)", "agent": "Main or subagent (agent)"}


def screen_head(title: str, detail: Content = None) -> Markup:
    heading = tag(classed("h1", sentence=len(title) > _LONGEST_TITLE), title)
    return tag("div.title.screen-head", heading, tag("p.note", detail) if detail else None)


def section(title: str, *content: Content, more: tuple[str, Address | str] | None = None) -> Markup:
    link = tag("a.more", more[0], href=str(more[1])) if more else None
    head = tag("div.section-head", tag("h2", title), link)
    return tag("section.stack", head, content, data_identity=title)


def more_link(count: int, noun: str, address: Address) -> Markup | None:
    """What ends a list that was cut."""
    words = counted(count, f"more {noun}")
    return tag("p", tag("a.more", words, href=str(address))) if count > 0 else None


def warnings(visit: Visit, answer: Answer, *own: str) -> Markup:
    """What was wrong with the logs, and then the report's `own` warnings."""
    first, others = answer.problems.located[:1], answer.problems.located[1:]
    lines = answer.problems._replace(located=first).warnings()
    said = [notice(sentence(one)) for one in (*lines, *own)]
    if others:
        places = (
            tag("li", f"{file}:{line} ({reason})" if line else f"{file} ({reason})")
            for file, line, reason in others[:_MOST_PROBLEMS]
        )
        every = sentence("`tokenbook daily --json` lists them all")
        listing = tag("ul", places), every if len(others) > _MOST_PROBLEMS else None
        said[0] = notice(sentence(lines[0]), tag("details", tag("summary", "The others"), listing))
    if visit.missing_rate:
        lead = "Billed amounts are left out, since this period lacks an exchange rate. "
        said.append(notice(lead, sentence(visit.missing_rate)))
    return tag("div.stack.warnings", said)


def form(name: str, *controls: Content) -> Markup:
    """It has a place for the script to say what was wrong with a choice."""
    mistake = tag("p.mistake", role="alert", id=f"{name}-mistake", data_of_reader="")
    return tag("form.controls", controls, mistake, id=name, autocomplete="off", novalidate="")


def labelled(label: str, control: Markup) -> Markup:
    return tag("label", tag("span", label), control)


def choice(label: str, name: str, choices: Mapping[str, str], chosen: str) -> Markup:
    options = (
        tag("option", words, value=value, selected="" if value == chosen else None)
        for value, words in {**choices, chosen: choices.get(chosen, chosen)}.items()
    )
    return labelled(label, tag("select", options, name=name, aria_label=label))


def key_choices(keys: Sequence[str]) -> dict[str, str]:
    return {key: _KEY_NAMES.get(key) or KEYS[key].title.removesuffix(" of") for key in keys}


class Order(NamedTuple):
    """Of a table with several pages, which the server sorts."""

    key: str
    direction: str

    @classmethod
    def of(cls, address: Address, key: str, usually_ascends: bool) -> "Order":
        direction = address.get("order")
        if direction not in (ASCENDING, DESCENDING):
            direction = ASCENDING if usually_ascends else DESCENDING
        return cls(key, direction)

    def around(self, table: Markup, sorts: Collection[str]) -> Markup:
        """`sorts` are the keys of the columns that sort."""
        marks = {"data_sorted": self.key, "data_order": self.direction}
        return tag("div.stack", table, data_sorts=" ".join(sorts), **marks)


class Pages(NamedTuple):
    address: Address
    rows: int
    size: int = 100
    name: str = "page"  # in the address

    @property
    def shown(self) -> slice:
        """The page that the address names, or the last if that is past the end."""
        last = max(self.rows - 1, 0) // self.size
        start = self.size * min(self.address.number(self.name) - 1, last)
        return slice(start, min(start + self.size, self.rows))

    def pager(self) -> Markup:
        if self.rows <= self.size:
            return Markup()
        start, stop = self.shown.start, self.shown.stop

        def step(words: str, position: int) -> Markup:
            if not 0 <= position < self.rows or start <= position < stop:
                return tag("span.note", words)
            turned = self.address.changed(**{self.name: str(position // self.size + 1)})
            return tag("a", words, href=str(turned))

        place = tag("span.place", f"Rows {start + 1:,} to {stop:,} of {self.rows:,}")
        steps = {"First": 0, "Previous": start - 1, "Next": stop, "Last": self.rows - 1}
        links = (step(*one) for one in steps.items())
        return tag("div.pager", place, links, data_name=self.name)


def paged(
    visit: Visit, table: Table, size: int = 100, name: str = "page", leads_to: Leads | None = None
) -> Markup:
    """In the table's own order. Sorting one page of several would only mislead."""
    pages = Pages(visit.address, len(table.columns[0].cells), size, name)
    columns = [replace(one, cells=one.cells[pages.shown]) for one in table.columns]
    drawn = visit.drawn([Table(columns)], leads_to=leads_to)
    fixed = "" if pages.rows > size else None
    return together(tag("div.stack", drawn, data_sorts=fixed), pages.pager())


def renamed(cell: Cell, names: Mapping[str, str]) -> Cell:
    """An id under its title or its opening words, if it has any."""
    name = names.get(str(cell.value))
    return replace(cell, label=shorten(name, _LONGEST_NAME, is_prose=True)) if name else cell


def with_cost_bars(table: Table) -> Table:
    """The bars compare list prices, since billed amounts may be in several currencies."""
    columns = table.columns
    at = [one.key for one in columns].index("cost")
    amounts = list(map(amount, columns[at].cells))
    most = max(amounts, default=0)
    bars = Column("", [bar(one / most if one else None) for one in amounts])
    return Table([*columns[:at], bars, *columns[at:]])
