"""Where a prefix that had been cached was paid for again, and why."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from tokenbook.analysis.conversation.lineage import inherited_count, inputs_of
from tokenbook.analysis.conversation.steps import Step
from tokenbook.engine.book.measures import known_sum
from tokenbook.engine.book.periods import HOUR_MS

RECORDED, INFERRED = "recorded", "inferred"
UNKNOWN_CAUSE = "unknown"
NO_HIT = "no_hit"  # the same, with a maker that caches unasked and promises nothing

# Less than this is the ordinary shifting of the last cache breakpoint.
_LEAST_TOKENS, _LEAST_SHARE = 1024, 0.05
NO_DIAGNOSIS = ("unavailable", "previous_message_not_found")  # the API could not tell why
_TOOL_SEARCH = "ToolSearch"


class Rebuild(Struct, frozen=True):
    step: Step  # the request that paid again
    cause: str
    basis: str
    tokens: int
    extra_usd: float | None  # above what reading them would have cost
    idle_seconds: float | None

    @property
    def time(self) -> int:
        """0 if the log gives none, so that it sorts first."""
        return self.step.request.time or 0


def extra_cost(rebuilds: Sequence[Rebuild]) -> float | None:
    return known_sum(one.extra_usd for one in rebuilds) if rebuilds else 0.0


def rebuilds_in(steps: Sequence[Step]) -> Iterator[Rebuild]:
    """Among the selected steps of one of a session's `conversations`."""
    own = inherited_count(steps)
    writer = next((steps[n] for n in reversed(range(own)) if steps[n].request.cache_write), None)
    for earlier, step in pairwise(steps[max(own - 1, 0) :]):
        before, now = earlier.request, step.request
        if before.cache_write:
            writer = earlier
        cached = cached_tokens(earlier)
        # If the request wrote to the cache, its plain input follows the last breakpoint and is new.
        tokens = min(cached - now.cache_read, now.cache_write or now.input)
        if tokens <= 0 or not step.is_selected:
            continue
        idle = now.time - before.time if now.time and before.time else None
        lifetime = lifetime_ms(writer or earlier)
        cause, basis = _cause(earlier, step, bool(idle and lifetime and idle > lifetime))
        if tokens < _LEAST_TOKENS and (basis == INFERRED or cause in NO_DIAGNOSIS):
            continue
        # With nothing to explain it, a small loss is noise, and a shorter prompt that is still
        # mostly read is a rewind, whose writes are new text.
        is_rewind = now.context < before.context and 2 * now.cache_read > now.context
        if cause in (UNKNOWN_CAUSE, "resumed") and (tokens < _LEAST_SHARE * cached or is_rewind):
            continue
        if cause == UNKNOWN_CAUSE and _caches_unasked(step):
            if now.context < before.context:
                continue  # no count of writes tells new text, such as a summary, from old
            cause = NO_HIT
        seconds = None if idle is None else idle / 1000
        yield Rebuild(step, cause, basis, tokens, _extra_cost(step, tokens), seconds)


def cached_tokens(step: Step) -> int:
    """How much of this request the next one could read from the cache."""
    request, rule = step.request, step.cache_rule
    if rule and _caches_unasked(step) and request.context >= (rule.least_prefix or 0):
        return request.context
    return min(request.cache_read + request.cache_write, request.context)


def _caches_unasked(step: Step) -> bool:
    return bool(step.cache_rule and not step.cache_rule.charges_writes)


def lifetime_ms(step: Step) -> int | None:
    """How long what this request put in the cache lasts unused; None if that is not known."""
    if step.request.cache_write_1h:
        return HOUR_MS
    rule = step.cache_rule
    return 1000 * rule.lifetimes[0] if rule and rule.lifetimes else None


def _cause(earlier: Step, step: Step, has_expired: bool) -> tuple[str, str]:
    def changed(before: str, now: str) -> bool:
        return bool(before and now and before != now)

    recorded = step.labels.miss_reason
    if recorded == "tools_changed" and _follows_tool_search(step):
        return "tool_search", RECORDED
    if recorded and recorded not in NO_DIAGNOSIS:
        return recorded, RECORDED
    signs = {
        "expired": has_expired,
        "model_changed": earlier.tariff.model != step.tariff.model,
        "compaction": step.follows_compaction,
        "tool_search": _follows_tool_search(step),
        "effort_changed": changed(earlier.labels.effort, step.labels.effort),
        "speed_changed": (earlier.tariff.speed == "fast") != (step.tariff.speed == "fast"),
        "version_changed": changed(earlier.labels.client_version, step.labels.client_version),
        "resumed": step.follows_resume,
    }
    if cause := next((cause for cause, holds in signs.items() if holds), None):
        return cause, INFERRED
    return (recorded, RECORDED) if recorded else (UNKNOWN_CAUSE, INFERRED)


def _follows_tool_search(step: Step) -> bool:
    return _TOOL_SEARCH in step.request.inputs and any(
        one.name == _TOOL_SEARCH for one in inputs_of(step)
    )


def _extra_cost(step: Step, tokens: int) -> float | None:
    if step.price is None:
        return None
    return round(tokens * (step.uncached_rate - step.price.read), 9)
