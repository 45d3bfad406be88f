"""What a subscription's billing cycle has used at list price, against its fee."""

from calendar import monthrange
from collections import defaultdict
from datetime import date, timedelta

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import DAY_MS, future_start, midnight
from tokenbook.engine.keys.people import people_by_root
from tokenbook.engine.totals.pieces import Piece, added, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.pricing.model_ids import parse_id
from tokenbook.reports.parts.unpriced_share import is_mostly_unpriced
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import STATUS_LINE

LEAST_DAYS = 3  # that must have passed, and that must have responses, for a projection

# Why a response of the cycle is not counted.
OTHER_AGENTS, OTHER_PEOPLE, OTHER_SELLERS = "other_agents", "other_people", "other_sellers"
FUTURE = "future"
# Why there is no projection.
NOT_READ, TOO_EARLY, TOO_FEW_DAYS, UNPRICED = "not_read", "too_early", "too_few_days", "unpriced"


class Cycle(Struct, frozen=True):
    first_day: date
    renews: date  # the first day of the next one

    @property
    def last_day(self) -> date:
        return self.renews - timedelta(1)


class Projection(Struct, frozen=True):
    usd: float | None = None  # by the cycle's end
    pace_since: date | None = None
    withheld: str | None = None


class PlanUse(Struct, frozen=True):
    fee_usd: float
    cycle: Cycle
    source: str
    used: Measures | None  # None if the question is about other logs than the user's own
    projection: Projection
    machines: list[str] = []  # whose responses were counted
    left_out: dict[str, Measures] = {}  # by the reason
    is_filtered: bool = False

    @property
    def used_usd(self) -> float | None:
        return self.used.cost_usd if self.used else None

    def share_of_fee(self, usd: float | None) -> float | None:
        return None if usd is None else usd / self.fee_usd


def cycle_around(day: date, renews_on: int) -> Cycle:
    """A month that is too short renews on its last day."""

    def renewal(months_later: int) -> date:
        year, month = divmod(12 * day.year + day.month - 1 + months_later, 12)
        return date(year, month + 1, min(renews_on, monthrange(year, month + 1)[1]))

    return Cycle(renewal(0), renewal(1)) if renewal(0) <= day else Cycle(renewal(-1), renewal(0))


def plan_use(asked: Book) -> PlanUse | None:
    """None without a plan. The fee is for all of the cycle, so no filter or period narrows it."""
    if not (plan := asked.config.plan):
        return None
    book = asked.unredacted.whole().at_list_price()
    source = plan.source or sources_with(STATUS_LINE)[0]
    fee, cycle = float(plan.usd_per_month), cycle_around(_day(book, book.now), plan.renews_on)
    if book.workspace.own_roots[source] not in book.roots:
        return PlanUse(fee, cycle, source, None, Projection(withheld=NOT_READ))
    apart = _by_reason(book, source, cycle)
    counted, machines = apart.pop("", []), book.view.machines()
    names = sorted({machines[piece.sums.root] for piece in counted})
    return PlanUse(
        fee,
        cycle,
        source,
        added(counted),
        _projection(book, source, cycle, plan.renews_on, counted),
        [asked.redaction.hide("machine", name) for name in names] if asked.redaction else names,
        {reason: added(pieces) for reason, pieces in apart.items()},
        bool(asked.query.where or asked.span),
    )


def _by_reason(book: Book, source: str, cycle: Cycle) -> dict[str, list[Piece]]:
    """The cycle's responses, by why the plan does not cover them. The rest have no reason."""
    people, roots = people_by_root(book), book.view.roots
    own = {people[number] for number, root in roots.items() if not root.machine}

    def reason(piece: Piece) -> str:
        if people[piece.sums.root] not in own:
            return OTHER_PEOPLE
        if roots[piece.sums.root].source != source:
            return OTHER_AGENTS
        return OTHER_SELLERS if _is_sold_elsewhere(book, source, piece.tariff.model) else ""

    start, end = midnight(cycle.first_day, book.zone), midnight(cycle.renews, book.zone)
    present = min(end, future_start(book.now))
    found = defaultdict(list)
    for span, otherwise in ((Span(start, present), ""), (Span(present, end), FUTURE)):
        for piece in priced_pieces(book.within(span), ["day"]):
            found[reason(piece) or otherwise].append(piece)
    return found


def _is_sold_elsewhere(book: Book, source: str, model: str) -> bool:
    """Whether the client asked another maker, or a cloud or gateway that wraps the model's id."""
    if source not in sources_with(STATUS_LINE):
        return False
    brand = parse_id(model).name.partition("-")[0]
    return book.prices.is_foreign(model) or not model.lower().startswith(brand) or "@" in model


def _projection(
    book: Book, source: str, cycle: Cycle, renews_on: int, counted: list[Piece]
) -> Projection:
    """The average pace so far, kept up. For a newcomer, that is since the first response."""
    days = {_day(book, piece.sums.time) for piece in counted if piece.sums.time}
    since, used = cycle.first_day, added(counted)
    if book.now - midnight(since, book.zone) < LEAST_DAYS * DAY_MS:
        return Projection(withheld=TOO_EARLY)
    if len(days) < LEAST_DAYS:
        return Projection(withheld=TOO_FEW_DAYS)
    if is_mostly_unpriced(used.unpriced_responses, used.responses):
        return Projection(withheld=UNPRICED)
    before = cycle_around(since - timedelta(1), renews_on)
    if since not in days and "" not in _by_reason(book, source, before):
        since = min(days)
    start, end = midnight(since, book.zone), midnight(cycle.renews, book.zone)
    return Projection(float(used.priced_usd) * (end - start) / (book.now - start), since)


def _day(book: Book, time: int) -> date:
    return book.moment(time).date()
