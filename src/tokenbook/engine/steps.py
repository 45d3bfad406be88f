"""Sessions request by request, each request with its price: what the deeper analyses walk."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.grouping import shown_threads
from tokenbook.engine.lookup import select
from tokenbook.engine.pricer import Price, Pricer, cost_at
from tokenbook.engine.threads import NamedThread
from tokenbook.ledger.view import Request, Span
from tokenbook.model.records import REPLY, Labels, Tariff


class Scope(Struct, frozen=True):
    """`project` and `session` are as `lookup` returns them."""

    span: Span | None = None
    project: str | None = None
    session: str | None = None

    def has(self, time: int | None) -> bool:
        return self.span is None or (time is not None and self.span.start <= time < self.span.end)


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
    return cost_at(book, step.request, step.price)


def session_logs(
    book: Book, scope: Scope, sessions: Iterable[str] | None = None
) -> Iterator[SessionLog]:
    """Those of `sessions`, or of every session with a response in the scope."""
    view, pricer = book.view, Pricer(book)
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
