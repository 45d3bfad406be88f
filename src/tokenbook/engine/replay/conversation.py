"""A recorded conversation, prepared once for any number of replays.

Most responses only read what the last one cached and add to it. A run of those is summed here, and
a replay takes it in one step unless a change crosses it.
"""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.engine.book import Book
from tokenbook.engine.periods import CACHE_LIFETIME_MS
from tokenbook.engine.rebuilds import UNKNOWN_CAUSE, Rebuild, rebuilds_in
from tokenbook.engine.replay.bills import Bill, Counts, Meters
from tokenbook.engine.replay.outcome import History
from tokenbook.engine.replay.results import Result, large_results
from tokenbook.engine.replay.routes import NO_LIMIT, Lifetimes, lifetimes_of
from tokenbook.engine.steps import SessionLog, Step
from tokenbook.model.records import COMPACTION, MAIN_THREAD, REPLY, Tariff

SHORTEST_LIFETIME = CACHE_LIFETIME_MS[False]
_LONGEST_RUN = 32  # a change that crosses a run takes all of it step by step
# Recorded reasons that say no more than that time passed or that the model changed.
_PAUSE_OR_SWITCH = ("expired", "previous_message_not_found", "model_changed")


class Event(Struct, frozen=True, gc=False):
    """What is unusual about a response."""

    idle: int = 0  # milliseconds since the response before it
    lifetime: int | None = None  # of what that one cached, if it is known
    is_rebuild: bool = False
    avoidable: int = 0  # tokens that it paid for again only for a pause, a model or a speed
    results: tuple[Result, ...] = ()


ORDINARY = Event()


class Run(Struct, gc=False):
    """Ordinary responses of one prompt, thread and price; or a single response of any kind."""

    steps: list[Step]
    previous: Step | None  # the reply before the first
    lived_an_hour: bool  # whether the last write before the first was for an hour
    event: Event
    is_aside: bool = False  # a call that adds nothing to the conversation, such as a compaction
    counts: Counts = (0, 0, 0, 0, 0, 0)
    least_read: int = 0


class Conversation(Struct):
    runs: list[Run]
    first: Step
    is_main: bool
    start_up: int  # the tokens that every prompt begins with
    shared: int  # those of them that another conversation had cached
    parent: Step | None  # the main thread's response whose cache a subagent began by reading
    bill: Bill  # as recorded
    tariffs: set[Tariff]
    peak: int
    writes_for_hour: set[bool]
    has_results: bool


def cached_end(step: Step) -> int:
    """Where the part of its prompt ends that the next request can read."""
    request = step.request
    if request.cache_write:
        return min(request.cache_read + request.cache_write, request.context)
    return request.context


class Preparer:
    """Prepares the conversations of one pass, and counts what they hold in `history`."""

    def __init__(self, book: Book, meters: Meters, least_result: int) -> None:
        self._book, self._meters, self._least_result = book, meters, least_result
        self._lifetimes: dict[str, Lifetimes] = {}
        self.history = History()

    def conversations(self, log: SessionLog) -> Iterator[Conversation]:
        """Those with a counted response. Every counted response of the log is in exactly one."""
        asides: dict[str, list[Step]] = defaultdict(list)
        for step in log.steps:
            if step.is_selected and not (step.thread.kind == REPLY and step.request.context):
                asides[step.thread.agent_id].append(step)
        calls = sum(one.thread.kind == COMPACTION for some in asides.values() for one in some)
        compactions = 0
        replies = {steps[-1].thread.agent_id: steps for steps in log.conversations()}
        for agent in dict.fromkeys([*replies, *asides]):
            steps = replies.get(agent, [])
            if agent in asides or any(step.is_selected for step in steps):
                runs = self._runs(steps)
                if agent in asides:
                    runs = _with_asides(runs, asides[agent], self)
                compactions += sum(
                    run.steps[0].follows_compaction and run.steps[0].is_selected for run in runs
                )
                main = replies.get(MAIN_THREAD, []) if agent != MAIN_THREAD else []
                yield self._summed(runs, steps[0] if steps else runs[0].steps[0], agent, main)
        self.history.unlogged_compactions += max(compactions - calls, 0)

    def _runs(self, steps: list[Step]) -> list[Run]:
        if not steps:
            return []
        rebuilds = {id(one.step): one for one in rebuilds_in(steps)}
        runs = [Run([steps[0]], None, False, Event())]
        run: list[Step] = []  # the open one
        for_hour, previous, least_result = False, steps[0], self._least_result
        for step in steps[1:]:
            before, now = previous.request, step.request
            if before.cache_write:
                for_hour = before.cache_write_1h > 0
            growth = now.context - before.context
            idle = now.time - before.time if now.time and before.time else 0
            results = large_results(previous, step, least_result) if least_result else ()
            if (
                idle > SHORTEST_LIFETIME
                or growth < 0
                or results
                or step.follows_compaction
                or step.tariff != previous.tariff
                or id(step) in rebuilds
            ):
                event = self.event(previous, step, for_hour, rebuilds.get(id(step)), results)
                runs.append(Run([step], previous, for_hour, event))
                run = []
            elif (
                0 < len(run) < _LONGEST_RUN
                and step.price is previous.price
                and now.prompt_id == before.prompt_id
                and now.thread == before.thread
                and now.labels == before.labels
                and step.is_selected == previous.is_selected
                and now.cache_read + now.cache_write + now.input == now.context
            ):
                run.append(step)
            else:
                run = [step]
                runs.append(Run(run, previous, for_hour, ORDINARY))
                if now.cache_read + now.cache_write + now.input != now.context:
                    runs[-1].event, run = Event(), []  # a server tool read the prompt many times
            previous = step
        return runs

    def event(
        self,
        previous: Step,
        step: Step,
        for_hour: bool,
        rebuild: Rebuild | None,
        results: tuple[Result, ...] = (),
    ) -> Event:
        before, now = previous.request.time, step.request.time
        lifetimes = self._lifetimes_of(previous)
        return Event(
            now - before if now and before else 0,
            lifetimes[for_hour] if lifetimes else None,
            rebuild is not None,
            rebuild.tokens if rebuild and not _has_other_cause(previous, step) else 0,
            results,
        )

    def _lifetimes_of(self, step: Step) -> Lifetimes:
        if (model := step.tariff.model) not in self._lifetimes:
            self._lifetimes[model] = lifetimes_of(self._book.prices.cache_rule(model))
        return self._lifetimes[model]

    def _summed(self, runs: list[Run], first: Step, agent: str, main: list[Step]) -> Conversation:
        bill, history = Bill(), self.history
        for run in runs:
            plain = written = hour = read = output = searches = finished = 0
            least = NO_LIMIT
            for step in run.steps:
                request = step.request
                plain += request.input
                written += request.cache_write
                hour += request.cache_write_1h
                read += request.cache_read
                output += request.output
                searches += request.web_searches
                finished += request.finished > 0
                if request.cache_read < least:
                    least = request.cache_read
            run.counts = plain, written - hour, hour, read, output, searches
            run.least_read = least
            if step.is_selected:
                history.responses += len(run.steps)
                history.unfinished_responses += len(run.steps) - finished
                self._check_rule(run)
                if step.price is None:
                    history.unpriced_responses += len(run.steps)
                else:
                    bill.charge(request.prompt_id, self._meters[step.price], run.counts)
        return Conversation(
            runs,
            first,
            agent == MAIN_THREAD,
            cached_end(first),
            first.request.cache_read,
            _parent(first, main),
            bill,
            {run.steps[0].tariff for run in runs},
            max(run.steps[-1].request.context for run in runs),
            {bool(place - 1) for run in runs for place in (1, 2) if run.counts[place]},
            any(run.event.results for run in runs),
        )

    def _check_rule(self, run: Run) -> None:
        """The rule: the cache is lost to a pause, another model or a compaction, and only then."""
        previous, step, event, check = run.previous, run.steps[0], run.event, self.history.rule
        if previous is None or run.is_aside or not self._lifetimes_of(previous):
            return
        if event is ORDINARY:
            earlier = [previous, *run.steps[:-1]]
            check.hits_predicted += sum(map(_has_cached, earlier))
        elif _has_cached(previous):
            expects_miss = (
                event.idle > (event.lifetime or NO_LIMIT)
                or step.tariff.model != previous.tariff.model
                or step.follows_compaction
            )
            check.misses_predicted += expects_miss and event.is_rebuild
            check.hits_predicted += not expects_miss and not event.is_rebuild
            check.unexpected_hits += expects_miss and not event.is_rebuild
            check.unexpected_misses += not expects_miss and event.is_rebuild


def _has_cached(step: Step) -> bool:
    return step.request.cache_read + step.request.cache_write > 0


def _has_other_cause(previous: Step, step: Step) -> bool:
    """Whether the rebuild would have a cause with no pause, on the same model at the same speed."""
    at_once = replace(previous.request, time=step.request.time)
    if step.labels.miss_reason in _PAUSE_OR_SWITCH:
        step = replace(step, labels=replace(step.labels, miss_reason=""))
    pair = [replace(previous, request=at_once, tariff=step.tariff), step]
    return any(one.cause not in (UNKNOWN_CAUSE, "unavailable") for one in rebuilds_in(pair))


def _parent(first: Step, main: list[Step]) -> Step | None:
    """A subagent that is a fork begins by reading all that the main thread had cached."""
    read, time = first.request.cache_read, first.request.time or 0
    if not (main and read >= cached_end(main[0])):
        return None
    earlier = (step for step in reversed(main) if (step.request.time or 0) <= time)
    parent = next(earlier, None)
    return parent if parent and read >= cached_end(parent) else None


def _with_asides(runs: list[Run], asides: list[Step], preparer: Preparer) -> list[Run]:
    """Each aside goes after the last run that began before it."""
    merged: list[Run] = []
    last: Run | None = None
    waiting = asides[::-1]
    for run in (*runs, None):
        start = (run.steps[0].request.time or 0) if run else NO_LIMIT
        while waiting and (waiting[-1].request.time or 0) < start:
            step, event, for_hour = waiting.pop(), Event(), False
            previous = last.steps[-1] if last and step.thread.kind == COMPACTION else None
            if last and previous:
                wrote = previous.request
                for_hour = wrote.cache_write_1h > 0 if wrote.cache_write else last.lived_an_hour
                rebuild = next(rebuilds_in([previous, step]), None)
                event = preparer.event(previous, step, for_hour, rebuild)
            merged.append(Run([step], previous, for_hour, event, is_aside=True))
        if run:
            merged.append(last := run)
    return merged
