"""One request for a screen: its address, and the means to ask reports and draw their blocks."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from markupsafe import Markup

from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.web.address import SCOPE, Address
from tokenbook.frontends.web.api import message_of
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.parts import Parts
from tokenbook.present.blocks import Block
from tokenbook.present.cells import Cell
from tokenbook.present.page.elements import Address as Leads
from tokenbook.present.page.elements import tag
from tokenbook.present.page.fragment import html_fragment
from tokenbook.reports.answer import Answer
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.shown_ids import with_longer_ids

_Part = TypeVar("_Part")


class Screen(NamedTuple):
    title: str
    content: Markup
    scope: Address | None = None  # what the other screens take over, if not the address's own


class Visit(NamedTuple):
    asker: Asker
    parts: Parts
    address: Address

    def at(self, address: Address) -> "Visit":
        return self._replace(address=address)

    def scoped(self) -> "Visit":
        """With only the period and the filters, so that what it draws serves more views."""
        return self.at(self.address.only(SCOPE))

    def ask(self, name: str, **given: Any) -> Answer:
        """Within the address's period and filters."""
        return self.asker.ask(name, self.address.scope() | given, on_own_screen=True)

    def ask_to_page(self, name: str, **given: Any) -> Answer:
        """For an answer that the next page or search of this view will want again."""
        return self.asker.ask_or_reuse(name, self.address.scope() | given)

    def drawn(
        self, blocks: Sequence[Block], level: int = 2, leads_to: Leads | None = None
    ) -> Markup:
        blocks = with_longer_ids(blocks, self.asker.longer_ids)
        return html_fragment(blocks, leads_to or self.address.leads_to, level)

    def session_cell(self, session: str) -> Cell:
        return with_longer_ids(key_cell("session", session), self.asker.longer_ids)

    def now(self, draw: Callable[["Visit"], _Part], *also: Hashable) -> _Part:
        """What `draw` gives. It must depend only on the address, the ledger and `also`."""
        return self.parts.now((draw, self.address, also), lambda: draw(self))

    def soon(self, draw: Callable[["Visit"], Markup], waiting: str) -> Markup:
        """For a part that may take seconds. The page asks again while one is marked as behind."""
        try:
            drawn, is_fresh = self.parts.soon((draw, self.address), lambda: draw(self))
        except (TokenbookError, OSError) as error:
            drawn, is_fresh = tag("p.card.notice", message_of(error), role="alert"), True
        shown = tag("p.card.waiting", waiting) if drawn is None else drawn
        return tag("div.part", shown, data_behind=None if is_fresh else "")
