"""What is said before and while a trial runs: its plan, and what it has spent."""

from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.cells import Cell, Text, at_least, say
from tokenbook.trial.results import Result
from tokenbook.trial.runner import Runner, Spending
from tokenbook.trial.statistics import LEAST_TASKS


def plan_lines(runner: Runner) -> Iterator[Text]:
    one, left = runner.trial, runner.remaining()
    yield f"Repository: {one.repository}"
    yield f"Program:    {runner.program}"
    yield "Tasks:      " + ", ".join(
        f"{task.name} ({runner.commit_of(task.name)[:7]})" for task in one.tasks
    )
    arms = ", ".join(arm.name for arm in one.arms)
    yield f"Arms:       {arms} (the set-ups to compare; the first is the baseline)"
    yield f"Runs:       {len(left):,} to do, of {one.runs:,}"
    yield say("Cap:        {}, of which {} is spent", cells.usd(one.cap_usd), _spent(runner.spent))
    if unsure := held_back(runner.spent):
        yield say("Unknown:    {}", unsure)
    added = [*filter(None, [one.permission_mode]), *one.allowed_tools]
    added += [f"the settings of {arm.name}" for arm in one.arms if arm.settings]
    yield f"Permission: what your settings allow{', and ' + ', '.join(added) if added else ''}"
    yield f"Results:    {runner.path}"
    yield from (
        f"Check:      {check}" for check in dict.fromkeys(task.check for task in one.tasks) if check
    )
    if cut := runner.interrupted:
        yield f"Interrupted earlier: {counted(len(cut), 'run')}, whose known cost counts as spent."
    if len(one.tasks) < LEAST_TASKS:
        yield f"With fewer than {LEAST_TASKS} tasks, every result will be inconclusive."


def progress_line(result: Result, spent: Spending) -> Text:
    outcome = (
        result.error_in_words
        or {True: "passed", False: "check failed", None: "done"}[result.passed]
    )
    cost = cells.usd(result.cost_usd, at_least(result.is_lower_bound("cost_usd")))
    what = f"{result.task}, {result.arm}, repeat {result.repeat}"
    return say("{}: {}, {}; {} so far", what, cost, outcome, _spent(spent))


def held_back(spent: Spending) -> Text:
    """Empty if every cost is known."""
    if not spent.unsure_runs:
        return ""
    held = say(", so an estimated {} more counts against the cap", cells.usd(spent.held_back))
    runs = counted(spent.unsure_runs, "run")
    return say("The full cost of {} is unknown{}.", runs, held if spent.held_back else "")


def _spent(spent: Spending) -> Cell:
    return cells.usd(spent.known, at_least(spent.unsure_runs))
