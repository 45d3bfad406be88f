"""Sessions request by request, each request with its price: what the deeper analyses walk."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date

from msgspec import Struct

from tokenbook.analysis.book import Book
from tokenbook.analysis.lookup import select
from tokenbook.analysis.periods import moment
from tokenbook.analysis.pieces import billed
from tokenbook.analysis.threads import NamedThread
from tokenbook.analysis.usage import shown_threads
from tokenbook.ledger.view import Request, Span
from tokenbook.pricing.rates import Rates
from tokenbook.sources.records import REPLY, Labels, Tariff

_DAY_MS = 86_400_000


class Scope(Struct, frozen=True):
    """`project` and `session` are as `lookup` returns them."""

    span: Span | None = None
    project: str | None = None
    session: str | None = None

    def has(self, time: int | None) -> bool:
        return self.span is None or (time is not None and self.span.start <= time < self.span.end)


class Price(Struct, frozen=True, gc=False):
    """One set of rates; in floats too, for shares of a cost, where exactness is no object."""

    rates: Rates
    day: date
    input: float  # dollars for one token, like the next three
    write_5m: float
    write_1h: float
    read: float


class Step(Struct, gc=False):
    request: Request
    thread: NamedThread
    tariff: Tariff
    labels: Labels
    price: Price | None
    is_selected: bool  # an analysis needs the whole session, but counts only these
    follows_compaction: bool = False

    @property
    def write_rate(self) -> float:
        request, price = self.request, self.price
        if price is None:
            return 0
        hour = request.cache_write_1h / request.cache_write if request.cache_write else 0
        return hour * price.write_1h + (1 - hour) * price.write_5m


class SessionLog(Struct, frozen=True):
    session: str
    project: str
    steps: list[Step]  # oldest first

    def conversations(self) -> list[list[Step]]:
        """The main thread and each subagent, without advisor and compaction calls."""
        by_agent: dict[str, list[Step]] = defaultdict(list)
        for step in self.steps:
            if step.thread.kind == REPLY and step.request.context:
                by_agent[step.thread.agent_id].append(step)
        return list(by_agent.values())


def cost_of(book: Book, step: Step) -> float | None:
    price = step.price
    return float(book.prices.cost(billed(step.request), price.rates, price.day)) if price else None


def session_logs(
    book: Book, scope: Scope, sessions: Iterable[str] | None = None
) -> Iterator[SessionLog]:
    """Those of `sessions`, or of every session with a response in the scope."""
    view, pricer = book.view, _Pricer(book)
    selected = select(view, None, scope.project, scope.session).threads
    if sessions is None:
        sessions = (
            [scope.session]
            if scope.session
            else sorted(view.sessions_of(view.active_threads(scope.span, selected)))
        )
    tariffs, labels = view.tariffs(), view.labels()
    for session in sessions:
        threads = shown_threads(book, [session])
        steps = [
            Step(
                request,
                threads[request.thread],
                tariffs[request.tariff],
                labels[request.labels],
                pricer.price(request, tariffs[request.tariff]),
                scope.has(request.time) and (selected is None or request.thread in selected),
            )
            for request in view.requests(threads)
        ]
        for one in view.facts.compactions(session, None):
            place = (one.time or 0, one.line)
            start = bisect_right(steps, place, key=lambda s: (s.request.time or 0, s.request.line))
            later = (steps[n] for n in range(start, len(steps)))
            for step in later:
                if (step.thread.agent_id, step.thread.kind) == (one.agent, REPLY):
                    step.follows_compaction = True
                    break
        yield SessionLog(session, steps[0].thread.project if steps else "", steps)


class _Pricer:
    """Looks each set of rates up once."""

    def __init__(self, book: Book) -> None:
        self._prices, self._now = book.prices, book.now
        self._known: dict[tuple[int, int], tuple[int | None, Price | None, Price | None]] = {}

    def price(self, request: Request, tariff: Tariff) -> Price | None:
        key = (request.tariff, (request.time or self._now) // _DAY_MS)
        if key not in self._known:
            day = moment(key[1] * _DAY_MS, UTC).date()
            over = self._prices.threshold(tariff.model, day)
            self._known[key] = (
                over,
                self._at(tariff, day, 0),
                self._at(tariff, day, (over or 0) + 1),
            )
        over, base, long = self._known[key]
        return (
            long
            if over and request.input + request.cache_write + request.cache_read > over
            else base
        )

    def _at(self, tariff: Tariff, day: date, prompt: int) -> Price | None:
        rates = self._prices.rates(tariff.model, day, prompt, tariff.speed, tariff.geo)
        return Price(rates, day, *(float(rate) / 1e6 for rate in rates[:4])) if rates else None
