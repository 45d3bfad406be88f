"""A trial's plan and its results."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import to_builtins
from msgspec.structs import asdict

from tokenbook.core import numbers
from tokenbook.present.blocks import (
    Block,
    Column,
    Document,
    Findings,
    Heading,
    Intervals,
    Notes,
    Section,
    Table,
)
from tokenbook.present.media import Output
from tokenbook.reports.parts.measures import known, money
from tokenbook.trial.comparison import Comparison, TrialReport
from tokenbook.trial.links import Link
from tokenbook.trial.results import Result
from tokenbook.trial.spending import Spending
from tokenbook.trial.statistics import INCONCLUSIVE, LEAST_TASKS, LOWER, Change

if TYPE_CHECKING:  # a mode's report cites trials, and should not load what runs them
    from tokenbook.trial.runner import Runner

_NAMES = {
    "cost_usd": "Cost",
    "output_tokens": "Output",
    "input_tokens": "Input",
    "cache_write_tokens": "Cache write",
    "cache_read_tokens": "Cache read",
    "turns": "Turns",
    "seconds": "Time",
}
_PLOT_CELLS = 21
_METHOD = (
    "Changes are geometric means of each task's ratio, with 95% t intervals."
    " Repeats of a task count as one."
)


def trial_output(report: TrialReport) -> Output:
    comparisons = [
        to_builtins(one)
        | {"is_saving": one.is_saving, "pass_rate": one.quality.pass_rate}
        | {"cost_per_passed_task_usd": one.quality.cost_per_passed_task_usd}
        for one in report.comparisons
    ]
    rows = [
        {"arm": one.arm, "measure": measure, **asdict(change)}
        for one in report.comparisons
        for measure, change in one.metrics.items()
    ]
    notes = [
        " ".join(pair) for one in report.comparisons for pair in _findings(one, report.baseline)
    ]
    data = {
        "baseline": report.baseline,
        "comparisons": comparisons,
        "capped_runs": report.capped_runs,
        "notes": notes,
    }

    def blocks() -> list[Block]:
        shown: list[Block] = []
        for one in report.comparisons:
            shown += [
                Heading(f"{one.arm} against {report.baseline}"),
                *_blocks(one, report.baseline),
            ]
        return [*shown, _closing(report)]

    return Output(data, ("arm", "measure", *Change.__struct_fields__), rows, blocks)


def trial_document(report: TrialReport) -> Document:
    sections = []
    for one in report.comparisons:
        findings, *rest = _blocks(one, report.baseline)
        rows = [
            (_NAMES[m], c.change, c.low, c.high, c.verdict)
            for m, c in one.metrics.items()
            if c.change is not None
        ]
        plot = Intervals("Relative change, with 95% intervals", rows)
        sections.append(
            Section(
                f"{one.arm} against {report.baseline}", [findings, *([plot] if rows else []), *rest]
            )
        )
    return Document(
        "Trial report",
        f"Baseline: {report.baseline}",
        [*sections, Section("Method", [_closing(report)])],
    )


def plan_lines(runner: "Runner") -> Iterator[str]:
    one, left = runner.trial, runner.remaining()
    yield f"Repository: {one.repository}"
    yield f"Client:     {runner.program}"
    yield "Tasks:      " + ", ".join(
        f"{task.name} ({runner.commit_of(task.name)[:7]})" for task in one.tasks
    )
    yield "Arms:       " + ", ".join(arm.name for arm in one.arms) + " (the first is the baseline)"
    yield f"Runs:       {len(left):,} to do, of {one.runs:,}"
    yield f"Cap:        {money(one.cap_usd)}, of which {_spent_text(runner.spent)} is spent"
    if unsure := held_back_text(runner.spent):
        yield f"            {unsure}"
    added = [*filter(None, [one.permission_mode]), *one.allowed_tools]
    added += [f"the settings of {arm.name}" for arm in one.arms if arm.settings]
    yield f"Permission: yours{', and ' + ', '.join(added) if added else ' only'}"
    yield f"Results:    {runner.path}"
    yield from (
        f"Check:      {check}" for check in dict.fromkeys(task.check for task in one.tasks) if check
    )
    if cut := runner.interrupted:
        runs = numbers.counted(len(cut), "run")
        yield f"Interrupted earlier: {runs}, whose known cost counts as spent."
    if len(one.tasks) < LEAST_TASKS:
        yield f"With fewer than {LEAST_TASKS} tasks, every verdict will be inconclusive."


def progress_line(result: Result, spent: Spending) -> str:
    outcome = result.error or {True: "passed", False: "check failed", None: "done"}[result.passed]
    cost = money(result.cost_usd, result.is_lower_bound("cost_usd"))
    what = f"{result.task}, {result.arm}, repeat {result.repeat}"
    return f"{what}: {cost}, {outcome}; {_spent_text(spent)} so far"


def _spent_text(spent: Spending) -> str:
    return money(spent.known, bool(spent.unsure_runs))


def held_back_text(spent: Spending) -> str:
    """Empty if every cost is known."""
    if not spent.unsure_runs:
        return ""
    runs = numbers.counted(spent.unsure_runs, "run")
    held = f", so an estimated {money(spent.held_back)} more counts against the cap"
    return f"The full cost of {runs} is unknown{held if spent.held_back else ''}."


def link_line(link: Link) -> str:
    one = link.comparison
    results = "; ".join(
        f"{_NAMES[measure].lower()} {_signed(change.change)} (95% interval"
        f" {_interval(change)}, {change.verdict})"
        for measure, change in list(one.metrics.items())[:2]
    )
    caveats = " It passed less often." * one.passes_less
    caveats += " Some runs' figures are only lower bounds." * bool(one.lower_bound_runs)
    tasks = numbers.counted(one.tasks, "task")
    return (
        f"Trial of {link.mode} against {link.baseline}, {tasks}, {link.date}: {results}.{caveats}"
    )


def _findings(one: Comparison, baseline: str) -> Iterator[tuple[str, str]]:
    cost = one.metrics["cost_usd"]
    tasks = numbers.counted(cost.tasks, "task")
    needed = (
        f"About {cost.tasks_needed} tasks would do."
        if cost.tasks_needed
        else "Any difference is probably small."
    )
    if cost.tasks < LEAST_TASKS:
        yield f"Inconclusive: too few tasks to judge cost, with {cost.tasks}.", needed
    elif cost.verdict == INCONCLUSIVE:
        yield f"Inconclusive: cost changed by {_interval(cost)}, over {tasks}.", needed
    else:
        amount = numbers.percent(abs(cost.change or 0), 0)
        yield (
            f"Cost was {amount} {cost.verdict} with {one.arm}.",
            f"95% interval {_interval(cost)}, over {tasks}.",
        )
    if one.passes_less:
        rates = (
            known(side.pass_rate, _whole_percent) for side in (one.quality, one.baseline_quality)
        )
        warning = (
            "An arm that is cheaper because it fails is no saving." if cost.verdict == LOWER else ""
        )
        yield f"It passed less often than {baseline}: {' against '.join(rates)}.", warning
    elif cost.verdict == LOWER and one.quality.unsure_cost_runs:
        runs = numbers.counted(one.quality.unsure_cost_runs, "run")
        yield f"Its full cost is unknown in {runs}, so this is not yet a saving.", ""
    elif cost.verdict == LOWER and not one.is_saving:
        yield "No check shows that the work was done, so this is not yet a saving.", ""


def _blocks(one: Comparison, baseline: str) -> list[Block]:
    changes, sides = list(one.metrics.values()), (one.baseline_quality, one.quality)
    reach = max([0.1, *(min(abs(x), 2) for c in changes for x in (c.change, c.low, c.high) if x)])
    scale = f"{_signed(-reach):<10}0{_signed(reach):>10}"
    measures = [
        Column("Measure", [_NAMES[name] for name in one.metrics], is_label=True),
        Column("Change", [_signed(c.change) for c in changes]),
        Column("95% interval", list(map(_interval, changes))),
        Column(scale, [_plot(c, reach) for c in changes], is_ornament=True, colour="cyan"),
        Column("Verdict", [c.verdict for c in changes]),
    ]
    quality = [
        Column("Arm", [baseline, one.arm], is_label=True),
        Column("Runs", [numbers.exact(side.runs) for side in sides]),
        Column("Pass rate", [known(side.pass_rate, _whole_percent) for side in sides]),
        Column(
            "Cost per\npassed task",
            [money(side.cost_per_passed_task_usd, side.cost_is_lower_bound) for side in sides],
        ),
        Column(
            "Ended badly",
            [", ".join(f"{n} {how}" for how, n in side.statuses.items()) or "0" for side in sides],
        ),
    ]
    notes = _notes(one)
    return [
        Findings(list(_findings(one, baseline))),
        Table(measures),
        Table(quality),
        *([Notes(notes)] if notes else []),
    ]


def _notes(one: Comparison) -> list[str]:
    notes = (
        [f"Unpaired, so left out: {', '.join(one.unpaired_tasks)}."] if one.unpaired_tasks else []
    )
    notes += [
        f"{_NAMES[m]} is unknown or 0, so left out, in: {', '.join(t)}."
        for m, t in one.left_out.items()
    ]
    notes += [
        f"{_NAMES[m]} is unknown in {numbers.counted(count, 'run')}, which the means leave out."
        for m, count in one.unknown_runs.items()
    ]
    partial: defaultdict[int, list[str]] = defaultdict(list)
    for measure, count in one.lower_bound_runs.items():
        partial[count].append(_NAMES[measure].lower())
    notes += [
        f"Only a lower bound is known in {numbers.counted(count, 'run')}, which the means take as"
        f" it is: {', '.join(names)}."
        for count, names in partial.items()
    ]
    if one.quality.statuses or one.baseline_quality.statuses:
        notes.append(
            "Runs that ended badly count as failures, with whatever they are known to have used."
        )
    return notes


def _closing(report: TrialReport) -> Notes:
    capped = f"Left out, as cut short by the cap: {numbers.counted(report.capped_runs, 'run')}."
    return Notes([_METHOD, *([capped] if report.capped_runs else [])])


def _whole_percent(share: float) -> str:
    return numbers.percent(share, 0)


def _signed(change: float | None) -> str:
    return numbers.UNKNOWN if change is None else f"{100 * change:+,.0f}%"


def _interval(change: Change) -> str:
    return (
        numbers.UNKNOWN
        if change.low is None
        else f"{_signed(change.low)} to {_signed(change.high)}"
    )


def _plot(change: Change, reach: float) -> str:
    def cell(value: float) -> int:
        return round((max(min(value / reach, 1), -1) + 1) * (_PLOT_CELLS // 2))

    cells = ["·"] * _PLOT_CELLS
    if change.low is not None and change.high is not None:
        for n in range(cell(change.low), cell(change.high) + 1):
            cells[n] = "━"
    cells[cell(0)] = "│" if cells[cell(0)] == "·" else "┿"
    if change.change is not None:
        cells[cell(change.change)] = "●"
    return "".join(cells)
