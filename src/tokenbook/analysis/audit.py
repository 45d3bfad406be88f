"""Do the books balance? What we itemised, against the client's own counter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import add, sub

import msgspec
from msgspec import Struct

from tokenbook.analysis.book import Book
from tokenbook.analysis.counter_runs import Run, counter_runs
from tokenbook.analysis.logs import Scope, SessionLog, Step, cost_of
from tokenbook.analysis.measures import known_sum
from tokenbook.analysis.pieces import billed
from tokenbook.pricing.model_ids import base_name
from tokenbook.pricing.table import Billed
from tokenbook.sources.claude.wire import ModelUsage
from tokenbook.sources.records import Counter

_TOLERANCE, _LEAST_DIFFERENCE = 0.005, 0.00005
_NOTHING = Billed(0, 0, 0, 0, 0)


class SessionAudit(Struct, frozen=True):
    session: str
    project: str
    itemised_usd: float | None  # None if nothing in it is priced
    client_usd: float | None  # without what it inherited
    unitemised_usd: float | None
    uncovered_responses: int  # that no counter covers
    is_counter_short: bool  # it shows less than the responses that it should cover

    @property
    def is_complete(self) -> bool:
        return self.client_usd is not None and not (
            self.uncovered_responses or self.is_counter_short
        )


class ModelAudit(Struct):
    """Over the responses that saved counters cover."""

    model: str
    itemised_usd: float | None = None
    client_usd: float | None = None
    is_unpriced: bool = False  # then only the client's figure is known
    our_price_usd: float = 0  # of the counted tokens on which the two prices disagree
    client_price_usd: float = 0

    @property
    def gap_usd(self) -> float | None:
        if self.client_usd is None or self.is_unpriced:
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

    @property
    def total_usd(self) -> float | None:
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
        if selected or any(run.gap for run in runs):
            sessions.append(
                SessionAudit(
                    log.session,
                    log.project,
                    known_sum(cost_of(book, step) for step in selected) if selected else 0.0,
                    known_sum(run.counted_usd for run in runs),
                    known_sum(run.gap for run in runs),
                    sum(id(step) not in covered for step in selected),
                    any(
                        _differs(run.counted_usd or 0, run.covered_usd) and not run.gap
                        for run in runs
                    ),
                )
            )
        for run in runs:
            _add_models(book, run, models)
    return Audit(
        sorted(sessions, key=lambda one: (-(one.unitemised_usd or 0), -(one.itemised_usd or 0))),
        sorted(models.values(), key=lambda one: -(one.client_usd or 0)),
        known_sum(one.itemised_usd for one in sessions) if sessions else 0.0,
        known_sum(one.unitemised_usd for one in sessions),
    )


def _differs(a: float, b: float) -> bool:
    return abs(a - b) > max(_LEAST_DIFFERENCE, _TOLERANCE * max(a, b))


def _add_models(book: Book, run: Run, models: dict[str, ModelAudit]) -> None:
    if run.saved is None or (run.baseline and run.started_from is None):
        return
    ours: dict[str, list[Step]] = defaultdict(list)
    for step in run.covered:
        if not run.is_live or (step.request.time or 0) <= (run.saved.time or 0):
            ours[base_name(step.tariff.model)].append(step)
    theirs = _counted(run.saved, run.started_from)
    for model in {*ours, *theirs} if theirs else ():
        row, steps = models.setdefault(model, ModelAudit(model)), ours[model]
        itemised = known_sum(cost_of(book, step) for step in steps)
        tokens, cost = theirs.get(model, (_NOTHING, 0.0))
        row.itemised_usd = known_sum([row.itemised_usd, itemised])
        row.client_usd = known_sum([row.client_usd, cost])
        row.is_unpriced |= any(step.price is None for step in steps)
        if (price := _our_price(book, steps, tokens, itemised)) is not None and _differs(
            price, cost
        ):
            row.our_price_usd += price
            row.client_price_usd += cost


def _counted(saved: Counter, before: Counter | None) -> dict[str, tuple[Billed, float]]:
    """The tokens and the cost of each model, less those that the run began with."""
    totals: dict[str, tuple[Billed, float]] = {}
    for counter, operation in ((saved, add), (before, sub)):
        for model, tokens, cost in _models_of(counter) if counter else ():
            so_far, spent = totals.get(model, (_NOTHING, 0.0))
            totals[model] = Billed._make(map(operation, so_far, tokens)), operation(spent, cost)
    return {model: pair for model, pair in totals.items() if any(pair[0]) or abs(pair[1]) > 1e-9}


def _models_of(counter: Counter) -> Iterator[tuple[str, Billed, float]]:
    for model, use in msgspec.json.decode(counter.models, type=dict[str, ModelUsage]).items():
        if use.cost_usd is not None:
            hour = use.cache_creation_ephemeral1h_input_tokens or 0
            writes = ((use.cache_creation_input_tokens or 0) - hour, hour)
            rest = (use.cache_read_input_tokens, use.output_tokens, use.web_search_requests)
            yield (
                base_name(model),
                Billed(use.input_tokens or 0, *writes, *(n or 0 for n in rest)),
                use.cost_usd,
            )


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
