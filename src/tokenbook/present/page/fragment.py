"""Blocks as a piece of HTML, for a saved page or a screen of the site."""

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import dedent

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.present import blocks
from tokenbook.present.blocks import Block
from tokenbook.present.cells import Text
from tokenbook.present.formats import plain
from tokenbook.present.page.elements import Address, classed, no_address, tag, together, words
from tokenbook.present.page.figures import figure, gauge
from tokenbook.present.page.tables import table
from tokenbook.present.simpler import fact_lines

_SHORT_FIGURE = 14  # characters that can be set large


def html_fragment(shown: Iterable[Block], address: Address = no_address, level: int = 2) -> Markup:
    """`address` turns a cell's link into an address. Headings start at `level`."""
    return tag("div.blocks", (_block(one, address, level) for one in shown))


def section_id(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))


def _block(block: Block, address: Address, level: int) -> Markup:
    def line(name: str, text: Text) -> Markup:
        shown = words(text, address)
        return tag(name, shown) if shown else shown

    match block:
        case blocks.Title(text, detail):
            return tag("div.title", line("h1", text), line("p.note", detail))
        case blocks.Section(title, inner):
            within = html_fragment(inner, address, level + bool(title))
            return tag("section", line(f"h{level}", title), within, id=section_id(title) or None)
        case blocks.Heading(text, detail):
            return tag("div.heading", line(f"h{level}", text), line("p.note", detail))
        case blocks.Findings(items):
            found = (
                [line("strong", one.statement), " ", line("span", one.detail)] for one in items
            )
            return tag("ul.findings", (tag("li", one) for one in found)) if items else Markup()
        case blocks.Facts():
            facts = (
                tag("div", tag("dt", name), line("dd", value), line("dd.note", remark))
                for name, value, remark in fact_lines(block)
            )
            return tag("dl.card.facts", facts)
        case blocks.Headlines(headlines):
            return tag("dl.headlines", (_headline(one, address) for one in _alike(headlines)))
        case blocks.Notes(notes):
            shown = together(line("p.note", one) for one in notes)
            return tag("div.notes", shown) if shown else shown
        case blocks.Verbatim(verbatim):
            return (
                _verbatim(dedent("\n".join(map(plain, verbatim))).split("\n"))
                if verbatim
                else Markup()
            )
        case blocks.AdviceCard():
            stake = [line("strong", block.figure), " ", line("span.note", block.figure_remark)]
            is_long = len(plain(block.figure)) > _SHORT_FIGURE
            return tag(
                "article.card.advice",
                tag("div.lead", line(f"h{level}", block.title), line("p", block.detail)),
                tag(classed("p.stake", long=is_long), stake) if block.figure else None,
                html_fragment(block.evidence, address, level + 1) if block.evidence else None,
                _snippet(block.snippet, line("p.note", block.snippet_place)),
            )
        case blocks.Table():
            return table(block, address)
        case blocks.Gauge():
            return gauge(block, address)
    return figure(block, address)


def _alike(headlines: Sequence[blocks.Headline]) -> Iterator[blocks.Headline]:
    """With the same decimals for all amounts of money, as in the terminal."""
    facts = blocks.Facts([(one.name, one.figure, one.remark) for one in headlines])
    for one, (_, shown, remark) in zip(headlines, fact_lines(facts), strict=True):
        yield replace(one, figure=shown, remark=remark)


def _headline(one: blocks.Headline, address: Address) -> Markup:
    change = None
    if one.change and isinstance(rise := one.change.value, int | float):
        is_neutral = one.is_rise_good is None or not rise
        verdict = "" if is_neutral else "good" if (rise > 0) == one.is_rise_good else "bad"
        change = [tag(f"span.change.{verdict}", plain(one.change)), " "]
    remark = together(change, words(one.remark, address))
    return tag(
        "div.card",
        tag("dt", one.name),
        tag("dd", words(one.figure, address)),
        tag("dd.note", remark) if remark else None,
    )


def _verbatim(lines: Iterable[str]) -> Markup:
    return tag("pre", Markup("\n").join(together(one.expandtabs(4)) for one in lines))


def _snippet(text: str, place: Markup) -> Markup | None:
    copy = tag("button.copy", "Copy", type="button", aria_live="polite")
    return tag("div.snippet", place, copy, _verbatim(text.splitlines())) if text else None
