"""What the rebuilds cost, and what to do about their main cause."""

from typing import TYPE_CHECKING

from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Cell, at_least, say

if TYPE_CHECKING:
    from tokenbook.reports.cache.compute import Cache

# Any other code reads well enough without its underscores.
_WORDS = {
    "expired": "cache expired",
    "previous_message_not_found": "earlier request not found",
    "version_changed": "client version changed",
    "system_changed": "system prompt changed",
    "messages_changed": "earlier messages changed",
    "unavailable": "no reason given",
}
_PAUSE = "Before a long pause, /compact or finish; after one, /clear if the history is not needed."
_AT_THE_START = "Choose it at the start of a session, or just after /clear."
_ADVICE = {
    "expired": _PAUSE,
    "previous_message_not_found": _PAUSE,
    "model_changed": f"Each model has its own cache. {_AT_THE_START}",
    "effort_changed": _AT_THE_START,
    "speed_changed": _AT_THE_START,
    "compaction": "That is the price of a smaller context, which later requests earn back.",
    "version_changed": "Resuming on a new client version rebuilds once. Upgrade between tasks.",
    "tools_changed": "Connect MCP servers and plugins before the session, not during it.",
    "system_changed": "Change settings that shape the system prompt between sessions.",
    "messages_changed": "Earlier messages changed, as when old images or thinking are dropped.",
}
_NO_ADVICE = (
    "The transcripts show no cause; a change of tools, or the server's own eviction, would look so."
)


def cause_cell(code: str) -> Cell:
    return cells.name(code, _WORDS.get(code, code.replace("_", " ")))


def findings(cache: "Cache") -> list[Finding]:
    requests = counted(cache.requests, "request")
    if not cache.causes:
        return [
            Finding(f"The cache was never rebuilt, in {requests}.", "There is nothing to change.")
        ]
    top, extra = cache.causes[0], cells.usd(cache.extra_usd, at_least(cache.is_lower_bound))
    paid = "Paying again for {} tokens cost {} more than reading them."
    cause = 'The most expensive cause was "{}" ({}): {}.'
    return [
        Finding(
            f"The cache was rebuilt {counted(len(cache.rebuilds.every), 'time')} in {requests}.",
            say(paid, cells.count(cache.tokens), extra),
        ),
        Finding(
            say(cause, cause_cell(top.cause), top.basis, cells.usd(top.extra_usd)),
            _ADVICE.get(top.cause, _NO_ADVICE),
        ),
    ]
