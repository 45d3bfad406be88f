"""The ranked advice: for each item, why, what to do and at what risk."""

import json
from collections.abc import Iterator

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
from tokenbook.reports.advise.compute import Advised, Example, Item
from tokenbook.reports.advise.findings import passed_lines, worth_text
from tokenbook.reports.parts.groups import key_cells

QUESTION = "What should I change?"
_SETTINGS_FILE = "Claude Code's settings.json"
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
    opening = f"Add {fragment if with_settings else 'the entry below'} to {_SETTINGS_FILE}."
    return joined([opening if advice.settings else "", advice.action])


def _scope(result: Advised) -> str:
    return result.scope and f"Based on your history: {result.scope}."


def _body(result: Advised) -> Iterator[Block]:
    yield Findings(result.findings)
    for number, item in enumerate(result.items, 1):
        yield _card(number, item)
    if passed := passed_lines(result):
        yield Heading("Not worth changing")
        yield Notes(passed)
    if result.notes:
        yield Notes(result.notes)


def _card(number: int, item: Item) -> AdviceCard:
    advice = item.advice
    points = [
        Finding("Why:", joined([advice.evidence, _where(item)])),
        Finding("What to do:", action_text(item)),
        Finding("Risk:", advice.risk),
    ]
    commands = {
        "Replay it roughly" if advice.usual_trim else "Replay it": item.whatif,
        "Measure it": item.trial,
    }
    lines = [f"  {purpose}: {command}" for purpose, command in commands.items() if command]
    return AdviceCard(
        say("{}. {}", str(number), advice.title),
        advice.worth.cell,
        detail=say("That is {}.", worth_text(advice.worth, item.share, item.weekly_points)),
        evidence=[Findings(points), *([Verbatim(lines)] if lines else [])],
        snippet=_snippet(advice.settings),
        snippet_place="For settings.json:",
    )


def _snippet(settings: dict[str, object]) -> str:
    """On one line, or else with a line for each key."""
    text = json.dumps(settings, ensure_ascii=False)
    if len(text) > _LINE and len(settings) > 1:
        entries = (f"  {_snippet({key: value})[1:-1]}" for key, value in settings.items())
        text = "{\n" + ",\n".join(entries) + "\n}"
    return text if settings else ""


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
        sessions = say("Of {}, these gain most: {}.", count, named("session", item.sessions[:2]))
    prompts = say("The prompt that gains most is {}.", named("prompt", item.prompts[:1]))
    return joined([sessions, prompts if item.prompts else ""])
