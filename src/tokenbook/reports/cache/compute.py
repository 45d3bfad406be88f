"""The cache's rebuilds, added up by cause."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, tzinfo
from operator import attrgetter

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.periods import moment
from tokenbook.engine.rebuilds import Rebuild, extra_cost, rebuilds_in
from tokenbook.engine.steps import SessionLog, session_logs
from tokenbook.present.blocks import Finding
from tokenbook.reports.cache.findings import findings
from tokenbook.reports.listing import Sorts
from tokenbook.reports.parts.listed import Listed, listed
from tokenbook.reports.parts.no_history import no_history_warnings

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


class Cache(Struct):
    rebuilds: Listed[Rebuild]  # oldest first
    most_expensive: list[Rebuild]  # all of them again, in that order
    causes: list[Cause]  # the most expensive first
    requests: int
    tokens: int
    extra_usd: float | None
    zone: tzinfo | None
    warnings: list[str]
    findings: list[Finding] = []

    @property
    def is_lower_bound(self) -> bool:
        return any(one.extra_usd is None for one in self.rebuilds.every)

    def time_of(self, rebuild: Rebuild) -> datetime | None:
        return moment(rebuild.time, self.zone) if rebuild.time else None


def compute(
    book: Book,
    sort: str | None = None,
    top: int | None = None,
    logs: Iterable[SessionLog] | None = None,
) -> Cache:
    found, requests = list[Rebuild](), 0
    for log in session_logs(book) if logs is None else logs:
        for steps in log.conversations():
            requests += sum(step.is_selected for step in steps)
            found += rebuilds_in(steps)
    by_cause = defaultdict(list)
    for one in found:
        by_cause[one.cause, one.basis].append(one)
    causes = [
        Cause(*key, len(some), sum(one.tokens for one in some), extra_cost(some))
        for key, some in by_cause.items()
    ]
    found.sort(key=attrgetter("time"))
    cache = Cache(
        listed(found, SORTS, sort, top),
        sorted(found, key=_expense),
        sorted(causes, key=_expense),
        requests,
        sum(one.tokens for one in found),
        extra_cost(found),
        book.zone,
        no_history_warnings(book),
    )
    cache.findings = findings(cache)
    return cache


def _expense(one: Rebuild | Cause) -> tuple[float, int]:
    return -(one.extra_usd or 0), -one.tokens
