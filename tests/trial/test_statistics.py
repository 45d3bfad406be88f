import math
import random

import pytest
from scipy import stats

from tokenbook.trial.comparison import compare
from tokenbook.trial.results import Result
from tokenbook.trial.statistics import relative_change, t_critical

TRIALS = 4000


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 9, 29, 100, 5001])
def test_critical_values_against_scipy(degrees):
    assert t_critical(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-9)


@pytest.mark.parametrize("tasks", [3, 8, 41])
def test_the_interval_against_scipy(tasks):
    rng = random.Random(tasks)
    pairs = [(rng.lognormvariate(0, 1), rng.lognormvariate(-0.3, 1)) for _ in range(tasks)]
    baseline, arm = ([math.log(pair[side]) for pair in pairs] for side in (0, 1))
    expected = stats.ttest_rel(arm, baseline).confidence_interval()
    found = relative_change(pairs)
    assert found.change == pytest.approx(stats.gmean([b / a for a, b in pairs]) - 1)
    assert (found.low, found.high) == pytest.approx([math.expm1(end) for end in expected])


def test_the_number_of_tasks_that_would_do_gives_four_in_five():
    logs = [-0.2 + 0.4 * n for n in (-1, 0, 1)]
    needed = relative_change([(1, math.exp(value)) for value in logs]).tasks_needed
    power = stats.nct.sf(stats.t.ppf(0.975, needed - 1), needed - 1, 0.2 / 0.4 * math.sqrt(needed))
    assert 0.79 < power < 0.83


def test_rounding_noise_is_no_verdict():
    assert relative_change([(0.3, 0.1 + 0.2)] * 9).verdict == "inconclusive"


def simulate(tasks, ratio, noise):
    """The share of trials with a verdict, and the share whose interval holds the true change."""
    rng, claimed, covered = random.Random(f"{tasks} {ratio}"), 0, 0
    for _ in range(TRIALS):
        pairs = []
        for _ in range(tasks):
            size, effect = (
                rng.lognormvariate(0, 1.5),
                ratio * rng.lognormvariate(0, 0.2 * (ratio != 1)),
            )
            pairs.append(
                [size * factor * sum(noise(rng) for _ in range(3)) / 3 for factor in (1, effect)]
            )
        found = relative_change(pairs)
        claimed += found.verdict != "inconclusive"
        covered += found.low <= ratio - 1 <= found.high
    return claimed / TRIALS, covered / TRIALS


NOISES = {
    "log-normal": lambda rng: rng.lognormvariate(0, 1),
    "pareto": lambda rng: rng.paretovariate(1.5),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("tasks", [5, *(pytest.param(n, marks=pytest.mark.long) for n in (10, 30))])
def test_false_claims_and_coverage_with_heavy_tails(tasks, noise):
    false_claims, coverage = (
        simulate(tasks, 1, NOISES[noise])[0],
        simulate(tasks, 0.7, NOISES[noise])[1],
    )
    print(f"{noise}, {tasks} tasks: false claims {false_claims:.1%}, coverage {coverage:.1%}")
    assert false_claims <= 0.06 and coverage >= 0.93


def test_repeats_are_not_evidence():
    runs = [
        Result(task=task, arm=arm, repeat=str(n), cost_usd=cost + n / 1000)
        for task in "ab"
        for arm, cost in (("baseline", 2), ("cheap", 1))
        for n in range(100)
    ]
    cost = compare(runs, None).comparisons[0].metrics["cost_usd"]
    assert (cost.verdict, cost.tasks, cost.low) == (
        "inconclusive",
        2,
        None,
    ) and cost.tasks_needed >= 3
