"""What the advice comes to, and what it rests on."""

from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.book import Book
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, Text, at_least, joined, say
from tokenbook.reports.advise.advice import REPLAY, Passed, Worth, listed
from tokenbook.reports.advise.result import Advised, Combined, Item
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.unpriced_share import unpriced_lead

_FEW_RESPONSES = 50


def findings(result: Advised) -> Iterator[Finding]:
    totals = result.totals
    if not totals.responses:
        yield Finding("There are no responses to advise on.")
        return
    yield from _gaps(result)
    cost = say("{} cost {}.", counted(totals.responses, "response"), measures.cost(totals))
    if result.combined and len(result.combined.items) > 1:
        yield _combined(result, result.combined)
    elif result.items:
        yield Finding(say("{} {} may lower that.", cost, counted(len(result.items), "change")))
    elif totals.priced_usd:
        is_partial = result.other_sources or not all(one.is_checked for one in result.passed)
        among = ", of what could be checked" if is_partial or totals.unpriced_responses else ""
        yield Finding(f"Nothing {'more ' if result.applied else ''}is worth changing{among}.", cost)
    if totals.cost_usd and 2 * totals.unfinished_responses > totals.responses:
        counts = cells.count(totals.unfinished_responses), counted(totals.responses, "response")
        yield Finding(
            say("The logs have no final count of output tokens for {} of {}.", *counts),
            "So the true cost is higher, and a change may be a smaller share of it than is shown.",
        )
    if result.other_sources:
        yield Finding(
            f"tokenbook does not know the settings of {titles(result.other_sources)}, so there it"
            " checks only pauses and other habits.",
            "To see what that work would cost on another model, run: tokenbook whatif",
        )


def cautions(result: Advised, book: Book) -> Iterator[Finding]:
    """What to know before changing a setting."""
    if result.items and (book.query.session or result.totals.responses < _FEW_RESPONSES):
        little = "one session" if book.query.session else "very little history"
        yield Finding(f"This is {little}, so it may not be like your usual work.")
    for item in result.items:
        if (obstacle := item.obstacle) and not book.query.redact:
            which = f"change {result.numbers([item])[0]}"
            if obstacle.file is None:
                name = obstacle.keys[-1]
                yield Finding(f"{name} is set here, and overrides {which}.", "Unset it first.")
            else:
                yield Finding(say("{} overrides {}.", obstacle.place, which))
    if book.query.redact and any(item.advice.code == "unused_start_up" for item in result.items):
        yield Finding(
            "The entry for the settings has placeholders instead of names.",
            "To get an entry that works, run this without --redact.",
        )


def _gaps(result: Advised) -> Iterator[Finding]:
    totals = result.totals
    yield from unpriced_lead(totals.unpriced_responses, totals.responses)
    if totals.cost_usd is None:
        yield Finding("No advice can be given without a known cost.")
    elif not totals.cost_usd:
        yield Finding("The responses with a known price cost nothing, so there is no advice.")


def _changes(result: Advised, items: list[Item]) -> str:
    return f"{'change' if len(items) == 1 else 'changes'} {listed(result.numbers(items))}"


def _combined(result: Advised, combined: Combined) -> Finding:
    trade_offs = [one for one in combined.items if one.advice.trades_quality]
    which = "would" if combined.worth.is_sure and not trade_offs else "might"
    statement = say(
        "Together, {} {} have saved {}.",
        *(_changes(result, combined.items), which),
        stake(combined.worth, combined.weekly_points),
    )
    share = cells.share(combined.share, basis=combined.worth.mark)
    lines: list[Text] = [
        say("That is {} of the {} that this work cost.", share, measures.cost(result.totals)),
        _ends(combined.worth),
    ]
    if trade_offs and (same := result.same_work):
        lines.append(say("With no risk to the quality of the work, it is {}.", same.worth.cell))
    elif trade_offs:
        lines.append("All of it is paid for with a risk to the quality of the work.")
    if result.is_detailed:
        lines.append("The changes affect each other, so this is not the sum of their savings.")
        if combined.left_out:
            lines.append(
                f"It leaves out {_changes(result, combined.left_out)}, for which only the largest"
                " possible saving is known."
            )
    return Finding(statement, joined(lines))


def stake(worth: Worth, points: float | None) -> Text:
    """A subscriber pays in points of a limit, so those come first."""
    if points is None:
        return worth.cell
    limit = cells.share(points / 100, 1, worth.mark)
    return say("{} of your weekly limit ({})", limit, worth.cell)


def worth_text(item: Item) -> Text:
    worth = item.advice.worth
    share = cells.share(item.share, basis=worth.mark)
    return joined([say("That is {} of the cost.", share), _ends(worth)])


def _ends(worth: Worth) -> Text:
    low, high = (cells.usd(abs(usd), ESTIMATE) for usd in (worth.low_usd, worth.high_usd))
    if worth.may_cost_more:
        return say("It could also cost more: at worst {} more, at best {} less.", low, high)
    if worth.basis == REPLAY and worth.low_usd != worth.high_usd:
        return say("The saving is between {} and {}.", low, high)
    return ""


def agent_of(result: Advised, source: str) -> str:
    return f"{titles([source])}: " if result.names_agents else ""


def passed_lines(result: Advised, is_detailed: bool) -> Iterator[Text]:
    def topics(some: list[Passed]) -> str:
        return "; ".join(one.topic for one in some)

    for source in dict.fromkeys(one.source for one in result.passed):
        own, agent = (
            [one for one in result.passed if one.source == source],
            agent_of(result, source),
        )
        if is_detailed:
            for one in own:
                if one.reason:
                    yield say("{}{}: {}", agent, one.topic[0].upper() + one.topic[1:], one.reason)
            if small := [one for one in own if not one.reason]:
                yield f"{agent}Too little to save: {topics(small)}."
            continue
        if checked := [one for one in own if one.is_checked]:
            yield f"{agent}No change advised: {topics(checked)}."
        if unchecked := [one for one in own if not one.is_checked]:
            yield f"{agent}Could not be checked: {topics(unchecked)}."


def large_cost_lines(result: Advised, is_detailed: bool) -> Iterator[Text]:
    for one in result.large_costs:
        items = [i for i in result.items if i.source == one.source and i.advice.code in one.codes]
        if is_detailed or not items:
            answer = f"See {_changes(result, items)}." if items else one.reason
            cost = cells.usd(one.cost_usd, ESTIMATE)
            yield say("{}{}: {}. {}", agent_of(result, one.source), one.words, cost, answer)


def notes(result: Advised) -> list[Text]:
    lines: list[Text] = []
    if result.items or any(one.saving for one in result.applied):
        lines.append(
            "No saving here was measured. ~ marks a replay: your recorded requests, priced again"
            " with the change. ≤ marks the most that you could save. Only a trial, which runs"
            " tasks with and without a change, shows that the work still gets done."
        )
    for weekly in result.weekly:
        lines.append(
            say(
                "{}The share of your weekly limit is an estimate{}. The limit rose by {} points"
                " while you used {} at list price. The real formula is not public, and tokenbook"
                " cannot see what you use elsewhere.",
                agent_of(result, weekly.source),
                " for an average week, while dollars are for the whole period"
                if weekly.weeks > 1
                else "",
                cells.number(weekly.points, 0),
                cells.usd(weekly.cost_usd, at_least(weekly.is_lower_bound)),
            )
        )
    if result.totals.responses:
        lines += measures.caveats(result.totals, result.unpriced_models, has_tokens=False)
    return lines
