"""Figures and gauges."""

from markupsafe import Markup

from tokenbook.present import blocks
from tokenbook.present.page.elements import Address, tag, words
from tokenbook.present.page.tables import table
from tokenbook.present.simpler import composition_table, stacked_table


def figure(block: blocks.Figure, address: Address) -> Markup:
    shown = None
    if isinstance(block, blocks.Stacked):
        shown = table(stacked_table(block), address)
    elif isinstance(block, blocks.Composition):
        shown = table(composition_table(block), address)
    return tag("figure.card", tag("figcaption", block.title), shown)


def gauge(block: blocks.Gauge, address: Address) -> Markup:
    shown = (tag("p", words(one, address)) for one in (block.title, block.used, block.remark))
    return tag("div.card.gauge", shown)
