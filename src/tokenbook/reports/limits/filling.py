"""What filled a window or a block: its sessions, agents, models and cache rebuilds."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from tokenbook.analysis.conversation.rebuilds import Rebuild, extra_cost
from tokenbook.analysis.readings.limit_windows import Accounts
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import Piece, added, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.present.cells import Basis, estimated
from tokenbook.reports.parts.unpriced_share import ranks_by_tokens

_KEYS = ("session", "agent", "model")


class Contributor(Struct, frozen=True):
    name: str
    cost_usd: float | None
    share: float | None  # of the window's list cost; the real quota's formula is not public
    project: str = ""
    tokens: int = 0
    token_share: float | None = None
    is_lower_bound: bool = False
    lacks_tokens: bool = False


class Filling(Struct, frozen=True):
    totals: Measures  # the whole account's, unless it is narrow
    sessions: list[Contributor]
    agents: list[Contributor]
    models: list[Contributor]
    rebuilds: Contributor  # what they cost above cache reads
    outside: Contributor | None  # what the book's filters and period leave out
    names_all: bool  # whether the sessions, agents and models include `outside`

    @property
    def ranks_by_tokens(self) -> bool:
        return ranks_by_tokens(self.totals)

    @property
    def share_basis(self) -> Basis:
        """A share of a lower bound may be too high or too low."""
        return estimated(
            self.totals.lacks_output if self.ranks_by_tokens else self.totals.is_lower_bound
        )

    def share_of(self, part: Contributor) -> float | None:
        return part.token_share if self.ranks_by_tokens else part.share


class Owner(NamedTuple):
    """The account of a window, where there are several."""

    accounts: Accounts
    name: str

    def has(self, session: str, time: int) -> bool:
        return self.accounts.at(session, time) == self.name


def _pieces(book: Book, span: Span, owner: Owner | None) -> list[Piece]:
    if owner is None:
        return priced_pieces(book.within(span), _KEYS)
    return [
        piece
        for steady in owner.accounts.steady_spans(span)
        for piece in priced_pieces(book.within(steady), _KEYS)
        if owner.has(book.threads[piece.sums.thread].session, steady.start)
    ]


def filling(
    book: Book,
    span: Span,
    rebuilds: Sequence[Rebuild],
    names_all: bool,
    owner: Owner | None = None,
    is_narrow: bool = False,
) -> Filling:
    """`rebuilds` run oldest first.

    Unless it `names_all`, it names only what the book covers. If it `is_narrow`, it counts
    only that.
    """
    start, end = book.span or span
    start, end = max(span.start, start), min(span.end, end)
    inside = every = _pieces(book, Span(start, end), owner) if start < end else []
    if (book.query.where or book.span) and not is_narrow:
        every = _pieces(book.whole(), span, owner)
    totals = added(every)

    def part(
        name: str | None,
        cost: float | None,
        tokens: int,
        project: str | None = None,
        is_lower_bound: bool = False,
        lacks_tokens: bool = False,
    ) -> Contributor:
        share = cost / float(totals.priced_usd) if cost is not None and totals.priced_usd else None
        token_share = tokens / totals.total_tokens if totals.total_tokens else None
        return Contributor(
            name or "",
            cost,
            share,
            project or "",
            tokens,
            token_share,
            is_lower_bound,
            lacks_tokens,
        )

    def by(key: str) -> list[Contributor]:
        parts = [
            part(
                row.key[0],
                row.measures.cost_usd,
                row.measures.total_tokens,
                row.activity.project if row.activity else None,
                row.measures.is_lower_bound,
                row.measures.lacks_output,
            )
            for row in grouped(book, [key], every if names_all else inside).rows
        ]
        if ranks_by_tokens(totals):
            return sorted(parts, key=lambda one: -one.tokens)
        return sorted(parts, key=lambda one: -(one.cost_usd or 0))

    first, after = (bisect_left(rebuilds, time, key=attrgetter("time")) for time in span)
    own = rebuilds[first:after]
    if owner:
        sessions = (book.threads[one.step.request.thread].session for one in own)
        own = [one for one, name in zip(own, sessions, strict=True) if owner.has(name, one.time)]
    rebuilt = part("rebuilds", extra_cost(own), sum(one.tokens for one in own))
    chosen = added(inside)
    rest, rest_tokens = (
        totals.priced_usd - chosen.priced_usd,
        totals.total_tokens - chosen.total_tokens,
    )
    gaps, own_gaps = (sum(one.missing.values()) for one in (totals, chosen))
    outside = None
    if rest or rest_tokens:
        outside = part("outside", float(rest) or None, rest_tokens, None, gaps > own_gaps)
    return Filling(totals, by("session"), by("agent"), by("model"), rebuilt, outside, names_all)
