"""The runs of the client's cost counter in one session, and the responses that each covers.

The counter is cumulative. A resume restores it, a fork inherits it, `/clear` and `/branch` reset
it, and a kill loses what was not saved. Where the evidence leaves a choice, the one that gives the
smaller gap is taken, so that no amount is ever added twice.
"""

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.counter_models import counted_by_model, guessed_models
from tokenbook.engine.steps import SessionLog, Step, cost_of
from tokenbook.engine.threads import MAIN
from tokenbook.model.records import NEVER, Counter, Reading
from tokenbook.pricing.model_ids import base_name
from tokenbook.statusline.payload import is_foreign_model

EPSILON = 1e-7


class Run(Struct):
    first_time: int
    time: int  # of its last value
    value: float
    baseline: float | None = 0  # what it started from; None if that is not known
    saved: Counter | None = None  # its last `cost-state` line
    started_from: Counter | None = None  # the line that it restored or inherited
    is_live: bool = False  # its last value is a status line's
    covered: list[Step] = []
    covered_usd: float = 0  # without the responses whose price the client guessed
    guessed_models: set[str] = set()
    guessed_usd: float | None = None
    is_guess_apart: bool = True  # if not, `guessed_usd` has the hidden calls of other models too

    @property
    def counted_usd(self) -> float | None:
        return None if self.baseline is None else self.value - self.baseline

    @property
    def gap(self) -> float | None:
        """What it shows beyond its responses, at prices that the client knew."""
        if self.counted_usd is None or not self.is_guess_apart:
            return None
        return max(round(self.counted_usd - (self.guessed_usd or 0) - self.covered_usd, 9), 0.0)

    @property
    def is_split_by_model(self) -> bool:
        """Whether a saved counter tells what each model cost in this run."""
        return self.saved is not None and not (self.baseline and self.started_from is None)

    def is_saved(self, step: Step) -> bool:
        """Whether the saved counter has this covered response."""
        if self.saved is None:
            return False
        return not self.is_live or (step.request.time or 0) <= (self.saved.time or 0)


def counter_runs(book: Book, log: SessionLog) -> list[Run]:
    facts = book.view.facts
    readings = [one for one in facts.readings(log.session) if one.cost_usd is not None]
    runs = _split(facts.counters(log.session), readings)
    start = -1
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        if run.saved and run.saved.start_time and not run.started_from:
            start = max(start, run.saved.start_time - 1)
        end = min(_covers_until(run, log.steps), _began(following) if following else NEVER)
        run.covered = [
            step for step in log.steps if start < (step.request.time or start + 1) <= end
        ]
        run.covered_usd = sum(cost_of(book, step) or 0 for step in run.covered)
        start = end
    if runs:
        _inherit(book, log, runs[0], readings)
    for run in runs:
        _set_guess_apart(book, run)
    return runs


def _set_guess_apart(book: Book, run: Run) -> None:
    """A saved counter says if it guessed. A status line is not told, so there the model decides."""
    unsaved = {step.tariff.model for step in run.covered if not run.is_saved(step)}
    foreign = {base_name(model) for model in unsaved if is_foreign_model(model)}
    is_admitted = run.saved is not None and run.saved.has_unknown_model
    if run.counted_usd is None or not (foreign or is_admitted):
        return
    used = {base_name(model) for model in {step.tariff.model for step in run.covered}}
    run.guessed_models = foreign | (guessed_models(book, run.saved, used) if run.saved else set())
    run.covered_usd = sum(
        cost_of(book, step) or 0
        for step in run.covered
        if base_name(step.tariff.model) not in run.guessed_models
    )
    costs = counted_by_model(run.saved, run.started_from) if run.saved else {}
    is_all_saved = run.guessed_models.isdisjoint(map(base_name, unsaved))
    run.is_guess_apart = bool(costs) and run.is_split_by_model and is_all_saved
    if run.is_guess_apart:
        amount = sum(cost for model, (_, cost) in costs.items() if model in run.guessed_models)
    else:
        amount = run.counted_usd - run.covered_usd
    run.guessed_usd = max(round(amount, 9), 0.0) or None


def _split(counters: list[Counter], readings: list[Reading]) -> list[Run]:
    runs: list[Run] = []
    saved: Counter | None = None
    last_reading = 0.0
    values: list[Counter | Reading] = [*counters, *readings]
    for one in sorted(values, key=lambda one: one.time or 0):
        run, time = runs[-1] if runs else None, one.time or 0
        if isinstance(one, Reading):
            value = one.cost_usd or 0
            is_reset, last_reading = value < last_reading - EPSILON, value
            if run and not is_reset and value < run.value - EPSILON:
                continue  # a saved counter has only the time of the line before it, so is early
        else:
            value = one.total_usd
            is_reset = run is not None and (value < run.value - EPSILON or _is_another(run, one))
        if run is None or is_reset:
            is_same = saved is not None and (
                isinstance(one, Reading) or one.start_time == saved.start_time
            )
            restored = saved if saved and is_same and saved.total_usd <= value + EPSILON else None
            run = Run(
                time, time, value, restored.total_usd if restored else 0, started_from=restored
            )
            runs.append(run)
        if isinstance(one, Counter):
            run.saved = saved = one
        if isinstance(one, Counter) or value > run.value + EPSILON or not run.saved:
            run.time, run.value, run.is_live = time, value, isinstance(one, Reading)
    return runs


def _is_another(run: Run, counter: Counter) -> bool:
    if run.saved:
        return counter.start_time != run.saved.start_time
    return (counter.start_time or 0) > run.time


def _began(run: Run) -> int:
    is_fresh = run.saved is not None and run.saved.start_time and not run.started_from
    return (
        min(run.saved.start_time or NEVER, run.first_time)
        if run.saved and is_fresh
        else run.first_time
    )


def _covers_until(run: Run, steps: list[Step]) -> int:
    """A saved counter also has the subagents that ended after the main thread's last line."""
    if run.is_live:
        return run.time
    later = (step.request.time or 0 for step in steps if step.thread.role == MAIN)
    return next((time - 1 for time in later if time > run.time), NEVER)


def _inherit(book: Book, log: SessionLog, run: Run, readings: list[Reading]) -> None:
    """Take off the first run what a fork began with."""
    facts = book.view.facts
    began = next((step.request.time for step in log.steps if step.request.time), run.first_time + 1)
    fork, start_time = facts.fork(log.session), run.saved.start_time if run.saved else None
    earlier = facts.earlier_counters(log.session, start_time, began) if start_time else []
    if fork:  # not a sibling's: one that replied, and is not what we copied
        earlier = [
            one for one in earlier if one.session == fork.parent or not _replied(book, one.session)
        ] or earlier
    opening = [one for one in readings[:1] if one.time < began]
    if earlier:
        possible = [
            one for one in earlier if one.total_usd <= run.value - run.covered_usd + EPSILON
        ]
        run.started_from = max(possible, key=_total) if possible else earlier[-1]
        run.baseline = run.started_from.total_usd
    elif start_time and not (fork and start_time <= fork.copied_until):
        return
    elif opening:
        run.baseline = opening[0].cost_usd
    elif fork:
        run.baseline = None


def _total(counter: Counter) -> float:
    return counter.total_usd


def _replied(book: Book, session: str) -> bool:
    return any(not stored.thread.kind for stored in book.view.threads([session]))
