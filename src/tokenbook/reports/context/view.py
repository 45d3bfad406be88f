"""What fills the context."""

from collections.abc import Callable, Iterator

from tokenbook.core import numbers
from tokenbook.engine.threads import short_names
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.present.data import Record
from tokenbook.present.media import Output
from tokenbook.reports.context.compute import REPLY, START_UP, SUMMARY, TOOL_RESULT, Carrying, Item
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, money

_ROWS, _FEW = 10, 5
_NAMES = {
    START_UP: "(start-up load)",
    SUMMARY: "(compaction summary)",
    REPLY: "(replies)",
    "prompt": "(prompts)",
    "attachment": "(attachments)",
    "meta": "(injected text)",
    TOOL_RESULT: "(unknown tool)",
}
_ADVICE = {
    START_UP: (
        "That is the system prompt, tools, memory files and first prompt. See tokenbook"
        " docs, and drop unused MCP servers."
    ),
    REPLY: "Replies include tool calls, such as whole files written. /clear between tasks.",
    TOOL_RESULT: "Ask for less output, or leave it to a subagent, whose context is dropped.",
}
_OTHER_ADVICE = "/clear between tasks drops it."
_KEYS = ("tool", "kind", "count", "tokens", "carried_tokens", "cost_usd", "is_estimate")


def context_output(report: Carrying) -> Output:
    def row(key: str, item: Item) -> Record:
        own = {name: getattr(item, name) for name in _KEYS[1:]}
        return {key: _name(item), **own, "cost_usd": _cost(report, item)}

    items, rest = [row("tool", item) for item in report.items], report.unexplained
    data = {
        "items": items,
        "mcp_servers": [row("server", item) for item in report.mcp_servers],
        "files": [row("file", item) for item in report.files],
        "repeated_reads": [
            {"file": one.name, "repeats": one.repeats, "tokens": one.repeated_tokens}
            for one in _repeated(report)
        ],
        "totals": {
            "requests": report.requests,
            "recorded_input_tokens": report.recorded_tokens,
            "unexplained_tokens": rest.tokens + rest.carried_tokens,
            "unexplained_usd": _cost(report, rest),
            "cost_usd": report.cost_usd if report.is_priced else None,
            "unpriced_requests": report.unpriced_requests,
        },
    }
    return Output(data, _KEYS, items, lambda: _blocks(report))


def _name(item: Item) -> str:
    return item.name or _NAMES.get(item.kind, "(unexplained)")


def _cost(report: Carrying, item: Item) -> float | None:
    return round(item.cost_usd, 9) if report.is_priced else None


def _repeated(report: Carrying) -> list[Item]:
    return sorted(
        (one for one in report.files if one.repeats), key=lambda one: -one.repeated_tokens
    )


def _findings(report: Carrying, files: dict[str, str]) -> Iterator[tuple[str, str]]:
    def share(item: Item) -> str:
        return numbers.percent((item.tokens + item.carried_tokens) / report.recorded_tokens, 0)

    top, is_short = report.items[0], bool(report.unpriced_requests)
    whole = money(report.cost_usd if report.is_priced else None, at_least=is_short)
    yield (
        f"{_subject(top)} cost the most to carry:"
        f" {money(_cost(report, top))} of {whole} for all input.",
        f"It was {share(top)} of {report.recorded_tokens:,} input tokens."
        f" {_ADVICE.get(top.kind, _OTHER_ADVICE)}",
    )
    for item in report.items:
        if item.kind == START_UP and item.count:
            average = f"{item.tokens / item.count:,.0f} tokens"
            yield (
                f"The fixed start-up load averages {average}.",
                f"Every request carries it: {share(item)} of all input.",
            )
    if repeated := _repeated(report):
        again, worst = sum(one.repeats for one in repeated), repeated[0]
        yield (
            f"A file already in the context was read again {numbers.counted(again, 'time')}.",
            f"Most of all {files[worst.name]}, for {worst.repeated_tokens:,} tokens;"
            " some may be other parts of it.",
        )


def _subject(item: Item) -> str:
    return f"Output of {item.name}" if item.name else f"The {_name(item).strip('()')}"


def _blocks(report: Carrying) -> list[Block]:
    if not (report.items and report.recorded_tokens):
        return [Findings([("There are no requests to look into.", "")])]

    def table(title: str, items: list[Item], name: Callable[[Item], str]) -> Table:
        return Table(
            [
                Column(title, list(map(name, items)), is_label=True),
                Column("Times", [numbers.exact(one.count) for one in items]),
                Column(
                    "Tokens", ["~" * one.is_estimate + numbers.exact(one.tokens) for one in items]
                ),
                Column("Carried", [numbers.exact(one.carried_tokens) for one in items]),
                Column("Cost", [money(_cost(report, one)) for one in items]),
            ]
        )

    files, others = short_names({one.name for one in report.files}), Item(name="(others)")
    for item in report.items[_ROWS:]:
        others.add(item)
    rest = [one for one in (others, report.unexplained) if one.tokens or one.carried_tokens]
    blocks: list[Block] = [
        Findings(list(_findings(report, files))),
        table("Source", [*report.items[:_ROWS], *rest], _name),
    ]
    if report.mcp_servers:
        blocks.append(table("MCP server", report.mcp_servers[:_FEW], _name))
    if shown := report.files[:_FEW]:
        by_file = table("File", shown, lambda one: files[one.name])
        by_file.columns.insert(2, Column("Re-reads", [numbers.exact(one.repeats) for one in shown]))
        blocks.append(by_file)
    note = (
        "Carried is tokens times the later requests that read them again. ~ marks an estimate:"
        " growth that was shared by size, or that may include text that was not recorded."
    )
    return [*blocks, Notes([note, LIST_PRICE_NOTE])]
