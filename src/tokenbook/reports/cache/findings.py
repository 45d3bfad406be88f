"""What the rebuilds cost, and what to do about their main cause."""

from typing import TYPE_CHECKING

from tokenbook.analysis.conversation.rebuilds import (
    AFTER_A_PAUSE,
    LONG_PAUSE_MS,
    NO_HIT,
    UNKNOWN_CAUSE,
)
from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Cell, Text, at_least, joined, say
from tokenbook.reports.parts.measures import lacking
from tokenbook.reports.parts.unpriced_share import unpriced_lead

if TYPE_CHECKING:
    from tokenbook.reports.cache.compute import Cache, Cause

WHAT_A_REBUILD_IS = (
    "A rebuild pays again for earlier context, instead of reading it from the cache."
)

# Any other code reads well enough without its underscores.
_WORDS = {
    "expired": "cache expired",
    "pause": "long pause",
    "lifetime_changed": "cache lifetime changed",
    "previous_message_not_found": "earlier request not found",
    "resumed": "session resumed",
    "version_changed": "agent version changed",
    "system_changed": "system prompt changed",
    "messages_changed": "earlier messages changed",
    "unavailable": "no reason given",
    "no_hit": "no hit from the provider",
}
_NAMED_CHANGES = 3
_AT_THE_START = "Choose it at the start of a session."
_AROUND_A_PAUSE = (
    "Before a long pause, finish the task, or compact the conversation to a summary. After a"
    " pause, start a new session if you do not need the history."
)
_ADVICE = {
    "expired": _AROUND_A_PAUSE,
    "pause": (
        f"These misses came after a pause of over {LONG_PAUSE_MS // 60_000} minutes. The provider"
        f" promises no lifetime for its cache. {_AROUND_A_PAUSE}"
    ),
    "lifetime_changed": (
        "What was cached for one lifetime was written again for the other. Choose the cache's"
        " lifetime at the start of a session."
    ),
    "model_changed": "Each model has its own cache. Choose the model at the start of a session.",
    "effort_changed": _AT_THE_START,
    "speed_changed": _AT_THE_START,
    "compaction": (
        "A compaction replaces the conversation with a summary, which must be cached again. The"
        " smaller context makes later requests cheaper."
    ),
    "results_pruned": "The agent cleared old tool results. That makes later requests cheaper.",
    "version_changed": "Resuming after an update rebuilds the cache once. Update between tasks.",
    "tool_search": (
        "The model looked up a tool with ToolSearch, and loading it changed the list of tools."
        " That costs least early in a session, while the context is small."
    ),
    "tools_changed": "The list of tools changed, as when an MCP server connects during a session.",
    "system_changed": "If a setting changes the system prompt, change it between sessions.",
    "messages_changed": "Earlier messages changed, as when old images or thinking are dropped.",
    "no_hit": (
        "This provider decides by itself what to cache, so the text may never have been cached."
        " The logs show no change that explains it."
    ),
}
_NO_ADVICE = (
    "The logs do not show why. The agent may have changed earlier text, or the provider may have"
    " dropped the cache."
)
_RESUME = (
    "On a resume the agent builds the request again, and any difference means paying for the"
    " conversation again. Start a new session if the history is not needed."
)
_WAITED = "subagent waited between two requests, as for a slow command or its next message."
_CHANGED_BY_A_RESUME = ("system_changed", "tools_changed", "messages_changed", "resumed")


def cause_cell(code: str, follows_resume: bool = False) -> Cell:
    words = _WORDS.get(code, code.replace("_", " "))
    return cells.name(
        code, f"{words}, on resume" if follows_resume and code != "resumed" else words
    )


def findings(cache: "Cache") -> list[Finding]:
    requests, top = counted(cache.requests, "request"), cache.top
    if top is None:
        return [_without_rebuilds(cache)]
    tokens = cells.count(cache.tokens)
    paid = say("Here that was {} tokens.", tokens)
    if cache.extra_usd is not None:
        extra = cells.usd(cache.extra_usd, at_least(cache.is_lower_bound))
        paid = say("Here that was {} tokens, and it cost {} more than reading them.", tokens, extra)
    times = counted(len(cache.rebuilds.every), "time")
    return [
        *unpriced_lead(cache.unpriced_requests, cache.requests, "causes"),
        Finding(f"The cache was rebuilt {times} in {requests}.", joined([WHAT_A_REBUILD_IS, paid])),
        Finding(_main_cause(top, cache.ranks_by_tokens), joined([_changed(top), _advice(top)])),
        *_next_known_cause(cache, top),
    ]


def _next_known_cause(cache: "Cache", top: "Cause") -> list[Finding]:
    """Nothing can be done about a cause that is not known."""
    known = [one for one in cache.causes if one.cause in _ADVICE and one.cause != NO_HIT]
    if not known or (top.cause in _ADVICE and top.cause != NO_HIT) or top.cause == "resumed":
        return []
    amount, rebuilds = (
        _amount(known[0], cache.ranks_by_tokens),
        counted(known[0].rebuilds, "rebuild"),
    )
    statement = say(
        'Of the known causes, "{}" comes first: {} in {}.',
        cause_cell(known[0].cause),
        amount,
        rebuilds,
    )
    return [Finding(statement, joined([_changed(known[0]), _advice(known[0])]))]


def _without_rebuilds(cache: "Cache") -> Finding:
    requests = counted(cache.requests, "request")
    if not cache.requests:
        return Finding("There are no requests to look into.")
    if not cache.later_requests:
        return Finding(
            f"There was no cache to rebuild in {requests}.",
            "Each was the first of its conversation.",
        )
    if not cache.served_requests:
        return Finding(
            f"No request was served from the cache, in {requests}.",
            "Each paid in full for its whole context. The logs do not show why.",
        )
    if unseen := lacking(cache.unseen):
        return Finding(f"The logs show no rebuild, in {requests}.", f"They lack {unseen}.")
    return Finding(f"The cache was never rebuilt, in {requests}.")


def _changed(top: "Cause") -> Text:
    named = [cells.name(one) for one in top.changes[:_NAMED_CHANGES]]
    more = len(top.changes) - len(named)
    listed = joined([*named, f"and {more} more" if more else ""], "; ")
    return say("What changed: {}.", listed) if named else ""


def _amount(cause: "Cause", by_tokens: bool) -> Text:
    if by_tokens or cause.extra_usd is None:
        return say("{} tokens", cells.count(cause.tokens))
    return cells.usd(cause.extra_usd, at_least(cause.is_lower_bound))


def _main_cause(top: "Cause", by_tokens: bool) -> Text:
    most = "largest" if by_tokens or top.extra_usd is None else "most expensive"
    amount = _amount(top, by_tokens)
    if top.cause == UNKNOWN_CAUSE:
        return say("The {} part has no known cause: {}.", most, amount)
    return say('The {} cause was "{}" ({}): {}.', most, cause_cell(top.cause), top.basis, amount)


def _advice(top: "Cause") -> str:
    usual = _ADVICE.get(top.cause, _NO_ADVICE)
    as_for_the_rest = f"As for the rest: {usual[0].lower()}{usual[1:]}"
    if top.in_subagents and top.cause in AFTER_A_PAUSE:
        if top.in_subagents == top.rebuilds:
            return f"A {_WAITED} To see whether a setting would help, run: tokenbook advise"
        return f"In {top.in_subagents} of these {top.rebuilds}, a {_WAITED} {as_for_the_rest}"
    if not (top.after_resume and top.cause in _CHANGED_BY_A_RESUME):
        return usual
    if top.after_resume == top.rebuilds:
        return f"It came right after a resume or a fork. {_RESUME}"
    some = f"{top.after_resume} of these {top.rebuilds} came right after a resume or a fork."
    return f"{some} {_RESUME} {as_for_the_rest}"
