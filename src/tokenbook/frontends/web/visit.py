"""One request for a screen: its address, and the means to ask reports and draw their blocks."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple, TypeVar

from markupsafe import Markup

from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.bill import NoRate
from tokenbook.engine.book.periods import moment
from tokenbook.frontends.web.address import ALL_TIME, SCOPE, Address
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.messages import explained, notice
from tokenbook.frontends.web.parts import Expiring, Parts
from tokenbook.present.blocks import Block
from tokenbook.present.cells import Cell
from tokenbook.present.page.elements import Address as Leads
from tokenbook.present.page.elements import tag
from tokenbook.present.page.fragment import html_fragment
from tokenbook.reports.answer import Answer
from tokenbook.reports.definition import Report
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.shown_ids import with_longer_ids

_Part = TypeVar("_Part")


class Screen(NamedTuple):
    title: str
    content: Markup
    address: Address | None = None  # with its period spelled out, for the menu and the controls
    session: str = ""  # that it belongs to


class Visit(NamedTuple):
    asker: Asker
    parts: Parts
    address: Address
    may_bill: bool = True
    missing_rate: str = ""  # why it may not, if the user must be told

    @property
    def bills(self) -> bool:
        return self.asker.workspace.config().bills

    def today(self) -> date:
        return moment(self.asker.workspace.clock(), self.address.zone()).date()

    def at_list_price(self) -> "Visit":
        return self._replace(may_bill=False)

    def at(self, address: Address) -> "Visit":
        return self._replace(address=address)

    def scoped(self) -> "Visit":
        """With only the period and the filters, so that what it draws serves more views."""
        return self.at(self.address.only(SCOPE))

    def ask(self, name: str | Report[Any], **given: Any) -> Answer:
        """Within the address's period and filters."""
        return self.asker.ask(name, self.address.scope() | given, True, self.may_bill)

    def ask_whole(self, name: str, **given: Any) -> Answer:
        """Whatever the address's period and filters are."""
        return self.at(self.address.only(["timezone"])).ask(name, **given)

    def ask_in_period(self, name: str, **given: Any) -> Answer:
        """For a report that takes only the latest days when it is given no period."""
        if self.address.get("since", ALL_TIME) == ALL_TIME:
            months = self.at_list_price().ask("monthly").result.usage.rows
            given["since"] = months[0].key[0] if months else None
        return self.ask(name, **given)

    def ask_to_page(self, name: str, is_whole: bool = False, **given: Any) -> Answer:
        """For an answer that the next page or search of this view will want again."""
        address = self.address.only(["timezone"]) if is_whole else self.address
        return self.asker.ask_or_reuse(name, address.scope() | given, self.may_bill)

    def drawn(
        self, blocks: Sequence[Block], level: int = 2, leads_to: Leads | None = None
    ) -> Markup:
        blocks = with_longer_ids(blocks, self.asker.longer_ids)
        return html_fragment(blocks, leads_to or self.address.leads_to, level)

    def session_cell(self, session: str) -> Cell:
        return with_longer_ids(key_cell("session", session), self.asker.longer_ids)

    def billed_if_possible(self, draw: Callable[["Visit"], _Part]) -> _Part:
        """A month's exchange rate is known only once it is over, and must not hide its usage."""
        try:
            return draw(self)
        except NoRate as error:
            return draw(self._replace(may_bill=False, missing_rate=str(error)))

    def now(self, draw: Callable[["Visit"], _Part]) -> _Part:
        """What `draw` gives. It must depend only on the address, the ledger and the clock."""
        return self.parts.now((draw, self.address), lambda: self.billed_if_possible(draw))

    def soon(self, draw: Callable[["Visit"], Markup | Expiring], waiting: str) -> Markup:
        """For a part that may take seconds. The page asks again while one is marked as behind."""
        key = draw, self.address, self.today()  # yesterday's Today is another view
        try:
            drawn, is_fresh = self.parts.soon(key, lambda: self.billed_if_possible(draw))
        except (TokenbookError, OSError) as error:
            drawn, is_fresh = notice(explained(error)), True
        shown = tag("p.card.waiting", waiting) if drawn is None else drawn
        return tag("div.part", shown, data_behind=None if is_fresh else "")
