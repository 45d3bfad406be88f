"""What came of a change, in sentences."""

from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.engine.book.abilities import titles
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, Cell, Text, joined, say
from tokenbook.reports.advise.advice import Worth
from tokenbook.reports.advise.follow_up import (
    IN_EFFECT,
    LEAST_SESSIONS,
    NOT_IN_EFFECT,
    TOO_EARLY,
    Compared,
    Outcome,
    Side,
)
from tokenbook.trial.statistics import INCONCLUSIVE

_VERDICTS = {
    TOO_EARLY: f"It is too early to call that a difference: each side needs {LEAST_SESSIONS}"
    " sessions.",
    INCONCLUSIVE: "Your sessions vary too much to call that a difference.",
}


def finding(outcome: Outcome, names_agent: bool) -> Finding:
    change = outcome.change
    agent = f"{titles([change.source])}: " if names_agent else ""
    project = "one project" if outcome.is_redacted else change.project
    when = f"{outcome.when:%Y-%m-%d}"
    place = say("{} in {}", when, cells.name(project)) if change.project else when
    statement = say("{}{} ({}): {}.", agent, change.title, place, outcome.status)
    return Finding(statement, joined(list(sentences(outcome))))


def sentences(outcome: Outcome) -> Iterator[Text]:
    if not outcome.is_set:
        cause = say(": {} says otherwise", outcome.obstacle) if outcome.obstacle else ""
        yield say("Your settings no longer have it in force{}.", cause)
    yield effect(outcome)
    yield from map(_measurement, outcome.measured)
    if outcome.saving:
        yield _without(outcome.saving, outcome.sessions_for)
        yield from filter(None, [outcome.check.assumes])
    elif outcome.status == IN_EFFECT:
        yield "What it saved is unknown until that figure is clearly lower."
    yield from harms(outcome)
    if has_harm(outcome) or outcome.status == NOT_IN_EFFECT:
        there = ", in that project" if outcome.change.project else ""
        yield f"To take it back{there}: {outcome.undo_command}"
    elif outcome.harmless:
        names = " or in ".join(one.quantity.lower().partition(",")[0] for one in outcome.harmless)
        yield f"There is no sign of harm in {names}."


def effect(outcome: Outcome) -> str:
    check, telling = outcome.check, outcome.sessions_for + outcome.sessions_against
    of_all = counted(telling, "session")
    since = f"{of_all} since" if telling == outcome.sessions else f"{of_all} that could show it"
    if outcome.status == IN_EFFECT:
        return f"In {outcome.sessions_for} of {since}, {check.effect}."
    if outcome.status == NOT_IN_EFFECT:
        return (
            f"In {outcome.sessions_against} of {since}, {check.no_effect}. A flag, a project's"
            " settings or a choice in the session may override it."
        )
    if not outcome.sessions:
        return "Your history has no session since. A change takes effect in new sessions."
    if outcome.sessions_for and outcome.share_before:
        return (
            f"In {outcome.sessions_for} of {since}, {check.effect}. But that was so in"
            f" {outcome.share_before:.0%} of the sessions before, so it may be chance."
        )
    return f"{counted(outcome.sessions, 'session')} began since. It takes {check.waits_for}."


def has_harm(outcome: Outcome) -> bool:
    return next(harms(outcome), None) is not None


def harms(outcome: Outcome) -> Iterator[Text]:
    for one in outcome.harms:
        yield say("A sign of harm: {}", _figures(one, one.quantity[0].lower() + one.quantity[1:]))
    if outcome.saving and outcome.saving.high_usd < 0:
        yield "A sign of harm: the change has cost you money."


def _measurement(one: Compared) -> Text:
    return joined([_figures(one, one.quantity), _VERDICTS.get(one.verdict or "", "")])


def _figures(one: Compared, quantity: str) -> Text:
    def side(of: Side) -> Text:
        counts = [counted(of.count, one.counted)]
        if of.sessions is not None and one.counted != "session":
            counts.append(counted(of.sessions, "session"))
        return say("{} ({})", _cell(of.value, one.unit), " in ".join(counts))

    return say("{}: {} before, and {} since.", quantity, side(one.before), side(one.after))


def _cell(value: float | None, unit: str) -> Cell:
    if unit == "usd":
        return cells.usd(value, decimals=4)
    if unit in ("tokens", "characters"):
        return cells.count(value)
    return cells.number(value, 2 if unit == "points" else 1)


def _without(saving: Worth, sessions: int) -> Text:
    start = f"In a replay without it, {'that session' if sessions == 1 else 'those sessions'} cost"
    low, high = (cells.usd(abs(usd), ESTIMATE) for usd in (saving.low_usd, saving.high_usd))
    if saving.low_usd < 0 < saving.high_usd:
        return say("{} between {} less and {} more.", start, low, high)
    way = "less" if saving.saving_usd < 0 else "more"
    if saving.low_usd == saving.high_usd:
        return say("{} {} {}.", start, low, way)
    return say(
        "{} between {} and {} {}.", start, *((high, low) if way == "less" else (low, high)), way
    )
