"""Where a prefix that had been cached was paid for again, and why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

from tokenbook.engine.measures import known_sum
from tokenbook.engine.periods import CACHE_LIFETIME_MS
from tokenbook.engine.steps import SessionLog, Step

RECORDED, INFERRED = "recorded", "inferred"
UNKNOWN_CAUSE = "unknown"

# Less than this is the ordinary shifting of the last cache breakpoint.
_LEAST_TOKENS, _LEAST_SHARE = 1024, 0.05
_NO_DIAGNOSIS = "unavailable"


class Rebuild(Struct, frozen=True):
    time: int | None
    session: str
    project: str
    agent: str
    model: str
    cause: str
    basis: str
    tokens: int
    extra_usd: float | None  # above what reading them would have cost
    idle_seconds: float | None


class Cause(Struct, frozen=True):
    cause: str
    basis: str
    rebuilds: int
    tokens: int
    extra_usd: float | None


class CacheReport(Struct, frozen=True):
    rebuilds: list[Rebuild]  # oldest first
    causes: list[Cause]  # dearest first
    requests: int
    tokens: int
    extra_usd: float | None

    @property
    def is_lower_bound(self) -> bool:
        return any(one.extra_usd is None for one in self.rebuilds)


def cache_report(logs: Iterable[SessionLog]) -> CacheReport:
    found, requests = list[Rebuild](), 0
    for log in logs:
        for steps in log.conversations():
            requests += sum(step.is_selected for step in steps)
            found += _rebuilds(log, steps)
    by_cause = defaultdict(list)
    for one in found:
        by_cause[one.cause, one.basis].append(one)
    causes = [
        Cause(*key, len(some), sum(one.tokens for one in some), extra_cost(some))
        for key, some in by_cause.items()
    ]
    return CacheReport(
        sorted(found, key=lambda one: one.time or 0),
        sorted(causes, key=lambda one: (-(one.extra_usd or 0), -one.tokens)),
        requests,
        sum(one.tokens for one in found),
        extra_cost(found),
    )


def extra_cost(rebuilds: list[Rebuild]) -> float | None:
    return known_sum(one.extra_usd for one in rebuilds) if rebuilds else 0.0


def _rebuilds(log: SessionLog, steps: list[Step]) -> Iterator[Rebuild]:
    lives_an_hour = False
    for earlier, step in pairwise(steps):
        before, now = earlier.request, step.request
        if before.cache_write:
            lives_an_hour = bool(before.cache_write_1h)
        cached = min(before.cache_read + before.cache_write, before.context)
        # Beside a write, plain input is what follows the last breakpoint, so is new.
        tokens = min(cached - now.cache_read, now.cache_write or now.input)
        if tokens <= 0 or not step.is_selected:
            continue
        idle = now.time - before.time if now.time and before.time else None
        cause, basis = _cause(earlier, step, (idle or 0) > CACHE_LIFETIME_MS[lives_an_hour])
        if basis == INFERRED and tokens < _LEAST_TOKENS:
            continue
        # With nothing to explain it, a small loss is noise, and a shorter prompt that is still
        # mostly read is a rewind, whose writes are new text.
        is_rewind = now.context < before.context and 2 * now.cache_read > now.context
        if cause == UNKNOWN_CAUSE and (tokens < _LEAST_SHARE * cached or is_rewind):
            continue
        yield Rebuild(
            now.time,
            log.session,
            step.thread.project,
            step.thread.agent,
            step.tariff.model,
            cause,
            basis,
            tokens,
            _extra_cost(step, tokens),
            None if idle is None else idle / 1000,
        )


def _cause(earlier: Step, step: Step, has_expired: bool) -> tuple[str, str]:
    def changed(before: str, now: str) -> bool:
        return bool(before and now and before != now)

    recorded = step.labels.miss_reason
    if recorded and recorded != _NO_DIAGNOSIS:
        return recorded, RECORDED
    signs = {
        "expired": has_expired,
        "model_changed": earlier.tariff.model != step.tariff.model,
        "compaction": step.follows_compaction,
        "effort_changed": changed(earlier.labels.effort, step.labels.effort),
        "speed_changed": (earlier.tariff.speed == "fast") != (step.tariff.speed == "fast"),
        "version_changed": changed(earlier.labels.client_version, step.labels.client_version),
    }
    if cause := next((cause for cause, holds in signs.items() if holds), None):
        return cause, INFERRED
    return (recorded, RECORDED) if recorded else (UNKNOWN_CAUSE, INFERRED)


def _extra_cost(step: Step, tokens: int) -> float | None:
    if step.price is None:
        return None
    paid = step.write_rate if step.request.cache_write else step.price.input
    return round(tokens * (paid - step.price.read), 9)
