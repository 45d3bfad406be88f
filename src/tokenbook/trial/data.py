"""The public keys of a trial's comparisons."""

from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.trial.comparison import TrialReport
from tokenbook.trial.findings import findings

_CHANGE = Fields("change", "low", "high", "verdict", "tasks", "tasks_needed")
_QUALITY = Fields(
    *("runs", "pass_rate", "cost_per_passed_task_usd", "statuses"),
    *("cost_is_lower_bound", "unsure_cost_runs", "unchecked_runs"),
)
_COMPARISON = Fields(
    "arm",
    "tasks",
    metrics=lambda one: {measure: _CHANGE.of(change) for measure, change in one.metrics.items()},
    quality=lambda one: _QUALITY.of(one.quality),
    baseline_quality=lambda one: _QUALITY.of(one.baseline_quality),
) + Fields("unpaired_tasks", "left_out", "unknown_runs", "lower_bound_runs")
_VERDICT = (
    Fields("is_saving")
    + Fields("pass_rate", "cost_per_passed_task_usd").within("quality")
    + Fields("total_usd", "baseline_total_usd", "totals_disagree")
)

LINK = Fields("mode", "date", "baseline", comparison=lambda link: _COMPARISON.of(link.comparison))


def trial_data(report: TrialReport) -> Record:
    return {
        "baseline": report.baseline,
        "comparisons": (_COMPARISON + _VERDICT).each(report.comparisons),
        "capped_runs": report.capped_runs,
        "notes": [found for one in report.comparisons for found in findings(one, report.baseline)],
    }


def trial_sheet(report: TrialReport) -> Sheet:
    rows = (
        {"arm": one.arm, "measure": measure} | _CHANGE.of(change)
        for one in report.comparisons
        for measure, change in one.metrics.items()
    )
    return Sheet(("arm", "measure", *_CHANGE.keys), rows)
