"""What a trial has spent, and what is left of its cap."""

from collections.abc import Sequence
from typing import NamedTuple

from tokenbook.trial.results import Result


class Spending(NamedTuple):
    known: float | None  # None if there were runs, and none of them has a cost
    unsure_runs: int  # their cost is unknown, or only a lower bound
    held_back: float  # an estimate of what those cost beyond `known`
    left: float


def spending(runs: Sequence[Result], cap: float, planned: int) -> Spending:
    """An unsure run counts as the most expensive so far, or else as an even share of the cap."""
    costs = [one.cost_usd for one in runs if one.cost_usd is not None]
    unsure = [one for one in runs if not one.has_full_cost]
    assumed = max(costs, default=0) or cap / planned
    held_back = sum(assumed - (one.cost_usd or 0) for one in unsure)
    known = sum(costs) if costs or not runs else None
    return Spending(known, len(unsure), held_back, cap - sum(costs) - held_back)
