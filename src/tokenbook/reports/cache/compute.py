"""The cache's rebuilds, added up by cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from operator import attrgetter

from msgspec import Struct

from tokenbook.analysis.conversation.cache_use import cache_use
from tokenbook.analysis.conversation.rebuilds import Rebuild, extra_cost
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import moment
from tokenbook.engine.totals.pieces import missing_work
from tokenbook.model.records import MAIN_THREAD
from tokenbook.present.blocks import Finding
from tokenbook.reports.cache.findings import findings
from tokenbook.reports.listing import Listed, Sorts, listed
from tokenbook.reports.parts.no_history import no_requests_warning
from tokenbook.reports.parts.unpriced_share import is_mostly_unpriced

SORTS: Sorts[Rebuild] = {
    "cost": attrgetter("extra_usd"),
    "tokens": attrgetter("tokens"),
    "idle": attrgetter("idle_seconds"),
    "time": lambda one: moment(one.time, None) if one.time else None,
    "cause": attrgetter("cause"),
    "session": attrgetter("step.thread.session"),
}


class Cause(Struct, frozen=True):
    cause: str
    basis: str
    rebuilds: int
    tokens: int
    extra_usd: float | None
    after_resume: int  # how many were the first request of a resumed or forked session
    in_subagents: int
    is_lower_bound: bool
    changes: list[str]  # what changed, in words, the most tokens first


class Cache(Struct):
    rebuilds: Listed[Rebuild]  # oldest first
    most_expensive: list[Rebuild]  # all of them again, in that order
    causes: list[Cause]  # the most expensive first
    top: Cause | None  # the first when recorded and inferred ones are taken together
    requests: int
    unpriced_requests: int
    later_requests: int  # that follow another in their conversation
    served_requests: int  # that read anything from the cache
    unseen: Measures  # requests that the logs lack
    tokens: int
    extra_usd: float | None
    zone: tzinfo | None
    warnings: list[str]
    findings: list[Finding] = []

    @property
    def is_lower_bound(self) -> bool:
        unpriced = any(one.extra_usd is None for one in self.rebuilds.every)
        return unpriced or self.unseen.is_lower_bound

    @property
    def ranks_by_tokens(self) -> bool:
        return is_mostly_unpriced(self.unpriced_requests, self.requests)

    def time_of(self, rebuild: Rebuild) -> datetime | None:
        return moment(rebuild.time, self.zone) if rebuild.time else None


def compute(book: Book, sort: str | None = None, top: int | None = None) -> Cache:
    use = cache_use(book)
    found, by_tokens = use.rebuilds, is_mostly_unpriced(use.unpriced_requests, use.requests)

    def rank(one: Rebuild | Cause) -> tuple[float, int]:
        return 0 if by_tokens else -(one.extra_usd or 0), -one.tokens

    cache = Cache(
        listed(found, SORTS, sort or ("tokens" if top and by_tokens else None), top),
        sorted(found, key=rank),
        sorted(_causes(found, "cause", "basis"), key=rank),
        min(_causes(found, "cause"), key=rank, default=None),
        use.requests,
        use.unpriced_requests,
        use.later_requests,
        use.served_requests,
        missing_work(book).of_conversations(),
        sum(one.tokens for one in found),
        extra_cost(found),
        book.zone,
        [] if use.requests else [no_requests_warning(book)],
    )
    cache.findings = findings(cache)
    return cache


def _causes(rebuilds: list[Rebuild], *fields: str) -> Iterator[Cause]:
    groups, key = defaultdict(list), attrgetter(*fields)
    for one in rebuilds:
        groups[key(one)].append(one)
    for some in groups.values():
        yield Cause(
            some[0].cause,
            " and ".join(sorted({one.basis for one in some}, reverse=True)),
            len(some),
            sum(one.tokens for one in some),
            extra_cost(some),
            sum(one.step.follows_resume for one in some),
            sum(one.step.thread.agent_id != MAIN_THREAD for one in some),
            any(one.extra_usd is None for one in some),
            _changes(some),
        )


def _changes(rebuilds: list[Rebuild]) -> list[str]:
    tokens = Counter[str]()
    for one in rebuilds:
        tokens[one.change] += one.tokens
    return [change for change, _ in tokens.most_common() if change]
