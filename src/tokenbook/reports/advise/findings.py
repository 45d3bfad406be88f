"""What the advice comes to, and what it rests on."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, Text, joined, say
from tokenbook.reports.advise.advice import REPLAY, Worth
from tokenbook.reports.advise.scope import LEAST_SHARE
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.groups import key_cells

if TYPE_CHECKING:
    from tokenbook.reports.advise.compute import Advised, Combined

_MUCH = 0.25  # of the responses: a gap this large is said before any advice


def findings(result: "Advised") -> Iterator[Finding]:
    totals = result.totals
    if result.other_responses:
        yield Finding(
            "This advice is for Claude Code alone.",
            f"It leaves out {counted(result.other_responses, 'response')} of other agents. To"
            " replay those on another model, see: tokenbook whatif",
        )
    if not totals.responses:
        yield Finding("There are no responses of Claude Code to advise on.")
        return
    yield from _gaps(result)
    cost, responses = measures.cost(totals), counted(totals.responses, "response")
    if result.combined and len(result.combined.codes) > 1:
        yield _combined(result, result.combined)
    elif result.items:
        changes = counted(len(result.items), "change")
        yield Finding(say("{} cost {}. {} may lower that.", responses, cost, changes))
    elif totals.priced_usd:
        yield Finding(
            "Nothing is worth changing.",
            say("{} cost {}.", responses, cost),
        )


def _gaps(result: "Advised") -> Iterator[Finding]:
    totals = result.totals
    of_all = counted(totals.responses, "response")
    if totals.unpriced_responses > _MUCH * totals.responses:
        models = joined([*key_cells("model", result.unpriced_models)], ", ")
        count = cells.count(totals.unpriced_responses)
        rest = "The figures cover only the rest" if totals.priced_usd else "No advice can be priced"
        yield Finding(
            say("There is no price for {} of {}: {}.", count, of_all, models),
            f"{rest}. To add rates, see: tokenbook prices",
        )
    if totals.priced_usd and totals.unfinished_responses > _MUCH * totals.responses:
        count = cells.count(totals.unfinished_responses)
        yield Finding(
            say("The transcripts lack the final output count of {} of {}.", count, of_all),
            "So the true cost is higher, and a change may be a smaller share of it than is shown.",
        )


def _combined(result: "Advised", combined: "Combined") -> Finding:
    places = {item.advice.code: str(n) for n, item in enumerate(result.items, 1)}
    inside, outside = ([places[c] for c in codes] for codes in (combined.codes, combined.left_out))
    return Finding(
        say(
            "Together, changes {} would have cut {} by {}.",
            listed(inside),
            measures.cost(result.totals),
            combined.worth.cell,
        ),
        joined(
            [
                say(
                    "That is {}.",
                    worth_text(combined.worth, combined.share, combined.weekly_points),
                ),
                "They overlap, so they were replayed together.",
                f"This leaves out {listed(outside)}, for which only an upper bound is known."
                if outside
                else "",
            ]
        ),
    )


def worth_text(worth: Worth, share: float, points: float | None) -> Text:
    parts: list[Text] = [say("{} of the cost", cells.share(share, basis=worth.mark))]
    if worth.basis == REPLAY and worth.low_usd != worth.high_usd:
        parts[0] = say(
            "{} ({} to {})", parts[0], cells.usd(worth.low_usd), cells.usd(worth.high_usd)
        )
    if points is not None:
        parts.append(say("or {} points of each week's limit", cells.number(points, 1, worth.mark)))
    return joined(parts, ", ")


def passed_lines(result: "Advised") -> list[Text]:
    lines: list[Text] = [
        say("{}: {}", one.topic[0].upper() + one.topic[1:], one.reason)
        for one in result.passed
        if one.reason
    ]
    if small := [one.topic for one in result.passed if not one.reason]:
        lines.append(say("Under {} to gain: {}.", cells.share(LEAST_SHARE), "; ".join(small)))
    return lines


def notes(result: "Advised") -> list[Text]:
    lines: list[Text] = []
    if result.items:
        lines.append(
            "No saving here was measured: ~ is a replay of your recorded requests, and ≤ is an"
            " upper bound. Only a trial shows that the work is still done. No setting was changed."
        )
    if weekly := result.weekly:
        lines.append(
            say(
                "Points are an estimate: your weekly limit rose by {} points while you used {} at"
                " list price. Its real formula is not public, and use elsewhere is not seen.",
                cells.number(weekly.points, 0),
                cells.usd(weekly.cost_usd, ESTIMATE if result.totals.is_lower_bound else "exact"),
            )
        )
    if result.totals.responses:
        lines += measures.caveats(result.totals, result.unpriced_models)
    return lines


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
