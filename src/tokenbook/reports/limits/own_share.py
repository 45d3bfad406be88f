"""Limits are the whole account's. This names only what a document's filters cover."""

from msgspec.structs import replace

from tokenbook.engine.book import Book, Selection
from tokenbook.engine.grouping import grouped
from tokenbook.engine.lookup import select
from tokenbook.engine.pieces import priced_pieces
from tokenbook.engine.steps import Scope
from tokenbook.ledger.view import Span
from tokenbook.reports.cache.compute import Rebuild, extra_cost
from tokenbook.reports.limits.compute import Filling, Limits, Part, last_begun


def own_share(book: Book, scope: Scope, limits: Limits, rebuilds: list[Rebuild]) -> Limits:
    """Totals stay whole, and shares are still of them. `rebuilds` are those in the scope."""
    threads, wanted = select(book.view, None, scope.project, scope.session).threads, scope.span

    def narrowed(filling: Filling, span: Span) -> Filling:
        if wanted:
            span = Span(max(span.start, wanted.start), min(span.end, wanted.end))
        pieces = list(priced_pieces(book, Selection(span, threads), (), True, False))

        def by(key: str) -> list[Part]:
            parts = [
                _part(
                    filling,
                    row.key[0],
                    row.measures.cost_usd,
                    row.activity.project if row.activity else None,
                )
                for row in grouped(book, pieces, [key]).rows
            ]
            return sorted(parts, key=lambda one: -(one.cost_usd or 0))

        extra = extra_cost([one for one in rebuilds if span.start <= (one.time or 0) < span.end])
        rebuilt = _part(filling, filling.rebuilds.name, extra)
        return Filling(filling.totals, by("session"), by("agent"), by("model"), rebuilt)

    block = last_begun(limits.blocks)
    return replace(
        limits,
        windows=[replace(one, filling=narrowed(one.filling, one.span)) for one in limits.windows],
        last_block=narrowed(limits.last_block, block.span) if limits.last_block and block else None,
    )


def remainder(filling: Filling) -> Part | None:
    """The priced cost that none of its sessions accounts for, if there is any."""
    named = sum(one.cost_usd or 0 for one in filling.sessions)
    rest = round(float(filling.totals.priced_usd) - named, 9)
    return _part(filling, "", rest) if rest > 0 else None


def _part(
    filling: Filling, name: str | None, cost: float | None, project: str | None = None
) -> Part:
    whole = float(filling.totals.priced_usd)
    return Part(
        name or "", cost, cost / whole if cost is not None and whole else None, project or ""
    )
