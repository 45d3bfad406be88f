"""A trial's results, for a terminal and as a document."""

from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import (
    Block,
    Column,
    Findings,
    Heading,
    Intervals,
    Notes,
    Section,
    Table,
    Title,
)
from tokenbook.present.cells import Text, at_least, say
from tokenbook.present.formats import plain
from tokenbook.trial.comparison import Comparison, Quality, TrialReport
from tokenbook.trial.findings import MEASURE_NAMES, caveats, change_cell, findings, interval
from tokenbook.trial.statistics import Change

_PLOT_CELLS = 21
_METHOD = (
    "An arm is one of the set-ups that were compared. Each change is that of a typical task: the"
    " geometric mean of the tasks' ratios. The true change is very likely inside the 95% interval"
    " (Student's t). Repeats of a task are averaged, and count as one task."
)


def trial_view(report: TrialReport, is_document: bool) -> list[Block]:
    """A document has a figure of the intervals, where a terminal has a column that draws them."""
    baseline, shown = report.baseline, list[Block]()
    for one in report.comparisons:
        title, found = f"{one.arm} against {baseline}", Findings(list(findings(one, baseline)))
        measures, notes = _measures(one), list(caveats(one))
        rest: list[Block] = [measures, _quality(one, baseline), *([Notes(notes)] if notes else [])]
        if is_document:
            shown.append(Section(title, [found, *_figure(one), *rest]))
        else:
            measures.columns.insert(-1, _plot_column(list(one.metrics.values())))
            shown += [Heading(title), found, *rest]
    capped = (
        f"Left out, because the spending cap stopped them: {counted(report.capped_runs, 'run')}."
    )
    method = Notes([_METHOD, *([capped] if report.capped_runs else [])])
    if is_document:
        return [Title("Trial report", f"Baseline: {baseline}"), *shown, Section("Method", [method])]
    return [*shown, method]


def _measures(one: Comparison) -> Table:
    changes = one.metrics.values()
    return Table(
        [
            Column("Measure", [MEASURE_NAMES[name] for name in one.metrics]),
            Column("Change", [change_cell(change.change) for change in changes]),
            Column("95% interval", list(map(interval, changes)), keeps_whole=True),
            Column("Verdict", [change.verdict for change in changes], keeps_whole=True),
        ]
    )


def _quality(one: Comparison, baseline: str) -> Table:
    sides = (one.baseline_quality, one.quality)
    costs = [
        cells.usd(side.cost_per_passed_task_usd, at_least(side.cost_is_lower_bound))
        for side in sides
    ]
    endings = [", ".join(f"{n} {how}" for how, n in side.statuses.items()) or "0" for side in sides]
    return Table(
        [
            Column("Arm", [baseline, one.arm]),
            Column("Runs", [cells.count(side.runs) for side in sides]),
            Column("Pass rate", list(map(_pass_rate, sides))),
            Column("Cost per\npassed task", costs),
            Column("Ended badly", endings, keeps_whole=True),
        ]
    )


def _pass_rate(side: Quality) -> Text:
    rate = cells.share(side.pass_rate)
    if side.pass_rate is None or not side.unchecked_runs:
        return rate
    return say("{} of {} checked", rate, cells.count(side.runs - side.unchecked_runs))


def _figure(one: Comparison) -> list[Block]:
    rows = [
        (MEASURE_NAMES[measure], c.change, c.low, c.high, c.verdict)
        for measure, c in one.metrics.items()
        if c.change is not None
    ]
    return [Intervals("Relative change, with 95% intervals", rows)] if rows else []


def _plot_column(changes: list[Change]) -> Column:
    reach = max([0.1, *(min(abs(x), 2) for c in changes for x in (c.change, c.low, c.high) if x)])
    scale = f"{plain(cells.change(-reach)):<10}0{plain(cells.change(reach)):>10}"
    return Column(scale, [_plot(c, reach) for c in changes], keeps_whole=True, is_optional=True)


def _plot(change: Change, reach: float) -> str:
    def cell(value: float) -> int:
        return round((max(min(value / reach, 1), -1) + 1) * (_PLOT_CELLS // 2))

    marks = ["·"] * _PLOT_CELLS
    if change.low is not None and change.high is not None:
        for n in range(cell(change.low), cell(change.high) + 1):
            marks[n] = "━"
    marks[cell(0)] = "│" if marks[cell(0)] == "·" else "┿"
    if change.change is not None:
        marks[cell(change.change)] = "●"
    return "".join(marks)
