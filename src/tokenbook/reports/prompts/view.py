"""Prompts as a table, and one prompt response by response."""

from collections import Counter
from collections.abc import Sequence

from tokenbook.analysis.conversation.rebuilds import extra_cost
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable, shorten
from tokenbook.engine.book.measures import Measures
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.cells import LOWER_BOUND, Cell, Text, at_least, say
from tokenbook.reports.cache.findings import WHAT_A_REBUILD_IS
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.groups import key_cell, key_column
from tokenbook.reports.parts.measures import cost, cost_columns, response_writes
from tokenbook.reports.prompts.compute import PromptRow, Prompts, Response

_WORDS_WIDTH = 60
_NOTICE = "(not typed: a background task reported back)"
_NO_PROMPT = "(no known prompt)"
_NO_WORDS = "(its words were not found in the log)"
_COST_NOTE = (
    "A prompt's cost includes its subagents. Length is from its first response to its last."
)
_UNKNOWN_NOTE = "The row (unknown) has the responses whose prompt is not known."


def view(result: Prompts) -> list[Block]:
    if not result.rows:
        return [Heading("Prompts", result.scope), Notes(["No responses."])]
    if result.responses is not None:
        return _one_prompt(result, result.rows[0], result.responses)
    notes = [*table_notes(result), "To open a prompt: tokenbook prompts ID", *result.notes]
    return [Heading("Prompts", result.scope), prompt_table(result), Notes(notes)]


def prompt_table(result: Prompts) -> Table:
    """On a terminal the words stand above their row, where they have the whole width."""
    rows, above = result.in_table, []
    prompts = [row.prompt for row in rows]
    if len({one.project for one in prompts if one.id}) > 1:
        above.append(key_column("project", [one.id and one.project for one in prompts]))
    if result.shows_words:
        words = [shorten(printable(_words(row)), _WORDS_WIDTH, is_prose=True) for row in rows]
        above.append(Column("Opening words", words))
    labels = [
        Column("Start", [cells.time(row.first_time) for row in rows], keeps_whole=True, key="time"),
        key_column("prompt", [one.id for one in prompts]),
    ]
    if len({one.sessions[0] for one in prompts}) > 1:
        labels.append(key_column("session", [one.id and one.sessions[0] for one in prompts]))
        labels[-1].is_optional = True
    (above or labels)[0].total = "Total"
    responses = [cells.count(one.measures.responses) for one in prompts]
    figures = [
        Column("Length", [_length(row) for row in rows]),
        Column(
            "Responses", responses, cells.count(result.totals.responses), "Resp.", key="responses"
        ),
        Column("Tools", [cells.count(row.work.tool_calls) for row in rows]),
        Column("Rebuilds", [cells.count(row.rebuilds) for row in rows], key="rebuilds"),
    ]
    if result.of_subagents.responses or result.of_subagents.omissions:
        shares = [_subagents_cost(one.of_subagents) for one in prompts]
        figures.append(Column("Subagent\ncost", shares, cost(result.of_subagents), key="subagents"))
    figures += cost_columns([one.measures for one in prompts], result.totals)
    return Table([*above, *labels, *figures], len(above))


def table_notes(result: Prompts) -> list[Text]:
    notes: list[Text] = [*left_out_notes(result.count - len(result.in_table))]
    if len(result.in_table) < len(result.rows):
        order = "first" if result.is_sorted else "newest"
        notes.append(f"These are the {order} rows. --top N shows N, and --json has them all.")
    notes.append(_COST_NOTE)
    if any(row.rebuilds for row in result.in_table):
        notes.append(WHAT_A_REBUILD_IS)
    if any(row.prompt.id is None for row in result.in_table):
        notes.append(_UNKNOWN_NOTE)
    return notes


def _words(row: PromptRow) -> str:
    if row.words is None:
        return _NO_WORDS if row.prompt.id else _NO_PROMPT
    return _NOTICE if row.words.is_notice else row.words.text


def _length(row: PromptRow) -> Cell:
    """The wait for the first response, and the writing of the last, are not in the ledger."""
    return cells.seconds(row.prompt.seconds, LOWER_BOUND)


def _subagents_cost(measures: Measures) -> Text:
    return cost(measures) if measures.responses or measures.omissions else ""


def prompt_figures(row: PromptRow) -> list[tuple[str, Text, Text]]:
    prompt, work = row.prompt, row.work
    rebuilt = say("{} extra", cells.usd(extra_cost(work.rebuilds))) if work.rebuilds else ""
    spent = (
        say("{} of the cost", cost(prompt.of_subagents)) if prompt.of_subagents.responses else ""
    )
    return [
        ("Length", _length(row), ""),
        ("Cost", cost(prompt.measures), counted(prompt.measures.responses, "response")),
        ("Subagents", cells.count(prompt.subagents), spent),
        ("Tools", cells.count(work.tool_calls), _tools(work.tools or Counter())),
        ("Rebuilds", cells.count(row.rebuilds), rebuilt),
    ]


def _one_prompt(result: Prompts, row: PromptRow, responses: Sequence[Response]) -> list[Block]:
    prompt = row.prompt
    facts: list[tuple[str, Text, Text]] = [
        ("Session", key_cell("session", prompt.sessions[0]), key_cell("project", prompt.project)),
        ("Start", cells.time(row.first_time, with_seconds=True), ""),
        *prompt_figures(row),
    ]
    return [
        Heading(say("Prompt {}", key_cell("prompt", prompt.id))),
        *([Notes([_words(row)])] if result.shows_words else []),
        Facts(facts),
        _response_table(responses, prompt.measures),
        Notes([_COST_NOTE, *([WHAT_A_REBUILD_IS] if row.rebuilds else []), *result.notes]),
    ]


def _response_table(responses: Sequence[Response], whole: Measures) -> Table:
    turns = [one.turn for one in responses]
    requests = [turn.step.request for turn in turns]
    costs = [
        cells.usd(one.cost_usd, at_least(not request.finished), unknown="unpriced")
        for one, request in zip(responses, requests, strict=True)
    ]
    called = [_tools(Counter(result.name for result in turn.results)) for turn in turns]
    rebuilt = [cells.tokens(turn.rebuild.tokens) if turn.rebuild else "" for turn in turns]
    times = [f"{one.time:%H:%M:%S}" if one.time else cells.time(None) for one in responses]
    return Table(
        [
            Column("Time", times, keeps_whole=True),
            key_column("agent", [turn.step.thread.agent for turn in turns]),
            *([Column("Tools called", called, is_extra=True)] if any(called) else []),
            Column("Context", [cells.tokens(one.context) for one in requests]),
            Column("Cache\nwrite", [response_writes(one.cache_write, whole) for one in requests]),
            *([Column("Rebuilt", rebuilt)] if any(rebuilt) else []),
            Column("Output", [cells.tokens(r.output, at_least(not r.finished)) for r in requests]),
            Column("Cost", costs, key="cost"),
        ]
    )


def _tools(calls: Counter[str]) -> str:
    named = ((name or "unnamed", count) for name, count in calls.most_common())
    return ", ".join(f"{name} {count}" if count > 1 else name for name, count in named)
