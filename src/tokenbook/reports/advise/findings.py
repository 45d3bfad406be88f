"""What the advice comes to, and what it rests on."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, Text, at_least, joined, say
from tokenbook.reports.advise.advice import REPLAY, Worth, listed
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.unpriced_share import unpriced_lead

if TYPE_CHECKING:
    from tokenbook.reports.advise.compute import Advised, Combined

_FEW_RESPONSES = 50
_OVERRIDDEN_BY = {
    "autoCompactWindow": ("CLAUDE_CODE_AUTO_COMPACT_WINDOW",),
    "promptCacheTtl": ("CLAUDE_CODE_PROMPT_CACHE_TTL", "FORCE_PROMPT_CACHING_5M"),
    "subagentPromptCacheTtl": ("FORCE_PROMPT_CACHING_5M",),
}


def findings(result: "Advised") -> Iterator[Finding]:
    totals = result.totals
    if not result.knows_settings:
        yield Finding(
            "tokenbook knows only Claude Code's settings, so here it checks only long pauses.",
            "To see what this work would cost on another model, run: tokenbook whatif",
        )
    elif result.other_responses:
        yield Finding(
            "This advice is only for Claude Code, because tokenbook knows only its settings.",
            f"It leaves out {counted(result.other_responses, 'response')} of other agents. To"
            " look at those, give --source, or run: tokenbook whatif",
        )
    if not totals.responses:
        yield Finding("There are no responses to advise on.")
        return
    yield from _gaps(result)
    cost, responses = measures.cost(totals), counted(totals.responses, "response")
    if result.combined and len(result.combined.codes) > 1:
        yield _combined(result, result.combined)
    elif result.items:
        changes = counted(len(result.items), "change")
        yield Finding(say("{} cost {}. {} may lower that.", responses, cost, changes))
    elif totals.priced_usd and not result.knows_settings:
        yield Finding(say("{} cost {}. Long pauses added little or nothing.", responses, cost))
    elif totals.priced_usd:
        among = " in the responses that have a price" * bool(totals.unpriced_responses)
        yield Finding(
            f"Nothing is worth changing{among}.",
            say("{} cost {}.", responses, cost),
        )


def cautions(result: "Advised", book: Book) -> Iterator[Finding]:
    """What to know before changing a setting."""
    if result.items and (book.query.session or result.totals.responses < _FEW_RESPONSES):
        little = "one session" if book.query.session else "very little history"
        yield Finding(f"This is {little}, so it may not be like your usual work.")
    for key in (key for item in result.items for key in item.advice.settings):
        for name in filter(book.workspace.environ.get, _OVERRIDDEN_BY.get(key, ())):
            yield Finding(f"{name} is set here, and overrides {key}.", "Unset it first.")
    if book.query.redact and any(item.advice.usual_trim for item in result.items):
        yield Finding(
            "The entry for settings.json has placeholders instead of names.",
            "To get an entry that works, run this without --redact.",
        )
    if _hides_a_filter(book) and any(item.whatif or item.trial for item in result.items):
        yield Finding(
            "The commands have placeholders instead of names.",
            "To get commands that work, run this without --redact.",
        )


def _hides_a_filter(book: Book) -> bool:
    if book.redaction is None:
        return False
    asked, hide = book.unredacted.query.where, book.redaction.hide
    return any(hide(key, one) != one for key, values in asked.items() for one in values)


def _gaps(result: "Advised") -> Iterator[Finding]:
    totals = result.totals
    of_all = counted(totals.responses, "response")
    yield from unpriced_lead(totals.unpriced_responses, totals.responses)
    if not totals.cost_usd:
        yield Finding("No advice can be given without a known cost.")
    elif 2 * totals.unfinished_responses > totals.responses:
        count = cells.count(totals.unfinished_responses)
        yield Finding(
            say("The logs have no final count of output tokens for {} of {}.", count, of_all),
            "So the true cost is higher, and a change may be a smaller share of it than is shown.",
        )


def _combined(result: "Advised", combined: "Combined") -> Finding:
    places = {item.advice.code: str(n) for n, item in enumerate(result.items, 1)}
    inside, outside = ([places[c] for c in codes] for codes in (combined.codes, combined.left_out))
    return Finding(
        say(
            "Together, changes {} {} have saved {} of the {} that this work cost.",
            listed(inside),
            "would" if combined.worth.is_sure else "might",
            combined.worth.cell,
            measures.cost(result.totals),
        ),
        joined(
            [
                worth_text(combined.worth, combined.share, combined.weekly_points),
                "The changes affect each other, so this is not the sum of their savings.",
                _left_out(outside),
            ]
        ),
    )


def _left_out(numbers: list[str]) -> str:
    if not numbers:
        return ""
    which = f"change{'s' * (len(numbers) > 1)} {listed(numbers)}"
    return f"It leaves out {which}, for which only the largest possible saving is known."


def worth_text(worth: Worth, share: float, points: float | None) -> Text:
    part = say("{} of the cost", cells.share(share, basis=worth.mark))
    if points is not None:
        limit = cells.number(points, 1, worth.mark)
        part = say("{}, or {} percentage points of your weekly limit", part, limit)
    ends: Text = ""
    low, high = (cells.usd(abs(usd), ESTIMATE) for usd in (worth.low_usd, worth.high_usd))
    if worth.may_cost_more:
        ends = say("It could also cost more: at worst {} more, at best {} less.", low, high)
    elif worth.basis == REPLAY and worth.low_usd != worth.high_usd:
        ends = say("The saving is between {} and {}.", low, high)
    return joined([say("That is {}.", part), ends])


def passed_lines(result: "Advised") -> list[Text]:
    lines: list[Text] = [
        say("{}: {}", one.topic[0].upper() + one.topic[1:], one.reason)
        for one in result.passed
        if one.reason
    ]
    if small := [one.topic for one in result.passed if not one.reason]:
        lines.append(say("Too little to save: {}.", "; ".join(small)))
    return lines


def notes(result: "Advised") -> list[Text]:
    lines: list[Text] = []
    if result.items:
        lines.append(
            "No saving here was measured. ~ marks a replay: your recorded requests, priced again"
            " with the change. ≤ marks the most that you could save. Only a trial, which runs"
            " tasks with and without a change, shows that the work still gets done. No setting was"
            " changed."
        )
    if weekly := result.weekly:
        lines.append(
            say(
                "The points of your weekly limit are an estimate{}. The used part of the limit rose"
                " by {} points while you used {} at list price. The real formula is not public, and"
                " tokenbook cannot see what you use elsewhere.",
                " for an average week" * (weekly.weeks > 1),
                cells.number(weekly.points, 0),
                cells.usd(weekly.cost_usd, at_least(weekly.is_lower_bound)),
            )
        )
    if result.totals.responses:
        lines += measures.caveats(result.totals, result.unpriced_models)
    return lines
