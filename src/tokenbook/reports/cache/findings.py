"""What the rebuilds cost, and what to do about their main cause."""

from typing import TYPE_CHECKING

from tokenbook.analysis.conversation.rebuilds import UNKNOWN_CAUSE
from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Cell, Text, at_least, joined, say
from tokenbook.reports.parts.unpriced_share import unpriced_lead

if TYPE_CHECKING:
    from tokenbook.reports.cache.compute import Cache, Cause

WHAT_A_REBUILD_IS = "A rebuild pays again for tokens that were in the cache."

# Any other code reads well enough without its underscores.
_WORDS = {
    "expired": "cache expired",
    "previous_message_not_found": "earlier request not found",
    "resumed": "session resumed",
    "version_changed": "agent version changed",
    "system_changed": "system prompt changed",
    "messages_changed": "earlier messages changed",
    "unavailable": "no reason given",
    "no_hit": "no hit from the provider",
}
_AT_THE_START = "Choose it at the start of a session."
_ADVICE = {
    "expired": (
        "Before a long pause, finish the task, or compact the conversation to a summary. After a"
        " pause, start a new session if you do not need the history."
    ),
    "model_changed": "Each model has its own cache. Choose the model at the start of a session.",
    "effort_changed": _AT_THE_START,
    "speed_changed": _AT_THE_START,
    "compaction": (
        "A compaction replaces the conversation with a summary, which must be cached again. The"
        " smaller context makes later requests cheaper."
    ),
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
_CHANGED_BY_A_RESUME = ("system_changed", "tools_changed", "messages_changed", "resumed")


def cause_cell(code: str, follows_resume: bool = False) -> Cell:
    words = _WORDS.get(code, code.replace("_", " "))
    return cells.name(code, words + ", on resume" * (follows_resume and code != "resumed"))


def findings(cache: "Cache") -> list[Finding]:
    requests, top = counted(cache.requests, "request"), cache.top
    if top is None:
        return [
            Finding(f"The cache was never rebuilt, in {requests}.", "There is nothing to change.")
        ]
    tokens = cells.count(cache.tokens)
    paid = say("Here that was {} tokens.", tokens)
    if cache.extra_usd is not None:
        extra = cells.usd(cache.extra_usd, at_least(cache.is_lower_bound))
        paid = say("Here that was {} tokens, and it cost {} more than reading them.", tokens, extra)
    times = counted(len(cache.rebuilds.every), "time")
    return [
        *unpriced_lead(cache.unpriced_requests, cache.requests, "causes"),
        Finding(f"The cache was rebuilt {times} in {requests}.", joined([WHAT_A_REBUILD_IS, paid])),
        Finding(_main_cause(top, cache.ranks_by_tokens), _advice(top)),
    ]


def _main_cause(top: "Cause", by_tokens: bool) -> Text:
    amount: Text = cells.usd(top.extra_usd, at_least(top.is_lower_bound))
    most = "most expensive"
    if by_tokens or top.extra_usd is None:
        most, amount = "largest", say("{} tokens", cells.count(top.tokens))
    if top.cause == UNKNOWN_CAUSE:
        return say("The {} part has no known cause: {}.", most, amount)
    return say('The {} cause was "{}" ({}): {}.', most, cause_cell(top.cause), top.basis, amount)


def _advice(top: "Cause") -> str:
    usual = _ADVICE.get(top.cause, _NO_ADVICE)
    if not (top.after_resume and top.cause in _CHANGED_BY_A_RESUME):
        return usual
    if top.after_resume == top.rebuilds:
        return f"It came right after a resume or a fork. {_RESUME}"
    some = f"{top.after_resume} of these {top.rebuilds} came right after a resume or a fork."
    return f"{some} {_RESUME} As for the rest: {usual[0].lower()}{usual[1:]}"
