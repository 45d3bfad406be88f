"""What an analysis works from."""

from datetime import tzinfo

from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.settings import Settings
from tokenbook.engine.names import Names
from tokenbook.ledger.view import Span, View
from tokenbook.pricing.table import PriceTable
from tokenbook.sources.claude.parser import CLAUDE


class Book(Struct, frozen=True):
    view: View
    prices: PriceTable
    zone: tzinfo | None  # None is the machine's own
    now: int
    settings: Settings = field(default_factory=Settings)
    names: Names = field(default_factory=Names)
    audit_file: str | None = None  # where audited amounts may be kept between reports

    def of_claude(self) -> "Book":
        """Counters, modes, cache lifetimes and quotas are Claude Code's alone."""
        return replace(self, view=self.view.of_source(CLAUDE.name))


class Selection(Struct, frozen=True):
    """The responses that a report covers."""

    span: Span | None = None  # None takes responses without a time too
    threads: frozenset[int] | None = None
