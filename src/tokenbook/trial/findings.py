"""What a trial's comparisons show, and what they leave out."""

from collections import defaultdict
from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Cell, Text, at_least, joined, say
from tokenbook.trial.comparison import Comparison, Link
from tokenbook.trial.statistics import INCONCLUSIVE, LEAST_TASKS, LOWER, Change

MEASURE_NAMES = {
    "cost_usd": "Cost",
    "output_tokens": "Output",
    "input_tokens": "Input",
    "cache_write_tokens": "Cache write",
    "cache_read_tokens": "Cache read",
    "turns": "Agent steps",  # Claude Code's own count, which need not equal our responses
    "seconds": "Time",
}


def findings(one: Comparison, baseline: str) -> Iterator[Finding]:
    cost = one.metrics["cost_usd"]
    spread = say("{}, over {}.", interval(cost), counted(cost.tasks, "task"))
    needed = (
        f"About {cost.tasks_needed} tasks would be enough."
        if cost.tasks_needed
        else "A change of 10% or more would probably have shown."
    )
    if one.quality.has_only_failures or one.baseline_quality.has_only_failures:
        needed = ""  # more tasks would not help
        yield _nothing_passed(one, baseline)
    if not one.tasks:
        yield Finding(
            f"Nothing can be compared: no task was run with both {one.arm} and {baseline}."
        )
    elif cost.tasks < LEAST_TASKS and cost.tasks < one.tasks:
        missing = f"{one.tasks - cost.tasks} of {counted(one.tasks, 'task')}"
        yield Finding(
            f"The cost cannot be judged: in {missing}, it is unknown or 0 for an arm.",
            f"At least {LEAST_TASKS} tasks need a cost_usd in both arms.",
        )
    elif cost.tasks < LEAST_TASKS:
        yield Finding(f"Inconclusive: too few tasks to judge the cost ({cost.tasks}).", needed)
    elif cost.verdict == INCONCLUSIVE:
        yield Finding(say("Inconclusive: the 95% interval for the cost is {}", spread), needed)
    else:
        amount = cells.share(abs(cost.change or 0), _decimals(cost.change))
        subject = "The typical task's cost" if one.totals_disagree else "Cost"
        statement = say("{} was {} {} with {}.", subject, amount, cost.verdict, one.arm)
        yield Finding(statement, say("The 95% interval is {}", spread))
    if one.total_usd is not None:
        yield _totals(one, baseline)
    if one.passes_less:
        rates = (cells.share(side.pass_rate) for side in (one.quality, one.baseline_quality))
        yield Finding(
            say("It passed less often than {}: {} against {}.", baseline, *rates),
            "An arm that is cheaper because it fails is no saving."
            if cost.verdict == LOWER
            else "",
        )
    elif cost.verdict == LOWER and one.quality.unsure_cost_runs:
        runs = counted(one.quality.unsure_cost_runs, "run")
        yield Finding(f"Its full cost is unknown in {runs}, so this is not yet a saving.")
    elif cost.verdict == LOWER and one.quality.pass_rate == 0:
        yield Finding("The work was not done, so the lower cost is no saving.")
    elif cost.verdict == LOWER and not (one.is_saving or one.totals_disagree):
        runs = f" in {counted(one.unchecked_runs, 'run')}" if one.quality.pass_rate else ""
        yield Finding(f"No check shows that the work was done{runs}, so this is not yet a saving.")


def _nothing_passed(one: Comparison, baseline: str) -> Finding:
    """It comes first, because the cost of work that was never done says little."""
    sides = {baseline: one.baseline_quality, one.arm: one.quality}
    failed = {name: side for name, side in sides.items() if side.has_only_failures}
    runs = sum(side.runs - side.unchecked_runs or side.runs for side in failed.values())
    which = "run" if runs == sum(side.runs for side in failed.values()) else "checked run"
    return Finding(
        f"Every {which} of {' and '.join(failed)} failed ({counted(runs, 'run')}).",
        "Find out why before you run more tasks. The columns status and error may tell.",
    )


def _totals(one: Comparison, baseline: str) -> Finding:
    ours = cells.usd(one.total_usd, at_least(one.quality.cost_is_lower_bound))
    theirs = cells.usd(one.baseline_total_usd, at_least(one.baseline_quality.cost_is_lower_bound))
    verdict = ", so this is no saving" if one.metrics["cost_usd"].verdict == LOWER else ""
    return Finding(
        say(
            "One run of every task cost {} with {}, and {} with {}.",
            ours,
            one.arm,
            theirs,
            baseline,
        ),
        f"The total did not move the same way as the typical task{verdict}."
        if one.totals_disagree
        else "",
    )


def caveats(one: Comparison) -> Iterator[str]:
    if one.unpaired_tasks:
        yield f"Left out, because only one arm ran them: {', '.join(one.unpaired_tasks)}."
    for measure, tasks in one.left_out.items():
        which = ", ".join(tasks)
        yield f"{MEASURE_NAMES[measure]} leaves out the tasks where it is unknown or 0: {which}."
    for measure, count in one.unknown_runs.items():
        runs = counted(count, "run")
        yield f"{MEASURE_NAMES[measure]} is unknown in {runs}, which the averages leave out."
    partial: defaultdict[int, list[str]] = defaultdict(list)
    for measure, count in one.lower_bound_runs.items():
        partial[count].append(MEASURE_NAMES[measure].lower())
    for count, names in partial.items():
        yield (
            f"In {counted(count, 'run')}, these figures may be too low, and the averages use them"
            f" as they are: {', '.join(names)}."
        )
    if one.quality.statuses or one.baseline_quality.statuses:
        yield "Runs that ended badly count as failures. Their known use is included."


def link_line(link: Link) -> Text:
    """A trial in one line, for its mode's report."""
    one = link.comparison
    results: list[Text] = [
        say(
            "{} {} (95% interval {}, {})",
            *(MEASURE_NAMES[measure].lower(), change_cell(change.change)),
            *(interval(change), change.verdict),
        )
        for measure, change in list(one.metrics.items())[:2]
    ]
    signs = {
        " It passed less often.": one.passes_less,
        " The total cost does not follow the typical task's.": one.totals_disagree,
        " Some runs' figures are only lower bounds.": one.lower_bound_runs,
    }
    doubts = "".join(doubt for doubt, holds in signs.items() if holds)
    which = f"{link.mode} against {link.baseline}, {counted(one.tasks, 'task')}, {link.date}"
    return say("Trial of {}: {}.{}", which, joined(results, "; "), doubts)


def interval(change: Change) -> Text:
    low = change_cell(change.low)
    return low if change.low is None else say("{} to {}", low, change_cell(change.high))


def change_cell(change: float | None) -> Cell:
    return cells.change(change, _decimals(change))


def _decimals(change: float | None) -> int:
    """Enough that a small change does not read as none."""
    size = abs(change or 1)
    return 0 if size >= 0.01 else 1 if size >= 0.001 else 2
