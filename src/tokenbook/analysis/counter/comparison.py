"""One session's logs beside its counter: the costs, and what each run of the counter shows."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from operator import attrgetter, sub

from msgspec import Struct

from tokenbook.analysis.conversation.steps import SessionLog, Step, session_logs
from tokenbook.analysis.conversation.stored import by_session
from tokenbook.analysis.counter.by_model import NOTHING, counted_by_model
from tokenbook.analysis.counter.gaps import counted_sessions
from tokenbook.analysis.counter.runs import Run, counter_runs
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import known_sum
from tokenbook.engine.book.threads import HIDDEN
from tokenbook.pricing.model_ids import base_name
from tokenbook.pricing.table import Billed

_TOLERANCE, _LEAST_DIFFERENCE = 0.005, 0.00005
_KINDS = ("input", "cache_write", "cache_write_1h", "cache_read", "output", "web_searches")
_COUNTS = attrgetter(*(f"request.{kind}" for kind in _KINDS))


class ModelAudit(Struct):
    """Over the responses that saved counters cover."""

    model: str
    itemised_usd: float | None = None
    client_usd: float | None = None
    is_unpriced: bool = False  # then only the client's figure is known
    our_price_usd: float = 0  # of the counted tokens on which the two prices disagree
    client_price_usd: float = 0
    is_client_guess: bool = False

    def add(self, other: "ModelAudit") -> None:
        self.itemised_usd = known_sum([self.itemised_usd, other.itemised_usd])
        self.client_usd = known_sum([self.client_usd, other.client_usd])
        self.is_unpriced |= other.is_unpriced
        self.our_price_usd += other.our_price_usd
        self.client_price_usd += other.client_price_usd
        self.is_client_guess |= other.is_client_guess

    @property
    def gap_usd(self) -> float | None:
        if self.client_usd is None or self.is_unpriced or self.is_client_guess:
            return None
        return round(self.client_usd - (self.itemised_usd or 0), 9)

    @property
    def prices_disagree(self) -> bool:
        return self.our_price_usd != self.client_price_usd


class RunFigures(Struct, array_like=True):
    time: int
    counted_usd: float | None
    gap: float | None
    guessed_usd: float | None
    is_short: bool  # it shows less than the responses that it should cover
    is_telemetry: bool
    models: list[ModelAudit]


class Compared(Struct, array_like=True):
    """Its counts are of the selected responses, and its runs are all of the session's."""

    thread: int | None  # the first that has a selected response, or else any
    responses: int
    unpriced_responses: int
    unfinished_responses: int
    uncovered_responses: int
    itemised_usd: float | None
    has_hidden_calls: bool
    runs: list[RunFigures]


def compared(book: Book, with_counters: bool) -> Iterator[tuple[str, Compared]]:
    """A session that made only hidden calls has a counter, but is not among the active ones."""
    compare, unseen = partial(_compare, book, with_counters), set(counted_sessions(book))
    for session, found in by_session(book, "audit", with_counters, compare, Compared):
        unseen.discard(session)
        yield session, found
    yield from ((log.session, compare(log)) for log in session_logs(book, sorted(unseen)))


def _compare(book: Book, with_counters: bool, log: SessionLog) -> Compared:
    runs = counter_runs(book, log) if with_counters else []
    runs = [run for run in runs if run.baseline is not None]
    selected = [step for step in log.steps if step.is_selected]
    covered = {id(step) for run in runs for step in run.covered}
    return Compared(
        next((step.thread.id for step in selected or log.steps), None),
        len(selected),
        sum(step.price is None for step in selected),
        sum(not step.request.finished for step in selected),
        sum(id(step) not in covered for step in selected),
        _itemised(book, selected) if selected else 0.0,
        any(step.thread.role == HIDDEN for step in selected),
        [_figures(book, run) for run in runs],
    )


def _figures(book: Book, run: Run) -> RunFigures:
    amounts = run.counted_usd, run.gap, run.guessed_usd
    models = list(_models(book, run))
    return RunFigures(run.time, *amounts, _is_short(run), run.is_telemetry, models)


def _itemised(book: Book, steps: list[Step]) -> float | None:
    cost = book.pricer.cost
    return known_sum([cost(step.request, step.price) for step in steps])


def _is_short(run: Run) -> bool:
    counted = (run.counted_usd or 0) - (run.guessed_usd or 0)
    return not run.gap and _differs(counted, run.covered_usd)


def _differs(a: float, b: float) -> bool:
    return abs(a - b) > max(_LEAST_DIFFERENCE, _TOLERANCE * max(a, b))


def _models(book: Book, run: Run) -> Iterator[ModelAudit]:
    if run.saved is None or not run.is_split_by_model:
        return
    ours: dict[str, list[Step]] = defaultdict(list)
    for step in run.covered:
        if run.is_saved(step):
            ours[base_name(step.tariff.model)].append(step)
    theirs = counted_by_model(run.saved, run.started_from)
    for model in sorted({*ours, *theirs}) if theirs else ():
        steps, (tokens, cost) = ours[model], theirs.get(model, (NOTHING, 0.0))
        itemised = _itemised(book, steps)
        row = ModelAudit(model, itemised, cost, any(step.price is None for step in steps))
        row.is_client_guess = model in run.guessed_models
        price = None if row.is_client_guess else _our_price(book, steps, tokens, itemised)
        if price is not None and _differs(price, cost):
            row.our_price_usd, row.client_price_usd = price, cost
        yield row


def _our_price(
    book: Book, steps: list[Step], counted: Billed, itemised: float | None
) -> float | None:
    """What we would charge for the counter's tokens, where that can be told."""
    if itemised is None or any(step.price is None for step in steps):
        return None
    plain, written, hour, *rest = map(sum, zip(*map(_COUNTS, steps), strict=True))
    ours = Billed(plain, written - hour, hour, *rest)
    hidden = Billed._make(map(sub, counted, ours))
    # Older counters do not split cache writes by lifetime, so only their sum is compared.
    if not counted.cache_write_1h:
        writes = hidden.cache_write_5m + hidden.cache_write_1h
        hidden = hidden._replace(cache_write_5m=writes, cache_write_1h=0)
    if not any(hidden):
        return itemised
    distinct = {id(step.price): step.price for step in steps}.values()
    prices = {price.rates: price for price in distinct if price}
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
