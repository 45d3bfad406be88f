"""Sessions request by request, each request with its price: what the deeper analyses walk."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from msgspec import Struct

from tokenbook.analysis.conversation.lineage import (
    Ancestors,
    inherited,
    is_forked_subagent,
    start_up_tokens,
    time_of,
    until_launch,
)
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.book.pricer import Price, prompt_tokens
from tokenbook.engine.book.threads import NamedThread
from tokenbook.engine.totals.filters import chosen_threads, is_own_work, selects
from tokenbook.ledger.read.requests import Request
from tokenbook.model.records import (
    COMPACTION,
    MAIN_THREAD,
    REPLY,
    Fork,
    Labels,
    PrefixChange,
    Tariff,
)
from tokenbook.pricing.makers import CacheRule

_NAMED_AT_ONCE = 200  # sessions


class Step(Struct, gc=False):
    request: Request
    thread: NamedThread
    tariff: Tariff
    labels: Labels
    price: Price | None
    is_selected: bool  # an analysis needs the whole session, but counts only these
    follows_compaction: bool = False
    is_inherited: bool = False  # another conversation paid for it, and this one goes on from it
    follows_resume: bool = False  # the first of a fork, or the first after the client had exited
    cache_rule: CacheRule | None = None  # None if its maker's is not known
    prefix_changes: tuple[PrefixChange, ...] = ()  # since its thread's previous request
    is_other_work: bool = False  # of a project, repo or the like that the filters leave out

    @property
    def write_rate(self) -> float:
        request, price = self.request, self.price
        if price is None:
            return 0
        hour = request.cache_write_1h / request.cache_write if request.cache_write else 0
        return hour * price.write_1h + (1 - hour) * price.write_5m

    @property
    def uncached_rate(self) -> float:
        """What a priced step paid for a token that it did not read from the cache."""
        assert self.price
        return self.write_rate if self.request.cache_write else self.price.input


class SessionLog(Struct, frozen=True):
    session: str
    project: str
    steps: list[Step]  # its own, oldest first
    heritage: Callable[[], list[Step]] = list  # read when needed, so while the book is open

    def conversations(self) -> list[list[Step]]:
        """The main thread and each subagent, without advisor and compaction calls.

        Each has a step of its own, and begins with those that it inherited.
        """
        by_agent = _replies(self.steps)
        main = self.heritage() + by_agent.get(MAIN_THREAD, [])
        shared: list[Step] = []
        for agent, own in by_agent.items():
            if agent == MAIN_THREAD:
                by_agent[agent] = main
            elif is_forked_subagent(own[0]):
                shared = shared or inherited(main)
                by_agent[agent] = until_launch(shared, own[0]) + own
        return list(by_agent.values())

    def start_up(self) -> Step | None:
        """The request that began the main conversation, here or in an ancestor; None if unseen."""
        main = self.heritage() or _replies(self.steps)[MAIN_THREAD]
        return main[0] if main and start_up_tokens(main) is not None else None


def _replies(steps: list[Step]) -> dict[str, list[Step]]:
    by_agent: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.thread.kind == REPLY and step.request.context:
            by_agent[step.thread.agent_id].append(step)
    return by_agent


def cost_of(book: Book, step: Step) -> float | None:
    return book.pricer.cost(step.request, step.price)


def step_of(book: Book, request: Request) -> Step:
    """A selected step by itself, without the marks that its neighbours would give it."""
    tariff = book.tariffs[request.tariff]
    price = book.pricer.price(request, tariff)
    return Step(
        request, book.threads[request.thread], tariff, book.labels[request.labels], price, True
    )


def active_sessions(book: Book) -> list[str]:
    """Those that the query names, or else those with a response in its period and places."""
    if named := book.query.where.get("session"):
        return list(named)
    return sorted(book.view.sessions_of(book.view.active_threads(book.span, chosen_threads(book))))


def session_logs(book: Book, sessions: Iterable[str] | None = None) -> Iterator[SessionLog]:
    """Those of `sessions`, or of the active ones. Each is whole, with the book's steps selected."""
    reader = _Reader(book)
    ancestors = Ancestors(book.view.facts, reader.main_conversation)
    waiting = iter(active_sessions(book) if sessions is None else sessions)
    while batch := list(islice(waiting, _NAMED_AT_ONCE)):
        threads = defaultdict(list)
        for thread in book.threads.of_sessions(batch):
            threads[thread.session].append(thread)
        for session in batch:
            steps, fork = reader.read(session, threads[session])
            # A session that began in another project goes under the one that was asked for.
            first = next((step for step in steps if step.is_selected), steps[0] if steps else None)
            project = first.thread.project if first else ""
            heritage = partial(ancestors.heritage, session) if fork else list
            yield SessionLog(session, project, steps, heritage)


class _Reader:
    def __init__(self, book: Book) -> None:
        self._book, self._is_selected = book, selects(book)
        self._is_own = is_own_work(book)
        self._tariffs = book.tariffs
        self._labels = book.labels
        self._rules = book.once(
            "cache rules",
            lambda: {n: book.prices.cache_rule(one.model) for n, one in self._tariffs.items()},
        )

    def main_conversation(self, session: str) -> list[Step]:
        steps, _ = self.read(session, self._book.threads.of_sessions([session]))
        return _replies(steps)[MAIN_THREAD]

    def read(self, session: str, named: list[NamedThread]) -> tuple[list[Step], Fork | None]:
        book, labels, is_selected = self._book, self._labels, self._is_selected
        threads, steps, last = {thread.id: thread for thread in named}, [], None
        for one in book.view.requests(threads):
            # Neighbours nearly always have the same model and day, and so the same prices.
            if (terms := (one.tariff, (one.time or 0) // DAY_MS)) != last:
                last, tariff, rule = terms, self._tariffs[one.tariff], self._rules[one.tariff]
                tiers = book.pricer.tiers(tariff, one.time)
            price = tiers.at(prompt_tokens(one)) if tiers.threshold else tiers.base
            step = Step(
                one, threads[one.thread], tariff, labels[one.labels], price, is_selected(one)
            )
            step.cache_rule = rule
            step.is_other_work = not (step.is_selected or self._is_own(one))
            steps.append(step)
        fork = book.view.facts.fork(session)
        by_agent = _replies(steps)
        self._mark_breaks(session, by_agent, fork)
        if any(thread.is_event and thread.kind == COMPACTION for thread in named):
            _mark_compaction_events(steps, by_agent)
        return steps, fork

    def _mark_breaks(
        self, session: str, by_agent: dict[str, list[Step]], fork: Fork | None
    ) -> None:
        facts, main = self._book.view.facts, by_agent[MAIN_THREAD]
        for one in facts.compactions(session, None):
            # One that a fork copied, with a reply after it, is marked among the parent's steps.
            is_behind = fork and (one.time or 0) < fork.copied_until
            if not is_behind and (step := _next(by_agent[one.agent], one.time, one.line)):
                step.follows_compaction = True
        for change in facts.prefix_changes(session):
            own = by_agent[change.agent]
            at = bisect_left(own, change.time, key=time_of)
            if at < len(own) and own[at].request.time == change.time:
                own[at].prefix_changes += (change,)
        if fork and main:
            main[0].follows_resume = True
        # The client saves its counter when it leaves a session.
        for counter in facts.counters(session):
            if (step := _next(main, counter.time, counter.line)) and step is not main[0]:
                step.follows_resume = True


def _mark_compaction_events(steps: list[Step], by_agent: dict[str, list[Step]]) -> None:
    """Without a transcript, only its call shows that there was a compaction."""
    for call in (one for one in steps if one.thread.is_event and one.thread.kind == COMPACTION):
        step = _next(by_agent[call.thread.agent_id], call.request.time, call.request.line)
        if step and step.thread.is_event:
            step.follows_compaction = True


def _next(steps: list[Step], time: int | None, line: int) -> Step | None:
    """The first step after this place in the log."""
    at = bisect_right(steps, (time or 0, line), key=lambda s: (s.request.time or 0, s.request.line))
    return steps[at] if at < len(steps) else None
