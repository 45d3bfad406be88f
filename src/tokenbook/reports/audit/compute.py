"""The cost in the logs, against Claude Code's own counter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter, sub

from msgspec import Struct

from tokenbook.analysis.conversation.steps import SessionLog, Step, session_logs
from tokenbook.analysis.counter.by_model import NOTHING, counted_by_model
from tokenbook.analysis.counter.gaps import counted_sessions
from tokenbook.analysis.counter.runs import Run, counter_runs
from tokenbook.analysis.counter.telemetry import with_charges
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import known_sum
from tokenbook.engine.book.threads import HIDDEN
from tokenbook.engine.totals.filters import keeps_sessions_whole
from tokenbook.present.blocks import Finding
from tokenbook.pricing.model_ids import base_name
from tokenbook.pricing.table import Billed
from tokenbook.reports.audit.findings import findings
from tokenbook.reports.listing import Sorts
from tokenbook.reports.parts.listed import Listed, listed
from tokenbook.reports.parts.no_history import no_history_warnings

_TOLERANCE, _LEAST_DIFFERENCE = 0.005, 0.00005
_KINDS = ("input", "cache_write", "cache_write_1h", "cache_read", "output", "web_searches")
_COUNTS = attrgetter(*(f"request.{kind}" for kind in _KINDS))


class SessionAudit(Struct, frozen=True):
    session: str
    project: str
    itemised_usd: float | None  # None if nothing in it is priced
    client_usd: float | None  # without what it inherited
    unitemised_usd: float | None
    uncovered_responses: int  # that no counter covers
    is_counter_short: bool  # it shows less than the responses that it should cover
    client_guess_usd: float | None  # the part of `client_usd` that rests on a guessed price
    rests_on_telemetry: bool = False  # where no counter reaches
    has_hidden_calls: bool = False

    @property
    def is_complete(self) -> bool:
        return self.client_usd is not None and not (
            self.uncovered_responses or self.is_counter_short or self.client_guess_usd
        )

    @property
    def counter_state(self) -> str:
        if self.client_guess_usd and not (self.uncovered_responses or self.is_counter_short):
            return "guessed"
        if self.client_usd is None:
            return "missing"
        return "complete" if self.is_complete else "incomplete"


SORTS: Sorts[SessionAudit] = {
    "cost": lambda one: known_sum([one.itemised_usd, one.unitemised_usd]),
    "itemised": attrgetter("itemised_usd"),
    "unitemised": attrgetter("unitemised_usd"),
    "session": attrgetter("session"),
    "project": attrgetter("project"),
}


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


class Audit(Struct):
    sessions: Listed[SessionAudit]  # the largest gap first
    models: list[ModelAudit]
    itemised_usd: float | None
    unitemised_usd: float | None
    client_guess_usd: float | None  # in no total
    cannot_split_by: list[str]  # the filters that keep the counters from being compared
    warnings: list[str]
    responses: int
    unpriced_responses: int
    findings: list[Finding] = []

    @property
    def total_usd(self) -> float | None:
        if self.itemised_usd is None and self.client_guess_usd and not self.unitemised_usd:
            return None
        return known_sum([self.itemised_usd, self.unitemised_usd])

    @property
    def is_complete(self) -> bool:
        return all(one.is_complete for one in self.sessions.every)


def compute(
    book: Book,
    sort: str | None = None,
    top: int | None = None,
    logs: Iterable[SessionLog] | None = None,
) -> Audit:
    """A counter cannot be split by time, so its gap counts when it was last read."""
    bare = book.unfiltered()
    splitting = [key for key in book.query.where if not keeps_sessions_whole(bare.only(key))]
    sessions, models = [], dict[str, ModelAudit]()
    responses = unpriced = 0
    for log in _with_counters(book, session_logs(book) if logs is None else logs):
        known = [] if splitting else _known_runs(book, log)
        runs = [run for run in known if book.query.has_time(run.time)]
        selected = [step for step in log.steps if step.is_selected]
        responses += len(selected)
        unpriced += sum(step.price is None for step in selected)
        covered = {id(step) for run in known for step in run.covered}
        if selected or any(run.gap or run.guessed_usd for run in runs):
            sessions.append(
                SessionAudit(
                    log.session,
                    log.project,
                    _itemised(book, selected) if selected else 0.0,
                    known_sum(run.counted_usd for run in runs),
                    known_sum(run.gap for run in runs),
                    sum(id(step) not in covered for step in selected),
                    any(map(_is_short, runs)),
                    known_sum(run.guessed_usd for run in runs),
                    any(run.is_telemetry for run in runs),
                    any(step.thread.role == HIDDEN for step in selected),
                )
            )
        for run in runs:
            _add_models(book, run, models)
    sessions.sort(key=lambda one: (-(one.unitemised_usd or 0), -(one.itemised_usd or 0)))
    audit = Audit(
        listed(sessions, SORTS, sort, top),
        sorted(models.values(), key=lambda one: -(one.client_usd or 0)),
        known_sum(one.itemised_usd for one in sessions) if sessions else 0.0,
        known_sum(one.unitemised_usd for one in sessions),
        known_sum(one.client_guess_usd for one in sessions),
        splitting,
        no_history_warnings(book),
        responses,
        unpriced,
    )
    audit.findings = list(findings(audit))
    return audit


def _itemised(book: Book, steps: list[Step]) -> float | None:
    cost = book.pricer.cost
    return known_sum([cost(step.request, step.price) for step in steps])


def _known_runs(book: Book, log: SessionLog) -> list[Run]:
    runs = with_charges(book, log, counter_runs(book, log))
    return [run for run in runs if run.baseline is not None]


def _with_counters(book: Book, logs: Iterable[SessionLog]) -> Iterator[SessionLog]:
    """A session that made only hidden calls has a counter, but is not among the active ones."""
    unseen = set(counted_sessions(book))
    for log in logs:
        unseen.discard(log.session)
        yield log
    yield from session_logs(book, sorted(unseen))


def _is_short(run: Run) -> bool:
    counted = (run.counted_usd or 0) - (run.guessed_usd or 0)
    return not run.gap and _differs(counted, run.covered_usd)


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
        itemised = _itemised(book, steps)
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
