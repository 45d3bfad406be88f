"""The changes made and what came of them, then the ranked advice: in a few lines, or in full."""

import json
from collections.abc import Iterator
from itertools import groupby

from tokenbook.agent_settings.brackets import TOML_SYNTAX
from tokenbook.agent_settings.document import TOML
from tokenbook.agent_settings.levers import as_table
from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import (
    AdviceCard,
    Block,
    Finding,
    Findings,
    Heading,
    Notes,
    Section,
    Verbatim,
)
from tokenbook.present.cells import Text, joined, say
from tokenbook.reports.advise import findings, follow_up_words
from tokenbook.reports.advise.advice import listed
from tokenbook.reports.advise.result import Advised, Example, Item
from tokenbook.reports.advise.scope import DEFAULT_DAYS
from tokenbook.reports.parts.groups import key_cells
from tokenbook.sources.registry import SOURCES

QUESTION = "What should I change?"
_DETAILS = "The advice in detail"
_SORTS = {
    False: "Changes that leave the work as it is",
    True: "Changes that trade quality for money",
}
_LINE = 76


def view(result: Advised) -> list[Block]:
    head: list[Block] = [
        Heading(QUESTION, _scope(result), key="question"),
        Findings(result.findings),
    ]
    return [*applied_blocks(result), *head, *_details(result, result.is_detailed)]


def applied_blocks(result: Advised) -> list[Block]:
    if not result.applied:
        return []
    names_agents = result.names_agents or len({one.change.source for one in result.applied}) > 1
    found = [follow_up_words.finding(one, names_agents) for one in result.applied]
    return [Heading("The changes that you made", key="applied"), Findings(found, key="outcomes")]


def with_advice(sections: list[Section], result: Advised) -> list[Section]:
    """A document leads with the list, and has the details after its own first section.

    With only agents whose settings we do not know, it has advice only if there is some.
    """
    if not (result.items or result.totals.responses > result.other_responses):
        return sections
    ranked = [
        Finding(
            say(
                "{}: {}.",
                title_of(result, item),
                findings.stake(item.advice.worth, item.weekly_points),
            ),
            joined([findings.worth_text(item), _TRADE_OFF if item.advice.trades_quality else ""]),
        )
        for item in result.items
    ]
    scope = Notes([_scope(result)] if result.scope else [])
    lead = Section(QUESTION, [Findings([*result.findings, *ranked]), scope])
    return [lead, *sections[:1], Section(_DETAILS, list(_details(result, True))), *sections[1:]]


_TRADE_OFF = "It trades quality for money."


def action_text(item: Item, with_settings: bool = False) -> Text:
    advice, source = item.advice, SOURCES[item.source]
    if not advice.entries:
        return advice.action
    entry = snippet(item).replace("\n", " ") if with_settings else "the entry below"
    by_hand = f"{entry} to {source.title}'s {source.levers().file_name}"
    nested = [
        f'"{key}"'
        for key, value in as_table(advice.entries).items()
        if isinstance(value, dict | list)
    ]
    keep = f", and keep what it has under {listed(nested)}" if nested else ""
    return joined([say("Add {}{}.", by_hand, keep), advice.action])


def _scope(result: Advised) -> str:
    if result.is_default_period:
        days = f"your last {DEFAULT_DAYS} days of work"
        return f"Based on {days}: {result.scope}. For another period, give --since."
    return result.scope and f"Based on your history: {result.scope}."


def title_of(result: Advised, item: Item) -> Text:
    doubt = " (could also cost more)" if item.advice.worth.may_cost_more else ""
    agent = findings.agent_of(result, item.source)
    return say("{}. {}{}{}", result.numbers([item])[0], agent, item.advice.title, doubt)


def _details(result: Advised, is_detailed: bool) -> Iterator[Block]:
    for trades_quality, items in groupby(result.items, lambda one: one.advice.trades_quality):
        yield Heading(_SORTS[trades_quality], key="trade_offs" if trades_quality else "same_work")
        if is_detailed:
            yield from (_card(result, item) for item in items)
        else:
            yield from (_short_card(result, item) for item in items)
    if lines := list(findings.large_cost_lines(result, is_detailed)):
        title = "The largest costs" if is_detailed else "Large costs with no advice"
        yield from (Heading(title, key="large_costs"), Notes(lines))
    if lines := list(findings.passed_lines(result, is_detailed or not result.items)):
        yield from (Heading("Also looked at", key="passed"), Notes(lines))
    more = f"For each change's risk, its setting and how to test it: {result.detail_command}"
    if lines := [*([more] if result.items and not is_detailed else []), *result.notes]:
        yield Notes(lines)


def _short_card(result: Advised, item: Item) -> AdviceCard:
    advice = item.advice
    doubt = findings.worth_text(item) if advice.worth.may_cost_more else ""
    how = "" if item.apply else action_text(item, with_settings=True)
    return AdviceCard(
        title_of(result, item),
        findings.stake(advice.worth, item.weekly_points),
        detail=joined([advice.evidence, doubt, how]),
        evidence=[Verbatim([f"  {item.apply}"])] if item.apply else [],
        key=advice.code,
    )


def _card(result: Advised, item: Item) -> AdviceCard:
    advice = item.advice
    points = [
        Finding("Why:", joined([advice.evidence, _where(item)])),
        Finding("What to do:", action_text(item)),
        Finding("Risk:", advice.risk),
    ]
    is_rough = advice.changes and advice.changes.trimmed
    commands = {
        "Replay it (roughly)" if is_rough else "Replay it": item.whatif,
        "Measure it": item.trial,
        "Make the change": item.apply,
    }
    lines = [f"  {purpose}: {command}" for purpose, command in commands.items() if command]
    return AdviceCard(
        title_of(result, item),
        findings.stake(advice.worth, item.weekly_points),
        detail=findings.worth_text(item),
        evidence=[Findings(points), *([Verbatim(lines)] if lines else [])],
        snippet=snippet(item),
        snippet_place=f"For {SOURCES[item.source].levers().file_name}:",
        key=advice.code,
    )


def snippet(item: Item) -> str:
    entries = item.advice.entries
    if SOURCES[item.source].levers().language == TOML:
        return "\n".join(TOML_SYNTAX.entry(e.keys, TOML_SYNTAX.value(e.value)) for e in entries)
    return _json(as_table(entries)) if entries else ""


def _json(table: dict[str, object]) -> str:
    """On one line, or else with a line for each key."""
    text = json.dumps(table, ensure_ascii=False)
    if len(text) > _LINE and len(table) > 1:
        entries = (f"  {_json({key: value})[1:-1]}" for key, value in table.items())
        text = "{\n" + ",\n".join(entries) + "\n}"
    return text


def _where(item: Item) -> Text:
    def named(key: str, examples: list[Example]) -> Text:
        names, mark = key_cells(key, [one.id for one in examples]), item.advice.worth.mark
        amounts = (cells.usd(one.saving_usd, mark) for one in examples)
        return joined([say("{} ({})", *pair) for pair in zip(names, amounts, strict=True)], ", ")

    if not item.sessions:
        return ""
    sessions = say("The saving is in session {}.", key_cells("session", [item.sessions[0].id])[0])
    if item.session_count > 1:
        others = item.session_count - len(item.sessions)
        rest = f", and {others:,} more" if others else ""
        sessions = say("The saving is in sessions {}{}.", named("session", item.sessions), rest)
    # With no figure: one prompt can gain more than its session, if another pays for the change.
    prompts = key_cells("prompt", [one.id for one in item.prompts])
    prompt = say("The prompt with the largest saving is {}.", prompts[0]) if prompts else ""
    losing = f"{counted(item.losing_sessions, 'other session')} would cost more."
    return joined([sessions, prompt, losing if item.losing_sessions else ""])
