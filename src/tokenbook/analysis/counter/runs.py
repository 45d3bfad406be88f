"""The runs of the client's cost counter in one session, and the responses that each covers.

The counter is cumulative. A resume restores it, a fork inherits it, `/clear` and `/branch` reset
it, and a kill loses what was not saved. Where the evidence leaves a choice, the one that gives the
smaller gap is taken, so that no amount is ever added twice.
"""

from bisect import bisect_left
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from tokenbook.analysis.counter.by_model import counted_by_model, guessed_models
from tokenbook.engine.book.book import Book
from tokenbook.ledger.read.requests import Request
from tokenbook.model.records import NEVER, Counter
from tokenbook.pricing.model_ids import base_name

TYPE_CHECKING = False
if TYPE_CHECKING:  # `daily` needs no steps, and must start quickly
    from tokenbook.analysis.conversation.steps import SessionLog, Step

EPSILON = 1e-7

Live = tuple[int, float]  # the time and the value of a status line's reading


class Spent(NamedTuple):
    """One response, or several that the rules treat alike."""

    time: int | None  # of the first
    last_time: int | None
    model: str
    is_main: bool
    usd: float


class Run(Struct):
    first_time: int
    time: int  # of its last value
    value: float
    baseline: float | None = 0  # what it started from; None if that is not known
    saved: Counter | None = None  # its last `cost-state` line
    started_from: Counter | None = None  # the line that it restored or inherited
    is_live: bool = False  # its last value is a status line's
    after: int = -1  # it covers the responses after this time, up to and at the next
    until: int = NEVER
    covered: "list[Step]" = []  # only `counter_runs` lists them
    covered_usd: float = 0  # without the responses whose price the client guessed
    guessed_models: set[str] = set()
    guessed_usd: float | None = None
    is_guess_apart: bool = True  # if not, `guessed_usd` has the hidden calls of other models too
    is_telemetry: bool = False  # it stands in for a counter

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

    def covers(self, time: int | None) -> bool:
        return self.after < (time or self.after + 1) <= self.until

    def is_saved(self, step: "Step") -> bool:
        """Whether the saved counter has this covered response."""
        return self.is_saved_at(step.request.time)

    def is_saved_at(self, time: int | None) -> bool:
        if self.saved is None:
            return False
        return not self.is_live or (time or 0) <= (self.saved.time or 0)


def counter_runs(book: Book, log: "SessionLog") -> list[Run]:
    """As `all_runs`, with the steps that each covers."""
    runs = summed_runs(book, log.session)
    for run in runs:
        run.covered = [step for step in log.steps if run.covers(step.request.time)]
    if charged := _charged_run(book, log.session, runs):
        run, covered = charged[0], set(map(astuple, charged[1]))
        run.covered = [step for step in log.steps if astuple(step.request) in covered]
        runs.append(run)
    return runs


def all_runs(book: Book, session: str) -> list[Run]:
    """The runs of a session's counter, then the one that telemetry gives for the rest."""
    runs = summed_runs(book, session)
    charged = _charged_run(book, session, runs)
    return [*runs, charged[0]] if charged else runs


def summed_runs(book: Book, session: str) -> list[Run]:
    """Each with what its responses cost, from sums that the ledger works out."""
    readings = book.view.facts.live_costs(session)
    if not (runs := _split(book.view.facts.counters(session), readings)):
        return []
    cuts = {time for run in runs for time in _turning_points(run)}
    spent = _summed(book, session, cuts)
    _cover(runs, spent)
    ends = {run.until for run in runs}
    if _divides(ends, spent):
        spent = _summed(book, session, cuts | ends)
    covered = [[one for one in spent if run.covers(one.time)] for run in runs]
    for run, own in zip(runs, covered, strict=True):
        run.covered_usd = sum(one.usd for one in own)
    began = next((one.time for one in spent if one.time), runs[0].first_time + 1)
    _inherit(book, session, runs[0], began, readings)
    for run, own in zip(runs, covered, strict=True):
        _set_guess_apart(book, run, own)
    return runs


def _divides(cuts: set[int], spent: list[Spent]) -> bool:
    ordered = sorted(cuts)
    return any(
        bisect_left(ordered, one.time or 0) != bisect_left(ordered, one.last_time or 0)
        for one in spent
    )


def _summed(book: Book, session: str, cuts: set[int]) -> list[Spent]:
    """Sums are first cut where the counter asks, and again only if a price divides one."""
    pricer, tariffs = book.pricer, book.tariffs
    prompts: set[int] = set()
    while True:
        spent, more_cuts, more_prompts = [], set(), set()
        for sums in book.view.session_sums(session, cuts, prompts):
            first, last, tariff = sums.first_time, sums.last_time, tariffs[sums.tariff]
            era = pricer.era(first)
            if first and last and era != pricer.era(last):
                more_cuts |= {time - 1 for time in pricer.changes if first < time <= last}
            tiers = pricer.tiers(tariff, era)
            if tiers.threshold and sums.smallest_prompt <= tiers.threshold < sums.largest_prompt:
                more_prompts.add(tiers.threshold)
            cost = pricer.cost(sums, tiers.at(sums.largest_prompt)) or 0
            spent.append(Spent(first, last, tariff.model, bool(sums.is_main), cost))
        if not (more_cuts or more_prompts):
            return sorted(spent, key=lambda one: one.time or 0)
        cuts, prompts = cuts | more_cuts, prompts | more_prompts


def _turning_points(run: Run) -> list[int]:
    """The times with which the rules compare those of responses."""
    saved = [run.saved.time or 0, (run.saved.start_time or 1) - 1] if run.saved else []
    return [run.time, _began(run), *saved]


def _cover(runs: list[Run], spent: list[Spent]) -> None:
    start = -1
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        if run.saved and run.saved.start_time and not run.started_from:
            start = max(start, run.saved.start_time - 1)
        end = min(_covers_until(run, spent), _began(following) if following else NEVER)
        run.after, run.until, start = start, end, end


def _set_guess_apart(book: Book, run: Run, covered: list[Spent]) -> None:
    """A saved counter says if it guessed. A status line is not told, so there the model decides."""
    unsaved = {one.model for one in covered if not run.is_saved_at(one.time)}
    foreign = {base_name(model) for model in unsaved if book.prices.is_foreign(model)}
    is_admitted = run.saved is not None and run.saved.has_unknown_model
    if run.counted_usd is None or not (foreign or is_admitted):
        return
    used = {base_name(model) for model in {one.model for one in covered}}
    run.guessed_models = foreign | (guessed_models(book, run.saved, used) if run.saved else set())
    run.covered_usd = sum(
        one.usd for one in covered if base_name(one.model) not in run.guessed_models
    )
    costs = counted_by_model(run.saved, run.started_from) if run.saved else {}
    is_all_saved = run.guessed_models.isdisjoint(map(base_name, unsaved))
    run.is_guess_apart = bool(costs) and run.is_split_by_model and is_all_saved
    if run.is_guess_apart:
        amount = sum(cost for model, (_, cost) in costs.items() if model in run.guessed_models)
    else:
        amount = run.counted_usd - run.covered_usd
    run.guessed_usd = max(round(amount, 9), 0.0) or None


def _split(counters: list[Counter], readings: Sequence[Live]) -> list[Run]:
    runs: list[Run] = []
    saved: Counter | None = None
    last_reading = 0.0
    values: list[tuple[int, Counter | float]] = [(one.time or 0, one) for one in counters]
    for time, one in sorted([*values, *readings], key=itemgetter(0)):
        run = runs[-1] if runs else None
        if not isinstance(one, Counter):
            value = one
            is_reset, last_reading = value < last_reading - EPSILON, value
            if run and not is_reset and value < run.value - EPSILON:
                continue  # a saved counter has only the time of the line before it, so is early
        else:
            value = one.total_usd
            is_reset = run is not None and (value < run.value - EPSILON or _is_another(run, one))
        if run is None or is_reset:
            is_same = saved is not None and (
                not isinstance(one, Counter) or one.start_time == saved.start_time
            )
            restored = saved if saved and is_same and saved.total_usd <= value + EPSILON else None
            run = Run(
                time, time, value, restored.total_usd if restored else 0, started_from=restored
            )
            runs.append(run)
        if isinstance(one, Counter):
            run.saved = saved = one
        if isinstance(one, Counter) or value > run.value + EPSILON or not run.saved:
            run.time, run.value, run.is_live = time, value, not isinstance(one, Counter)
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


def _covers_until(run: Run, spent: list[Spent]) -> int:
    """A saved counter also has the subagents that ended after the main thread's last line."""
    if run.is_live:
        return run.time
    later = (one.time or 0 for one in spent if one.is_main)
    return next((time - 1 for time in later if time > run.time), NEVER)


def _inherit(book: Book, session: str, run: Run, began: int, readings: Sequence[Live]) -> None:
    """Take off the first run what a fork began with."""
    facts = book.view.facts
    fork, start_time = facts.fork(session), run.saved.start_time if run.saved else None
    earlier = facts.earlier_counters(session, start_time, began) if start_time else []
    if fork:  # not a sibling's: one that replied, and is not what we copied
        earlier = [
            one for one in earlier if one.session == fork.parent or not _replied(book, one.session)
        ] or earlier
    opening = [value for time, value in readings[:1] if time < began]
    if earlier:
        possible = [
            one for one in earlier if one.total_usd <= run.value - run.covered_usd + EPSILON
        ]
        run.started_from = max(possible, key=_total) if possible else earlier[-1]
        run.baseline = run.started_from.total_usd
    elif start_time and not (fork and start_time <= fork.copied_until):
        return
    elif fork and readings and readings[0][0] <= fork.copied_until:
        # It ran while the shared responses were made, though a tie gave them to the other session.
        before = [value for time, value in readings if time < began]
        run.baseline = before[-1] if before and run.covered_usd else None
    elif opening:
        run.baseline = opening[0]
    elif fork:
        run.baseline = None


def _total(counter: Counter) -> float:
    return counter.total_usd


def _replied(book: Book, session: str) -> bool:
    return any(not stored.thread.kind for stored in book.view.threads([session]))


def _charged_run(book: Book, session: str, runs: Sequence[Run]) -> tuple[Run, list[Request]] | None:
    """What telemetry charged for the responses that `runs` do not cover, with those responses.

    It stands in for a counter, so that cost which tokens cannot explain is found without one.
    """
    known = [run for run in runs if run.baseline is not None]
    charged = [
        one
        for one in book.view.charged(session)
        if not any(run.covers(one.request.time) for run in known)
    ]
    if not charged:
        return None
    pricer, tariffs = book.pricer, book.tariffs
    times = [one.time for one in charged]
    run = Run(min(times), max(times), sum(one.cost_usd for one in charged), is_telemetry=True)
    for request, _, cost in charged:
        tariff = tariffs[request.tariff]
        if book.prices.is_foreign(tariff.model):
            run.guessed_models.add(base_name(tariff.model))
            run.guessed_usd = (run.guessed_usd or 0) + cost
        else:
            run.covered_usd += pricer.cost(request, pricer.price(request, tariff)) or 0
    return run, [one.request for one in charged]
