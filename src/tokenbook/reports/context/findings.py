"""What cost the most to carry, and what to do about it."""

from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.engine.context_items import (
    INHERITED,
    REPLY,
    START_UP,
    SUMMARY,
    TOOL_RESULT,
    ContextItems,
    Item,
)
from tokenbook.engine.short_names import short_names
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Cell, at_least, say
from tokenbook.reports.parts.unpriced_share import unpriced_lead

_NAMES = {
    START_UP: "(start-up load)",
    SUMMARY: "(compaction summary)",
    INHERITED: "(inherited conversation)",
    REPLY: "(replies)",
    "prompt": "(prompts)",
    "attachment": "(attachments)",
    "meta": "(injected text)",
    TOOL_RESULT: "(unknown tool)",
}
_ADVICE = {
    START_UP: (
        "That is the system prompt, tools, memory files and first prompt. For the memory files,"
        " see: tokenbook docs"
    ),
    INHERITED: (
        "A fork or a resumed session carries the conversation that it goes on from. Start a new"
        " session if that is not needed."
    ),
    REPLY: "Replies include tool calls, such as whole files written. A new session drops them.",
    TOOL_RESULT: "Ask for less output, or leave it to a subagent, whose context is dropped.",
}
_OTHER_ADVICE = "Starting a new session for each task drops it."


def name_of(item: Item) -> str:
    return item.name or _NAMES.get(item.kind, "(unexplained)")


def findings(whole: ContextItems) -> Iterator[Finding]:
    def share(item: Item) -> Cell:
        is_more = item.kind == START_UP and whole.unseen_starts
        return cells.share(item.all_tokens / whole.recorded_tokens, basis=at_least(is_more))

    if not (whole.items and whole.recorded_tokens):
        yield Finding("There are no requests to look into.")
        return
    top = whole.items[0]
    subject = f"Output of {top.name}" if top.name else f"The {name_of(top).strip('()')}"
    recorded, advice = cells.count(whole.recorded_tokens), _ADVICE.get(top.kind, _OTHER_ADVICE)
    if lead := unpriced_lead(whole.unpriced_requests, whole.requests, "items"):
        yield from lead
        largest = "{} took the most input: {} of {} tokens."
        yield Finding(say(largest, subject, share(top), recorded), advice)
    else:
        basis = at_least(whole.unpriced_requests)
        costs = cells.usd(whole.cost_of(top), basis), cells.usd(whole.cost_usd, basis)
        yield Finding(
            say("{} cost the most to carry: {} of {} for all input.", subject, *costs),
            say("It was {} of {} input tokens. {}", share(top), recorded, advice),
        )
    for item in whole.items:
        if item.kind == START_UP and item.count:
            average = cells.count(item.tokens / item.count)
            yield Finding(
                say("The start-up load averages {} tokens.", average),
                say("Every request carries it: {} of all input.", share(item)),
            )
    if whole.unseen_starts:
        yield Finding(
            f"The start-up load of {counted(whole.unseen_starts, 'thread')} is unknown.",
            "The first request that was seen already held an earlier conversation, so the load is"
            " counted with that conversation or its summary.",
        )
    if repeated := whole.repeated_reads:
        again, worst = sum(one.repeats for one in repeated), repeated[0]
        file = cells.name(worst.name, short_names({one.name for one in whole.files})[worst.name])
        tokens = cells.count(worst.repeated_tokens)
        yield Finding(
            f"A file already in the context was read again {counted(again, 'time')}.",
            say("Most of all {}, for {} tokens; some may be other parts of it.", file, tokens),
        )
