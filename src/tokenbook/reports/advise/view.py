"""The ranked advice: for each item, why, what to do and at what risk."""

import json
from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Finding, Findings, Heading, Notes, Section, Verbatim
from tokenbook.present.cells import Text, joined, say
from tokenbook.reports.advise.compute import Advised, Example, Item
from tokenbook.reports.advise.findings import passed_lines, worth_text
from tokenbook.reports.parts.groups import key_cells

QUESTION = "What should I change?"
_TO_SETTINGS = "Add this to Claude Code's settings.json."
_LINE = 76


def view(result: Advised) -> list[Block]:
    return [Heading(QUESTION, _scope(result)), *_body(result)]


def advice_sections(result: Advised) -> list[Section]:
    """For a document. It has no such section if it covers only other agents."""
    if not result.totals.responses:
        return []
    return [Section(QUESTION, [Notes([_scope(result)] * bool(result.scope)), *_body(result)])]


def action_text(item: Item, with_settings: bool = False) -> Text:
    advice = item.advice
    fragment = json.dumps(advice.settings, ensure_ascii=False)
    opening = f"{_TO_SETTINGS[:-1]}: {fragment}." if with_settings else _TO_SETTINGS
    return joined([opening if advice.settings else "", advice.action])


def _scope(result: Advised) -> str:
    return result.scope and f"Based on your history: {result.scope}."


def _body(result: Advised) -> Iterator[Block]:
    yield Findings(result.findings)
    for number, item in enumerate(result.items, 1):
        yield from _item(number, item)
    if passed := passed_lines(result):
        yield Heading("Not worth changing")
        yield Findings([Finding("", line) for line in passed])
    if result.notes:
        yield Notes(result.notes)


def _item(number: int, item: Item) -> Iterator[Block]:
    advice = item.advice
    yield Heading(
        say("{}. {}: {}", str(number), advice.title, advice.worth.cell),
        worth_text(advice.worth, item.share, item.weekly_points),
    )
    yield Findings(
        [
            Finding("", joined([advice.evidence, _where(item)])),
            Finding("", say("Risk: {}", advice.risk)),
            Finding("", say("To do: {}", action_text(item))),
        ]
    )
    lines = [*_settings_lines(advice.settings)]
    lines += [f"Replay{', roughly' * bool(advice.usual_trim)}: {item.whatif}"] * bool(item.whatif)
    lines += [f"Measure: {item.trial}"] * bool(item.trial)
    if lines:
        yield Verbatim([f"  {line}" for line in lines])


def _settings_lines(settings: dict[str, object]) -> list[str]:
    text = json.dumps(settings, ensure_ascii=False)
    if len(text) > _LINE:
        text = json.dumps(settings, ensure_ascii=False, indent=2)
    return text.split("\n") if settings else []


def _where(item: Item) -> Text:
    def named(key: str, examples: list[Example]) -> Text:
        names, mark = key_cells(key, [one.id for one in examples]), item.advice.worth.mark
        amounts = (cells.usd(one.saving_usd, mark) for one in examples)
        return joined([say("{} ({})", *pair) for pair in zip(names, amounts, strict=True)], ", ")

    if not item.sessions:
        return ""
    sessions = say("It is all in session {}.", key_cells("session", [item.sessions[0].id])[0])
    if item.session_count > 1:
        count = counted(item.session_count, "session")
        sessions = say("Of {}, most is in {}.", count, named("session", item.sessions[:2]))
    prompts = say("The top prompt is {}.", named("prompt", item.prompts[:1]))
    return joined([sessions, prompts if item.prompts else ""])
