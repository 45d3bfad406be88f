"""Sessions request by request, each request with its price: what the deeper analyses walk."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.filters import chosen_threads, selects
from tokenbook.engine.pricer import Price
from tokenbook.engine.threads import NamedThread
from tokenbook.ledger.view import Request
from tokenbook.model.records import REPLY, Labels, Tariff


class Step(Struct, gc=False):
    request: Request
    thread: NamedThread
    tariff: Tariff
    labels: Labels
    price: Price | None
    is_selected: bool  # an analysis needs the whole session, but counts only these
    follows_compaction: bool = False
    is_inherited: bool = False  # another session paid for it, and this one goes on from it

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
    return book.pricer.cost(step.request, step.price)


def active_sessions(book: Book) -> list[str]:
    """Those that the query names, or else those with a response in its period and places."""
    if named := book.query.where.get("session"):
        return list(named)
    return sorted(book.view.sessions_of(book.view.active_threads(book.span, chosen_threads(book))))


def session_logs(book: Book, sessions: Iterable[str] | None = None) -> Iterator[SessionLog]:
    """Those of `sessions`, or of the active ones. Each is whole, with the book's steps selected."""
    view, pricer, is_selected = book.view, book.pricer, selects(book)
    tariffs, labels = book.kept("tariffs", view.tariffs), book.kept("labels", view.labels)
    for session in active_sessions(book) if sessions is None else sessions:
        threads = {thread.id: thread for thread in book.threads.of_sessions([session])}
        steps = [
            Step(
                request,
                threads[request.thread],
                tariffs[request.tariff],
                labels[request.labels],
                pricer.price(request, tariffs[request.tariff]),
                is_selected(request),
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
        # A session that began in another project goes under the one that was asked for.
        first = next((step for step in steps if step.is_selected), steps[0] if steps else None)
        yield SessionLog(session, first.thread.project if first else "", steps)
