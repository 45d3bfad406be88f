"""Each arm against the baseline, and the latest such comparison of each mode."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

import msgspec
from msgspec import Struct

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.trial.results import CAPPED, OK, Result, spelling
from tokenbook.trial.statistics import HIGHER, LOWER, Change, relative_change

MEASURES = (
    "cost_usd",
    "output_tokens",
    "input_tokens",
    "cache_write_tokens",
    "cache_read_tokens",
    "turns",
    "seconds",
)
_ALWAYS = MEASURES[:2]
_USUAL_BASELINES = ("baseline", "control", "base")

ByTask = dict[str, list[Result]]


class Quality(Struct, frozen=True):
    """Of one arm, over the paired tasks. Each task weighs the same, however many repeats it has."""

    runs: int
    pass_rate: float | None
    cost_per_passed_task_usd: float | None
    statuses: dict[str, int]  # of the runs that did not end well
    cost_is_lower_bound: bool = False
    unsure_cost_runs: int = 0  # whose cost is unknown, or only a lower bound
    unchecked_runs: int = 0  # which the pass rate leaves out

    @property
    def has_only_failures(self) -> bool:
        return self.pass_rate == 0 or 0 < self.runs == sum(self.statuses.values())


class Comparison(Struct, frozen=True):
    arm: str
    tasks: int
    metrics: dict[str, Change]
    quality: Quality
    baseline_quality: Quality
    unpaired_tasks: list[str]
    left_out: dict[str, list[str]]  # measure -> the tasks where it is unknown or 0
    unknown_runs: dict[str, int]  # measure -> the runs that are missing from their task's mean
    lower_bound_runs: dict[str, int] = {}  # measure -> the runs that pull their task's mean down
    # One run of each task whose cost is known in both arms.
    total_usd: float | None = None
    baseline_total_usd: float | None = None

    @property
    def totals_disagree(self) -> bool:
        """The typical task moved one way, and the sum of the tasks did not."""
        if self.total_usd is None or self.baseline_total_usd is None:
            return False
        rise, verdict = self.total_usd - self.baseline_total_usd, self.metrics["cost_usd"].verdict
        return (verdict == LOWER and rise >= 0) or (verdict == HIGHER and rise <= 0)

    @property
    def unchecked_runs(self) -> int:
        return self.quality.unchecked_runs + self.baseline_quality.unchecked_runs

    @property
    def passes_less(self) -> bool:
        ours, theirs = self.quality.pass_rate, self.baseline_quality.pass_rate
        return ours is not None and theirs is not None and ours < theirs - 1e-9

    @property
    def is_saving(self) -> bool:
        """Cheaper, also in total, with every cost known, and checked to pass no less often."""
        is_cheaper = self.metrics["cost_usd"].verdict == LOWER and not self.quality.unsure_cost_runs
        is_checked = bool(self.quality.pass_rate) and not self.unchecked_runs
        return is_cheaper and is_checked and not (self.passes_less or self.totals_disagree)


class TrialReport(Struct, frozen=True):
    baseline: str
    comparisons: list[Comparison]
    capped_runs: int  # cut short by the cap, which says nothing of their arm


def compare(results: list[Result], baseline: str | None) -> TrialReport:
    arms: dict[str, ByTask] = {}
    for one in results:
        tasks = arms.setdefault(one.arm, defaultdict(list))
        if one.status != CAPPED:
            tasks[one.task].append(one)
    if len(arms) < 2:
        raise TokenbookError(f"a comparison needs two arms, and the results have {len(arms)}")
    by_name = {name.lower(): name for name in arms}
    _check_spelling("arms differ only in letter case, width or a full stop", arms, spelling)
    _check_spelling("tasks differ only in letter case", (one.task for one in results), str.lower)
    wanted = baseline or next(
        (name for name in _USUAL_BASELINES if name in by_name), next(iter(arms))
    )
    if (base := by_name.get(wanted.lower())) is None:
        raise TokenbookError(f"there is no arm {wanted!r}; the arms are {', '.join(arms)}")
    measures = [m for m in MEASURES if m in _ALWAYS or any(getattr(one, m) for one in results)]
    comparisons = [
        _compare(name, arms[base], tasks, measures) for name, tasks in arms.items() if name != base
    ]
    return TrialReport(base, comparisons, sum(one.status == CAPPED for one in results))


def _check_spelling(problem: str, names: Iterable[str], plain: Callable[[str], str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(plain(name), name)) != name:
            raise TokenbookError(f"some {problem}: {other}, {name}. Spell each one way.")


def _compare(name: str, baseline: ByTask, arm: ByTask, measures: list[str]) -> Comparison:
    paired, metrics, left_out = sorted(baseline.keys() & arm.keys()), {}, {}
    for measure in measures:
        means = {
            task: (_mean(baseline[task], measure), _mean(arm[task], measure)) for task in paired
        }
        metrics[measure] = relative_change([(a, b) for a, b in means.values() if a and b])
        if unusable := [task for task, pair in means.items() if not all(pair)]:
            left_out[measure] = unusable
    runs = [run for task in paired for run in (*baseline[task], *arm[task])]
    unknown = Counter(m for m in measures for run in runs if getattr(run, m) is None)
    partial = Counter(m for m in measures for run in runs if run.is_lower_bound(m))
    ours, theirs = (_quality([side[task] for task in paired]) for side in (arm, baseline))
    unpaired = sorted(baseline.keys() ^ arm.keys())
    gaps, totals = (unpaired, left_out, unknown, partial), _totals(baseline, arm, paired)
    return Comparison(name, len(paired), metrics, ours, theirs, *gaps, *totals)


def _totals(baseline: ByTask, arm: ByTask, tasks: list[str]) -> tuple[float | None, float | None]:
    """The arm's, then the baseline's."""
    means = ((_mean(arm[task], "cost_usd"), _mean(baseline[task], "cost_usd")) for task in tasks)
    known = [(ours, theirs) for ours, theirs in means if ours is not None and theirs is not None]
    if not known:
        return None, None
    return round(sum(ours for ours, _ in known), 9), round(sum(theirs for _, theirs in known), 9)


def _mean(runs: list[Result], measure: str) -> float | None:
    known = [value for run in runs if (value := getattr(run, measure)) is not None]
    return fmean(known) if known else None


def _quality(tasks: list[list[Result]]) -> Quality:
    checked = [
        (rate, _mean(runs, "cost_usd"))
        for runs in tasks
        if (rate := _mean(runs, "passed")) is not None
    ]
    passes, costs = (
        sum(rate for rate, _ in checked),
        [cost for _, cost in checked if cost is not None],
    )
    every = [run for runs in tasks for run in runs]
    return Quality(
        len(every),
        passes / len(checked) if checked else None,
        sum(costs) / passes if passes and len(costs) == len(checked) else None,
        dict(Counter(run.status for run in every if run.status != OK)),
        any(run.is_lower_bound("cost_usd") for run in every),
        sum(not run.has_full_cost for run in every),
        sum(run.passed is None for run in every),
    )


class Link(Struct, frozen=True):
    """The latest finished trial of a mode, for that mode's report to cite."""

    mode: str
    date: str
    baseline: str
    comparison: Comparison


def _file(home: str, mode: str) -> str:
    return os.path.join(home, "trials", f"{paths.name_for(mode.lower())}.json")


def save_link(home: str, link: Link) -> None:
    files.replace(_file(home, link.mode), msgspec.json.encode(link))


def links_for(home: str, modes: list[str]) -> list[Link]:
    """`home` is our data folder."""
    found = []
    for mode in modes:
        try:
            found.append(msgspec.json.decode(files.read(_file(home, mode)) or b"", type=Link))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            continue  # there is none
    return found
