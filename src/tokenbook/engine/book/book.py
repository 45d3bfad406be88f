"""One snapshot of the ledger with a query on it: what every report is computed from."""

from collections.abc import Callable, Collection, Hashable, Sequence
from datetime import datetime, tzinfo
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.core.settings import Settings
from tokenbook.engine.book.periods import moment
from tokenbook.engine.book.pricer import Pricer
from tokenbook.engine.book.problems import Problems
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.threads import ThreadNames
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.config.records import Config
from tokenbook.ledger.db.database import Root
from tokenbook.ledger.read.view import Span, View
from tokenbook.model.records import Labels, Tag, Tariff
from tokenbook.pricing.table import PriceTable
from tokenbook.sources.registry import sources_with

_Made = TypeVar("_Made")


class Redaction(Struct, frozen=True):
    """For what can only be worked out from real names, such as a path's group."""

    real: "Book"
    hide: Callable[[str, str], str]  # from a grouping key and a value, to that value's stand-in
    hide_field: Callable[[str, str], str]  # the same, from the name of a record's field


class Book(Struct, frozen=True):
    """It is good only while it is open, and in the thread that opened it."""

    workspace: Workspace
    view: View
    query: Query  # with its projects and sessions looked up
    prices: PriceTable
    settings: Settings
    now: int
    roots: Sequence[Root] = ()  # where the logs were looked for
    problems: Problems = Problems()
    remarks: Sequence[str] = ()  # on how its session was chosen
    memo: dict[Hashable, Any] = {}  # shared by the books that are derived from this one
    redaction: Redaction | None = None
    may_bill: bool = True

    @property
    def span(self) -> Span | None:
        return self.query.span

    @property
    def zone(self) -> tzinfo | None:
        return self.query.zone

    @property
    def config(self) -> Config:
        if Config not in self.memo:
            self.memo[Config] = self.workspace.config()
        config: Config = self.memo[Config]
        return config

    @property
    def first_weekday(self) -> int:
        asked = self.query.first_weekday
        return self.config.first_weekday if asked is None else asked

    @property
    def unredacted(self) -> "Book":
        """Its threads and roots have the same numbers. Nothing from it may be shown as it is."""
        return self.redaction.real if self.redaction else self

    @property
    def pricer(self) -> Pricer:
        return self.once(Pricer, lambda: Pricer(self.prices, self.now, self.tariffs.values))

    @property
    def threads(self) -> ThreadNames:
        return self.once(ThreadNames, lambda: ThreadNames(self.view))

    @property
    def tariffs(self) -> dict[int, Tariff]:
        return self.once("tariffs", self.view.tariffs)

    @property
    def labels(self) -> dict[int, Labels]:
        return self.once("labels", self.view.labels)

    @property
    def price_terms(self) -> object:
        """What a stored cost depends on. A response without a time has today's prices."""
        has_undated = self.once("has undated", self.view.has_undated)
        return self.prices.fingerprint, self.pricer.era(None) if has_undated else None

    def tags(self, key: str) -> list[Tag]:
        """Those that set a grouping key, oldest first, with their real names."""
        real = self.unredacted
        return real.once((Tag, key), lambda: real.view.facts.tags(key))

    def moment(self, time: int) -> datetime:
        return moment(time, self.zone)

    def once(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """What `make` gives, worked out once for this view."""
        if (self.view, key) not in self.memo:
            self.memo[self.view, key] = make()
        made: _Made = self.memo[self.view, key]
        return made

    def once_for_query(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """The same, for what also depends on which responses the query selects."""
        query = self.query
        selection = query.span, query.zone, query.first_weekday, *query.where.items()
        return self.once((key, selection), make)

    def within(self, span: Span | None) -> "Book":
        """The same filters, over another period."""
        return replace(self, query=replace(self.query, span=span, ends_now=False))

    def only(self, key: str, *values: str) -> "Book":
        """With these values of a grouping key, in place of any that the query had."""
        return replace(self, query=replace(self.query, where={**self.query.where, key: values}))

    def unfiltered(self) -> "Book":
        """The same period, with no filters."""
        return replace(self, query=replace(self.query, where={}))

    def at_list_price(self) -> "Book":
        """Without billed amounts, which take longer and may lack an exchange rate."""
        return replace(self, may_bill=False)

    def whole(self) -> "Book":
        return self.unfiltered().within(None)

    def of_sources(self, *sources: str) -> "Book":
        if all(root.source in sources for root in self.view.roots.values()):
            return self
        return replace(self, view=self.once(sources, lambda: self.view.of_sources(sources)))

    def of_roots(self, numbers: Collection[int]) -> "Book":
        if (roots := frozenset(numbers)).issuperset(self.view.roots):
            return self
        return replace(self, view=self.once(roots, lambda: self.view.of_roots(roots)))

    def able_to(self, ability: str) -> "Book":
        """Without the sources whose logs lack this ability."""
        return self.of_sources(*sources_with(ability))
