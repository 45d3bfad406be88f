"""What filled a window or a block: its sessions, agents, models and cache rebuilds."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from tokenbook.analysis.conversation.rebuilds import Rebuild, extra_cost
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import added, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.reports.parts.unpriced_share import ranks_by_tokens

_KEYS = ("session", "agent", "model")


class Part(Struct, frozen=True):
    name: str
    cost_usd: float | None
    share: float | None  # of the window's list cost; the real quota's formula is not public
    project: str = ""
    tokens: int = 0
    token_share: float | None = None
    is_lower_bound: bool = False


class Filling(Struct, frozen=True):
    totals: Measures  # always the whole account's
    sessions: list[Part]
    agents: list[Part]
    models: list[Part]
    rebuilds: Part  # what they cost above cache reads
    outside: Part | None  # what the book's filters and period leave out
    names_all: bool  # whether the sessions, agents and models include `outside`

    @property
    def ranks_by_tokens(self) -> bool:
        return ranks_by_tokens(self.totals)

    def share_of(self, part: Part) -> float | None:
        return part.token_share if self.ranks_by_tokens else part.share


def filling(book: Book, span: Span, rebuilds: Sequence[Rebuild], names_all: bool) -> Filling:
    """`rebuilds` run oldest first. Unless it `names_all`, it names only what the book covers."""
    inside = every = priced_pieces(book.whole().within(span), _KEYS)
    if book.query.where or book.span:
        start, end = book.span or span
        inside = priced_pieces(book.within(Span(max(span.start, start), min(span.end, end))), _KEYS)
    totals = added(every)

    def part(
        name: str | None,
        cost: float | None,
        tokens: int,
        project: str | None = None,
        is_lower_bound: bool = False,
    ) -> Part:
        share = cost / float(totals.priced_usd) if cost is not None and totals.priced_usd else None
        token_share = tokens / totals.total_tokens if totals.total_tokens else None
        return Part(name or "", cost, share, project or "", tokens, token_share, is_lower_bound)

    def by(key: str) -> list[Part]:
        parts = [
            part(
                row.key[0],
                row.measures.cost_usd,
                row.measures.total_tokens,
                row.activity.project if row.activity else None,
                row.measures.is_lower_bound,
            )
            for row in grouped(book, [key], every if names_all else inside).rows
        ]
        if ranks_by_tokens(totals):
            return sorted(parts, key=lambda one: -one.tokens)
        return sorted(parts, key=lambda one: -(one.cost_usd or 0))

    first, after = (bisect_left(rebuilds, time, key=attrgetter("time")) for time in span)
    own = rebuilds[first:after]
    rebuilt = part("rebuilds", extra_cost(own), sum(one.tokens for one in own))
    kept = added(inside)
    rest, rest_tokens = totals.priced_usd - kept.priced_usd, totals.total_tokens - kept.total_tokens
    gaps, own_gaps = (one.unpriced_responses + one.unfinished_responses for one in (totals, kept))
    outside = None
    if rest or rest_tokens:
        outside = part("outside", float(rest) or None, rest_tokens, None, gaps > own_gaps)
    return Filling(totals, by("session"), by("agent"), by("model"), rebuilt, outside, names_all)
