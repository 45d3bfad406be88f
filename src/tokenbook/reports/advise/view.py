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
from tokenbook.reports.advise.advice import listed
from tokenbook.reports.advise.compute import Advised, Example, Item
from tokenbook.reports.advise.findings import passed_lines, worth_text
from tokenbook.reports.advise.scope import DEFAULT_DAYS
from tokenbook.reports.parts.groups import key_cells

QUESTION = "What should I change?"
_SETTINGS_FILE = "Claude Code's settings.json"
_DETAILS = "The advice in detail"
_LINE = 76


def view(result: Advised) -> list[Block]:
    return [Heading(QUESTION, _scope(result)), Findings(result.findings), *_details(result)]


def with_advice(sections: list[Section], result: Advised) -> list[Section]:
    """A document leads with the list, and has the details after its own first section.

    With only other agents, it has advice only if there is something to change.
    """
    if not (result.items or (result.totals.responses and result.knows_settings)):
        return sections
    ranked = [
        Finding(say("{}: {}.", _title(number, item), item.advice.worth.cell), _worth(item))
        for number, item in enumerate(result.items, 1)
    ]
    scope = Notes([_scope(result)] * bool(result.scope))
    lead = Section(QUESTION, [Findings([*result.findings, *ranked]), scope])
    return [lead, *sections[:1], Section(_DETAILS, list(_details(result))), *sections[1:]]


def action_text(item: Item, with_settings: bool = False) -> Text:
    advice = item.advice
    fragment = json.dumps(advice.settings, ensure_ascii=False)
    opening = f"Add {fragment if with_settings else 'the entry below'} to {_SETTINGS_FILE}."
    nested = [
        f'"{key}"' for key, value in advice.settings.items() if isinstance(value, dict | list)
    ]
    keep = f"Keep what the file already has under {listed(nested)}." if nested else ""
    return joined([opening if advice.settings else "", keep, advice.action])


def _scope(result: Advised) -> str:
    if result.is_default_period:
        days = f"your last {DEFAULT_DAYS} days of work"
        return f"Based on {days}: {result.scope}. For another period, give --since."
    return result.scope and f"Based on your history: {result.scope}."


def _title(number: int, item: Item) -> Text:
    doubt = " (could also cost more)" * item.advice.worth.may_cost_more
    return say("{}. {}{}", str(number), item.advice.title, doubt)


def _worth(item: Item) -> Text:
    return worth_text(item.advice.worth, item.share, item.weekly_points)


def _details(result: Advised) -> Iterator[Block]:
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
        "Replay it (roughly)" if advice.usual_trim else "Replay it": item.whatif,
        "Measure it": item.trial,
    }
    lines = [f"  {purpose}: {command}" for purpose, command in commands.items() if command]
    return AdviceCard(
        _title(number, item),
        advice.worth.cell,
        detail=_worth(item),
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
    sessions = say("The saving is in session {}.", key_cells("session", [item.sessions[0].id])[0])
    if item.session_count > 1:
        others = item.session_count - len(item.sessions)
        rest = f", and {others:,} more" * (others > 0)
        sessions = say("The saving is in sessions {}{}.", named("session", item.sessions), rest)
    # With no figure: one prompt can gain more than its session, if another pays for the change.
    prompts = key_cells("prompt", [one.id for one in item.prompts])
    prompt = say("The prompt with the largest saving is {}.", prompts[0]) if prompts else ""
    losing = counted(item.losing_sessions, "other session")
    return joined([sessions, prompt, f"{losing} would cost more." * bool(item.losing_sessions)])
