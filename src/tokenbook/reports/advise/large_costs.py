"""Each large line of `context` and `cache`, with the advice for it or the reason there is none."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tokenbook.analysis.conversation import context_items as context
from tokenbook.analysis.conversation.cache_use import cache_use
from tokenbook.analysis.conversation.rebuilds import AFTER_A_PAUSE, NO_HIT
from tokenbook.present.cells import Text, say
from tokenbook.reports.advise.advice import CONVERSATION, Advice, Passed
from tokenbook.reports.advise.scope import Scope
from tokenbook.reports.cache.findings import cause_cell
from tokenbook.reports.context.findings import name_of
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import CACHE, INPUTS

LARGE_SHARE = 0.05  # of the whole cost

_ONLY_A_NEW_SESSION = "Only a compaction or a new session drops it."
_OF_THE_CONTEXT = {
    context.START_UP: "That is the agent's own prompt and tools, and what you add to them.",
    context.REPLY: f"That is the agent's own answers and edits, sent again. {_ONLY_A_NEW_SESSION}",
    context.SUMMARY: "A summary stands in for a conversation that would cost more.",
    context.INHERITED: "A session that is forked, resumed or taken on to other work sends the"
    " earlier conversation again. No setting changes that. Start a new session if you do not need"
    " it.",
    context.TOOL_RESULT: "The agent asked for it. It stays until a compaction or a new session.",
    context.UNEXPLAINED: "The logs do not show what this was.",
    "prompt": f"That is what you typed or pasted. {_ONLY_A_NEW_SESSION}",
}
_ADDED_TEXT = f"The agent, a skill or a hook added this text. {_ONLY_A_NEW_SESSION}"
_OF_THE_CACHE = {
    **dict.fromkeys(AFTER_A_PAUSE, "A pause was longer than the cache lasted."),
    "compaction": "A summary must be cached once, and it makes later requests cheaper.",
    "tool_search": "The agent loaded a tool when it needed it. Loading all of them at the start"
    " would add to every request.",
    "messages_changed": "The agent rewrote earlier messages. tokenbook knows no setting for that.",
    "results_pruned": "The agent cleared old tool results. That makes later requests cheaper.",
    "version_changed": "A session was resumed after an update. Update between tasks.",
    "resumed": "On a resume the agent builds the request again. Start a new session if you do not"
    " need the history.",
    NO_HIT: "The provider decides by itself what to cache, and the logs show no cause.",
}
_A_CHANGE = "That changed in the middle of a session, or during a long pause."
_NO_CAUSE = "The logs do not show a cause that you could avoid."


class LargeCost(Struct, frozen=True):
    source: str
    report: str  # that has the line
    line: str
    words: Text
    cost_usd: float
    codes: list[str]  # of the advice that lowers it
    reason: str  # if there is none


def large_costs(
    scope: Scope, advice: Sequence[Advice], passed: Sequence[Passed]
) -> list[LargeCost]:
    found = []
    for report, lines, words, usd, reason in (*_of_the_context(scope), *_of_the_cache(scope)):
        if usd >= LARGE_SHARE * scope.whole_usd:
            codes = [one.code for one in advice if _lowers(one, lines)]
            reason = "" if codes else f"{reason} {_why_no_advice(lines, passed)}".strip()
            found.append(LargeCost(scope.source, report, lines[0], words, usd, codes, reason))
    return sorted(found, key=lambda one: -one.cost_usd)


def _why_no_advice(lines: tuple[str, ...], passed: Sequence[Passed]) -> str:
    """From the kinds of advice that could have lowered it."""
    checks = [one.is_checked for one in passed if lines[0] in one.lines]
    if not checks:
        is_start = context.START_UP in lines
        return "tokenbook knows no setting of this agent that trims it." if is_start else ""
    if all(checks):
        return "No further change was found that would save enough of it."
    return "These logs do not tell enough to advise on it."


def _lowers(advice: Advice, lines: tuple[str, ...]) -> bool:
    caps = advice.changes.result_caps if advice.changes else ()
    is_capped = context.TOOL_RESULT in lines and any(cap.covers(lines[0]) for cap in caps)
    return is_capped or any(line in advice.lines for line in lines)


_Line = tuple[str, tuple[str, ...], Text, float, str]


def _of_the_context(scope: Scope) -> Iterator[_Line]:
    if INPUTS not in SOURCES[scope.source].abilities:
        return
    whole = context.context_items(scope.book, with_files=False)
    for item in (*whole.items, whole.unexplained):
        kind = item.kind or context.UNEXPLAINED
        lines = (item.name or kind, kind, *(() if kind == context.START_UP else (CONVERSATION,)))
        words = say("Output of {}", item.name) if item.name else f"The {name_of(item).strip('()')}"
        yield "context", lines, words, item.cost_usd, _OF_THE_CONTEXT.get(kind, _ADDED_TEXT)


def _of_the_cache(scope: Scope) -> Iterator[_Line]:
    if CACHE not in SOURCES[scope.source].abilities:
        return
    costs: dict[str, float] = defaultdict(float)
    for rebuild in cache_use(scope.book).rebuilds:
        costs[rebuild.cause] += rebuild.extra_usd or 0
    for cause, usd in costs.items():
        words = say("Rebuilds of the cache ({})", cause_cell(cause))
        other = _A_CHANGE if cause.endswith("_changed") else _NO_CAUSE
        yield "cache", (cause,), words, usd, _OF_THE_CACHE.get(cause, other)
