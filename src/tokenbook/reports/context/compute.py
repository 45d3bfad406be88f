"""What fills the context, in the order that was asked for."""

from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.conversation.context_items import ContextItems, Item, context_items
from tokenbook.engine.book.book import Book
from tokenbook.present.blocks import Finding
from tokenbook.reports.context.findings import findings, name_of
from tokenbook.reports.context.start_up import StartUpParts, start_up_parts
from tokenbook.reports.listing import COST, Listed, Sorts, listed
from tokenbook.reports.parts.no_history import no_requests_warning
from tokenbook.reports.parts.unpriced_share import is_mostly_unpriced

SORTS: Sorts[Item] = {
    "cost": attrgetter("cost_usd"),
    "tokens": attrgetter("tokens"),
    "carried": attrgetter("carried_tokens"),
    "times": attrgetter("count"),
    "name": name_of,
}
_ROWS = 10


class Context(Struct, frozen=True):
    whole: ContextItems
    items: Listed[Item]
    mcp_servers: Listed[Item]
    files: Listed[Item]
    summary: list[Item]  # the first items, then the others as one, then what is unexplained
    findings: list[Finding]
    warnings: list[str]
    start_up: StartUpParts


def compute(book: Book, sort: str | None = None, top: int | None = None) -> Context:
    whole = context_items(book)
    sorts = SORTS
    if is_mostly_unpriced(whole.unpriced_requests, whole.requests):
        whole = _by_tokens(whole)
        sorts = SORTS if sort else {COST: attrgetter("all_tokens")}  # for --top alone
    items, servers, files = (
        listed(some, sorts, sort, top) for some in (whole.items, whole.mcp_servers, whole.files)
    )
    first, others = items.first(_ROWS), Item(name="(others)")
    named = set(map(id, first))
    for item in whole.items:
        if id(item) not in named:
            others.add(item)
    rest = [one for one in (others, whole.unexplained) if one.tokens or one.carried_tokens]
    found = list(findings(whole))
    warnings = [] if whole.requests else [no_requests_warning(book)]
    summary = [*first, *rest]
    return Context(
        whole, items, servers, files, summary, found, warnings, start_up_parts(book, top)
    )


def _by_tokens(whole: ContextItems) -> ContextItems:
    def ranked(items: list[Item]) -> list[Item]:
        return sorted(items, key=lambda one: -one.all_tokens)

    items, servers, files = map(ranked, (whole.items, whole.mcp_servers, whole.files))
    return replace(whole, items=items, mcp_servers=servers, files=files)
