"""A plan's use as blocks, and its public keys."""

from tokenbook.core.numbers import AT_LEAST, counted
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.measures import Measures
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Heading, Headline, Headlines, Notes
from tokenbook.present.cells import ESTIMATE, Cell, Text, at_least, joined, say
from tokenbook.present.data import Fields, Record
from tokenbook.reports.parts import plan
from tokenbook.reports.parts.measures import COST_BASIS, lower_bound_notes
from tokenbook.reports.parts.plan import PlanUse

_WITHHELD = {
    plan.TOO_EARLY: f"the cycle is less than {plan.LEAST_DAYS} days old",
    plan.TOO_FEW_DAYS: f"fewer than {plan.LEAST_DAYS} days of the cycle have responses",
    plan.UNPRICED: "most responses have no price",
}
_LEFT_OUT = {
    plan.OTHER_AGENTS: "in other agents",
    plan.OTHER_SELLERS: "on models from other makers or sellers",
    plan.FUTURE: "dated in the future",
    plan.OTHER_PEOPLE: "from other machines",
}
_AMOUNT = Fields("responses", "cost_usd", "is_lower_bound")
_PLAN = Fields(
    "fee_usd",
    "used_usd",
    "source",
    "machines",
    first_day="cycle.first_day",
    last_day="cycle.last_day",
    responses=lambda one: one.used and one.used.responses,
    is_lower_bound=lambda one: bool(one.used and one.used.is_lower_bound),
    share_of_fee=lambda one: one.share_of_fee(one.used_usd),
    projected_usd="projection.usd",
    pace_since="projection.pace_since",
    projection_withheld="projection.withheld",
    left_out=lambda one: {why: _AMOUNT.of(amount) for why, amount in one.left_out.items()},
    cost_basis=lambda _: COST_BASIS,
)


def plan_data(use: PlanUse) -> Record:
    return _PLAN.of(use) | {"notes": plan_notes(use)}


def plan_blocks(use: PlanUse) -> list[Block]:
    return [Heading("Plan", cycle_words(use)), *plan_figures(use)]


def cycle_words(use: PlanUse) -> str:
    return f"billing cycle from {use.cycle.first_day} through {use.cycle.last_day}"


def plan_figures(use: PlanUse) -> list[Block]:
    if use.used is None:
        return [Notes(plan_notes(use))]
    share = cells.share(use.share_of_fee(use.used_usd), basis=at_least(use.used.is_lower_bound))
    against: Text = "" if share.value is None else say("{} of the fee", share)
    items = [
        Headline("Fee", cells.usd(use.fee_usd, decimals=2)),
        Headline("Used, at list price", _value(use.used), remark=against),
        _projection(use),
    ]
    return [Headlines(items), Notes(plan_notes(use))]


def _projection(use: PlanUse) -> Headline:
    ahead = use.projection
    figure = cells.usd(ahead.usd, ESTIMATE, 2, unknown="not yet")
    if ahead.withheld:
        return Headline("Projection", figure, remark=_WITHHELD[ahead.withheld])
    share = cells.share(use.share_of_fee(ahead.usd), basis=ESTIMATE)
    remark = say("{} of the fee, at the pace since {}", share, str(ahead.pace_since))
    return Headline("Projection", figure, remark=remark)


def plan_notes(use: PlanUse) -> list[Text]:
    agent = titles([use.source])
    if use.used is None:
        return [f"The plan covers your own {agent} logs. To see it, leave out --source and --dir."]
    where = ", ".join(use.machines) or "this machine"
    notes: list[Text] = [
        f"Counted: {counted(use.used.responses, 'response')} of {agent} on {where}, in dollars at"
        " list price. The logs do not show if an API key paid for some of them."
    ]
    if use.is_filtered:
        notes.append("Filters and the chosen period do not change the plan's figures.")
    parts: list[Text] = [
        say("{} " + words, _value(use.left_out[why]))
        if use.left_out[why].priced_responses
        else f"{counted(use.left_out[why].responses, 'unpriced response')} {words}"
        for why, words in _LEFT_OUT.items()
        if why in use.left_out
    ]
    if parts:
        advice = " If they are yours, list them with this machine under [people] in config.toml."
        ending = advice if plan.OTHER_PEOPLE in use.left_out else ""
        notes.append(say("Not counted: {}." + ending, joined(parts, "; ")))
    notes += lower_bound_notes(use.used)
    if unpriced := use.used.unpriced_responses:
        notes.append(
            f"{AT_LEAST} means at least: there is no price for {counted(unpriced, 'response')}."
        )
    if use.used.is_lower_bound and use.projection.usd is not None:
        notes.append("So the projection is too low.")
    return notes


def _value(of: Measures) -> Cell:
    return cells.usd(of.cost_usd, at_least(of.is_lower_bound), 2, unknown="unpriced")
