"""Which part of the context cost the most, and what to do about it."""

from collections.abc import Iterator, Sequence

from tokenbook.analysis.conversation.context_items import (
    INHERITED,
    REPLY,
    START_UP,
    SUMMARY,
    TOOL_RESULT,
    ContextItems,
    Item,
)
from tokenbook.core.numbers import counted
from tokenbook.core.paths import path_parts
from tokenbook.engine.keys.short_names import short_names
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import LOWER_BOUND, Cell, Text, at_least, estimated, say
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
        "That is the system prompt, tools, memory files and first prompt. To make it smaller, see:"
        " tokenbook advise"
    ),
    INHERITED: (
        "A session that is forked, resumed or taken on to other work sends the earlier conversation"
        " again with each request. Start a new session if you do not need it."
    ),
    REPLY: "Replies include tool calls, such as whole files written. A new session drops them.",
    TOOL_RESULT: "Ask for less output, or give the work to a subagent, which has its own context.",
}
_OTHER_ADVICE = "Starting a new session for each task drops it."


def cost_cell(whole: ContextItems, item: Item) -> Cell:
    basis = LOWER_BOUND if whole.is_lower_bound else estimated(item.is_estimate)
    return cells.usd(whole.cost_of(item), basis)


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
        costs = cost_cell(whole, top), cells.usd(whole.cost_usd, at_least(whole.is_lower_bound))
        yield Finding(
            say("{} cost the most: {} of the {} that the context cost.", subject, *costs),
            say("It was {} of {} input tokens. {}", share(top), recorded, advice),
        )
    for item in whole.items:
        if item.kind == START_UP and whole.average_start_up:
            average = cells.count(whole.average_start_up)
            again: Text = "It is sent again with every request."
            if item is not top:
                again = say(
                    "It is sent again with every request, and was {} of all input.", share(item)
                )
            yield Finding(
                say("The start-up load (a thread's first request) averages {} tokens.", average),
                again,
            )
    if whole.unseen_starts:
        yield Finding(
            f"The start-up load of {counted(whole.unseen_starts, 'thread')} is unknown.",
            "The first request that was seen already held an earlier conversation, so the load is"
            " counted with that conversation or its summary.",
        )
    if repeated := whole.repeated_reads:
        times, worst = sum(one.repeats for one in repeated), repeated[0]
        [file] = file_cells([worst], whole)
        tokens = cells.count(worst.repeated_tokens)
        largest = "The largest was {}, with {} tokens. Some reads may be of other parts of a file."
        yield Finding(
            f"Files that had been read before were read again {counted(times, 'time')}.",
            say(largest, file, tokens),
        )


def file_cells(shown: Sequence[Item], whole: ContextItems) -> list[Cell]:
    """Only paths with the same last name lengthen each other, and there may be many others."""
    endings = tuple({path_parts(one.name)[-1] for one in shown if path_parts(one.name)})
    alike = {one.name for one in whole.files if one.name.rstrip("/\\").endswith(endings)}
    short = short_names(alike | {one.name for one in shown})
    return [cells.name(one.name, short[one.name]) for one in shown]
