"""Do the books balance? What we itemised, against the client's own counter."""

from collections import defaultdict
from collections.abc import Iterable
from operator import sub

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.counter_models import NOTHING, counted_by_model
from tokenbook.engine.counter_runs import Run, counter_runs
from tokenbook.engine.measures import known_sum
from tokenbook.engine.pieces import billed
from tokenbook.engine.steps import Scope, SessionLog, Step, cost_of
from tokenbook.pricing.model_ids import base_name
from tokenbook.pricing.table import Billed

_TOLERANCE, _LEAST_DIFFERENCE = 0.005, 0.00005


class SessionAudit(Struct, frozen=True):
    session: str
    project: str
    itemised_usd: float | None  # None if nothing in it is priced
    client_usd: float | None  # without what it inherited
    unitemised_usd: float | None
    uncovered_responses: int  # that no counter covers
    is_counter_short: bool  # it shows less than the responses that it should cover
    client_guess_usd: float | None  # the part of `client_usd` that rests on a guessed price

    @property
    def is_complete(self) -> bool:
        return self.client_usd is not None and not (
            self.uncovered_responses or self.is_counter_short or self.client_guess_usd
        )


class ModelAudit(Struct):
    """Over the responses that saved counters cover."""

    model: str
    itemised_usd: float | None = None
    client_usd: float | None = None
    is_unpriced: bool = False  # then only the client's figure is known
    our_price_usd: float = 0  # of the counted tokens on which the two prices disagree
    client_price_usd: float = 0
    is_client_guess: bool = False

    @property
    def gap_usd(self) -> float | None:
        if self.client_usd is None or self.is_unpriced or self.is_client_guess:
            return None
        return round(self.client_usd - (self.itemised_usd or 0), 9)

    @property
    def prices_disagree(self) -> bool:
        return self.our_price_usd != self.client_price_usd


class Audit(Struct, frozen=True):
    sessions: list[SessionAudit]  # the largest gap first
    models: list[ModelAudit]
    itemised_usd: float | None
    unitemised_usd: float | None
    client_guess_usd: float | None  # in no total

    @property
    def total_usd(self) -> float | None:
        if self.itemised_usd is None and self.client_guess_usd and not self.unitemised_usd:
            return None
        return known_sum([self.itemised_usd, self.unitemised_usd])

    @property
    def is_complete(self) -> bool:
        return all(one.is_complete for one in self.sessions)


def audit(book: Book, scope: Scope, logs: Iterable[SessionLog]) -> Audit:
    """A counter cannot be split by time, so its gap counts when it was last read."""
    sessions, models = [], dict[str, ModelAudit]()
    for log in logs:
        selected = [step for step in log.steps if step.is_selected]
        every_run = counter_runs(book, log)
        runs = [run for run in every_run if scope.has(run.time) and run.baseline is not None]
        covered = {
            id(step) for run in every_run if run.baseline is not None for step in run.covered
        }
        if selected or any(run.gap or run.guessed_usd for run in runs):
            sessions.append(
                SessionAudit(
                    log.session,
                    log.project,
                    known_sum(cost_of(book, step) for step in selected) if selected else 0.0,
                    known_sum(run.counted_usd for run in runs),
                    known_sum(run.gap for run in runs),
                    sum(id(step) not in covered for step in selected),
                    any(
                        _differs((run.counted_usd or 0) - (run.guessed_usd or 0), run.covered_usd)
                        and not run.gap
                        for run in runs
                    ),
                    known_sum(run.guessed_usd for run in runs),
                )
            )
        for run in runs:
            _add_models(book, run, models)
    return Audit(
        sorted(sessions, key=lambda one: (-(one.unitemised_usd or 0), -(one.itemised_usd or 0))),
        sorted(models.values(), key=lambda one: -(one.client_usd or 0)),
        known_sum(one.itemised_usd for one in sessions) if sessions else 0.0,
        known_sum(one.unitemised_usd for one in sessions),
        known_sum(one.client_guess_usd for one in sessions),
    )


def _differs(a: float, b: float) -> bool:
    return abs(a - b) > max(_LEAST_DIFFERENCE, _TOLERANCE * max(a, b))


def _add_models(book: Book, run: Run, models: dict[str, ModelAudit]) -> None:
    if run.saved is None or not run.is_split_by_model:
        return
    ours: dict[str, list[Step]] = defaultdict(list)
    for step in run.covered:
        if run.is_saved(step):
            ours[base_name(step.tariff.model)].append(step)
    theirs = counted_by_model(run.saved, run.started_from)
    for model in {*ours, *theirs} if theirs else ():
        row, steps = models.setdefault(model, ModelAudit(model)), ours[model]
        itemised = known_sum(cost_of(book, step) for step in steps)
        tokens, cost = theirs.get(model, (NOTHING, 0.0))
        row.itemised_usd = known_sum([row.itemised_usd, itemised])
        row.client_usd = known_sum([row.client_usd, cost])
        row.is_unpriced |= any(step.price is None for step in steps)
        if model in run.guessed_models:
            row.is_client_guess = True
        elif (price := _our_price(book, steps, tokens, itemised)) is not None and _differs(
            price, cost
        ):
            row.our_price_usd += price
            row.client_price_usd += cost


def _our_price(
    book: Book, steps: list[Step], counted: Billed, itemised: float | None
) -> float | None:
    """What we would charge for the counter's tokens, where that can be told."""
    prices = {step.price.rates: step.price for step in steps if step.price}
    if itemised is None or any(step.price is None for step in steps):
        return None
    ours = Billed._make(map(sum, zip(*(billed(step.request) for step in steps), strict=True)))
    hidden = Billed._make(map(sub, counted, ours))
    # Older counters do not split cache writes by lifetime, so only their sum is compared.
    hidden = (
        hidden
        if counted.cache_write_1h
        else hidden._replace(
            cache_write_5m=hidden.cache_write_5m + hidden.cache_write_1h, cache_write_1h=0
        )
    )
    if not any(hidden):
        return itemised
    # The speed, tier or lifetime of a hidden call is unknown, so these would be guesses.
    is_plain = all(step.tariff.speed != "fast" for step in steps) and len(prices) == 1
    if (
        min(hidden) < 0
        or not is_plain
        or (hidden.cache_write_5m and ours.cache_write_1h > counted.cache_write_1h)
    ):
        return None
    [price] = prices.values()
    return itemised + float(book.prices.cost(hidden, price.rates, price.day))
