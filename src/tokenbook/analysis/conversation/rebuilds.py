"""Where a prefix that had been cached was paid for again, and why."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from tokenbook.analysis.conversation.lineage import inherited_count, inputs_of, is_pruned
from tokenbook.analysis.conversation.steps import Step
from tokenbook.engine.book.measures import known_sum
from tokenbook.engine.book.periods import HOUR_MS
from tokenbook.model.records import SYSTEM_PROMPT, TOOL, server_of

RECORDED, INFERRED = "recorded", "inferred"
UNKNOWN_CAUSE = "unknown"
NO_HIT = "no_hit"  # the same, with a maker that caches unasked and promises nothing
EXPIRED, PAUSE = "expired", "pause"  # the second is for a cache whose lifetime is not published
AFTER_A_PAUSE = (EXPIRED, PAUSE)
# In real Codex logs, 4 in 5 requests after this long a pause missed, and 1 in 40 within a minute.
LONG_PAUSE_MS = 600_000

# Less than this is the ordinary shifting of the last cache breakpoint.
_LEAST_TOKENS, _LEAST_SHARE = 1024, 0.05
NO_DIAGNOSIS = ("unavailable", "previous_message_not_found")  # the API could not tell why
_TOOL_SEARCH = "ToolSearch"
_CHANGED_KIND = {"tools_changed": TOOL, "tool_search": TOOL, "system_changed": SYSTEM_PROMPT}


class Rebuild(Struct, frozen=True):
    step: Step  # the request that paid again
    cause: str
    basis: str
    tokens: int
    extra_usd: float | None  # above what reading them would have cost
    idle_seconds: float | None
    changed: tuple[str, ...] = ()  # the tools or parts of the system prompt, or the new value
    change: str = ""  # the same in words, such as "Workflow removed" or "high to low"

    @property
    def time(self) -> int:
        """0 if the log gives none, so that it sorts first."""
        return self.step.request.time or 0


def extra_cost(rebuilds: Sequence[Rebuild]) -> float | None:
    return known_sum(one.extra_usd for one in rebuilds) if rebuilds else 0.0


def rebuilds_in(steps: Sequence[Step]) -> Iterator[Rebuild]:
    """Among the selected steps of one of a session's `conversations`."""
    found = list(_misses(steps))
    # If requests miss for no reason and none ever hits, there was no cache to lose.
    if all(one.cause != NO_HIT for one in found) or any(s.request.cache_read for s in steps):
        yield from (one for one in found if one.step.is_selected)


def _misses(steps: Sequence[Step]) -> Iterator[Rebuild]:
    own = inherited_count(steps)
    writer = next((steps[n] for n in reversed(range(own)) if steps[n].request.cache_write), None)
    for earlier, step in pairwise(steps[max(own - 1, 0) :]):
        before, now = earlier.request, step.request
        if before.cache_write:
            writer = earlier
        cached = cached_tokens(earlier)
        # If the request wrote to the cache, its plain input follows the last breakpoint and is new.
        tokens = min(cached - now.cache_read, now.cache_write or now.input)
        if tokens <= 0:
            continue
        idle = now.time - before.time if now.time and before.time else None
        cause, basis = _cause(earlier, writer, step, idle or 0)
        if tokens < _LEAST_TOKENS and (basis == INFERRED or cause in NO_DIAGNOSIS):
            continue
        # With no sure cause, a small loss is noise. A shorter prompt that is still mostly read is
        # a rewind, or has lost old reasoning, and what it pays for may be new text.
        is_shorter = now.context < before.context
        is_rewind = is_shorter and 2 * now.cache_read > now.context
        if cause in (UNKNOWN_CAUSE, "resumed", PAUSE):
            if tokens < _LEAST_SHARE * cached or is_rewind:
                continue
            if _caches_unasked(step) and 2 * now.context < before.context:
                continue  # it may be a summary, and no count of writes tells new text from old
        if cause == UNKNOWN_CAUSE and _caches_unasked(step):
            # If the start was read, the cache was there, and the text after it had changed.
            is_start_read = now.cache_read >= (1 - _LEAST_SHARE) * steps[0].request.context
            cause = "messages_changed" if is_shorter and is_start_read else NO_HIT
        seconds = None if idle is None else idle / 1000
        changed = _what_changed(cause, earlier, writer, step)
        yield Rebuild(step, cause, basis, tokens, _extra_cost(step, tokens), seconds, *changed)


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


def _cause(earlier: Step, writer: Step | None, step: Step, idle: int) -> tuple[str, str]:
    def changed(before: str, now: str) -> bool:
        return bool(before and now and before != now)

    recorded = step.labels.miss_reason
    if recorded == "tools_changed" and _follows_tool_search(step):
        return "tool_search", RECORDED
    if recorded and recorded not in NO_DIAGNOSIS:
        return recorded, RECORDED
    lifetime = lifetime_ms(writer or earlier)
    changed_kinds = {one.kind for one in step.prefix_changes}
    signs = {
        EXPIRED: lifetime and idle > lifetime,
        "model_changed": earlier.tariff.model != step.tariff.model,
        "compaction": step.follows_compaction,
        "results_pruned": is_pruned(step),
        "tool_search": _follows_tool_search(step),
        "tools_changed": TOOL in changed_kinds,
        "system_changed": SYSTEM_PROMPT in changed_kinds,
        "effort_changed": changed(earlier.labels.effort, step.labels.effort),
        "speed_changed": (earlier.tariff.speed == "fast") != (step.tariff.speed == "fast"),
        "lifetime_changed": writer and changed(_lifetime_name(writer), _lifetime_name(step)),
        PAUSE: not lifetime and idle > LONG_PAUSE_MS,
        "version_changed": changed(earlier.labels.client_version, step.labels.client_version),
        "resumed": step.follows_resume,
    }
    if cause := next((cause for cause, holds in signs.items() if holds), None):
        return cause, INFERRED
    return (recorded, RECORDED) if recorded else (UNKNOWN_CAUSE, INFERRED)


def _lifetime_name(step: Step) -> str:
    """Of its cache writes. Empty if it has none, or if its record may not tell."""
    request = step.request
    if request.cache_write_1h:
        return "1 hour"
    is_known = request.cache_write and not step.thread.is_event and step.cache_rule
    return f"{(lifetime_ms(step) or 0) // 60_000} minutes" if is_known and lifetime_ms(step) else ""


def _what_changed(
    cause: str, earlier: Step, writer: Step | None, step: Step
) -> tuple[tuple[str, ...], str]:
    if earlier.is_other_work:
        return (), ""
    if kind := _CHANGED_KIND.get(cause):
        own = [one for one in step.prefix_changes if one.kind == kind]
        # An MCP server's tools come and go together.
        named = {(_with_its_server(one.name), one.how): None for one in own}
        return tuple(one.name for one in own), ", ".join(map(" ".join, named))
    values: dict[str, Callable[[Step], str]] = {
        "model_changed": attrgetter("tariff.model"),
        "effort_changed": attrgetter("labels.effort"),
        "speed_changed": lambda one: one.tariff.speed or "standard",
        "version_changed": attrgetter("labels.client_version"),
        "lifetime_changed": _lifetime_name,
    }
    if (value := values.get(cause)) is None:
        return (), ""
    old, new = value(writer if writer and cause == "lifetime_changed" else earlier), value(step)
    return ((new,), f"{old} to {new}") if old and new and old != new else ((), "")


def _with_its_server(tool: str) -> str:
    return f"tools of {server}" if (server := server_of(tool)) else tool


def _follows_tool_search(step: Step) -> bool:
    return _TOOL_SEARCH in step.request.inputs and any(
        one.name == _TOOL_SEARCH for one in inputs_of(step)
    )


def _extra_cost(step: Step, tokens: int) -> float | None:
    if step.price is None:
        return None
    return round(tokens * (step.uncached_rate - step.price.read), 9)
