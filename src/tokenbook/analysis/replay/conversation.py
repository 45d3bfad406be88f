"""A recorded conversation, prepared once for any number of replays.

Most responses only read what the last one cached and add to it. A run of those is summed here, and
a replay takes it in one step unless a change crosses it.
"""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.conversation.context_items import TOOL_RESULT, shares_of_growth
from tokenbook.analysis.conversation.lineage import inputs_of, start_up_tokens, time_of
from tokenbook.analysis.conversation.rebuilds import (
    NO_DIAGNOSIS,
    UNKNOWN_CAUSE,
    Rebuild,
    cached_tokens,
    rebuilds_in,
)
from tokenbook.analysis.conversation.steps import SessionLog, Step
from tokenbook.analysis.replay.bills import Bill, Counts, Meters
from tokenbook.analysis.replay.changes import LIFETIME_SECONDS
from tokenbook.analysis.replay.outcome import History
from tokenbook.analysis.replay.routes import NO_LIMIT, lifetimes_of
from tokenbook.engine.book.book import Book
from tokenbook.model.records import COMPACTION, MAIN_THREAD, REPLY, Tariff

SHORTEST_LIFETIME = 1000 * LIFETIME_SECONDS["5m"]
ASSUMED_START_UP = 25_000  # where the log begins in the middle; real ones are about this large
_LONGEST_RUN = 32  # a change that crosses a run takes all of it step by step
# Recorded reasons that say no more than that time passed or that the model changed.
_PAUSE_OR_SWITCH = ("expired", "model_changed", *NO_DIAGNOSIS)
_MOST_BYTES_A_TOKEN = 8  # so a smaller growth cannot hold the result, and is not looked into


class Result(Struct, frozen=True, gc=False):
    """A tool's result that a cap on its size could replace."""

    tool: str
    size: int  # in bytes
    tokens: int  # its share of the recorded growth


def large_results(previous: Step, step: Step, least: int) -> tuple[Result, ...]:
    """Those of more than `least` bytes that came between two responses."""
    growth = step.request.context - previous.request.context
    if growth * _MOST_BYTES_A_TOKEN < least or not step.request.inputs or step.follows_compaction:
        return ()
    inputs = inputs_of(step)
    if all(one.size <= least for one in inputs):
        return ()
    shares = list(shares_of_growth(growth, previous, step))[-len(inputs) :]
    return tuple(
        # More tokens than bytes would be text that the agent did not write down.
        Result(one.name, one.size, min(share[1], one.size))
        for one, share in zip(inputs, shares, strict=True)
        if one.kind == TOOL_RESULT and one.size > least and not one.images
    )


class Event(Struct, frozen=True, gc=False):
    """What is unusual about a response."""

    idle: int = 0  # milliseconds since the response before it
    lifetime: int | None = None  # of what that one cached, if it is known
    is_rebuild: bool = False
    avoidable: int = 0  # tokens that it paid for again only for a pause, a model or a speed
    results: tuple[Result, ...] = ()
    is_automatic: bool = False  # it is, or follows, a compaction that the user did not ask for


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
    thinking: int = 0


class Conversation(Struct):
    runs: list[Run]
    first: Step
    is_main: bool
    start_up: int  # the tokens that every prompt begins with
    shared: int  # those of them that another conversation had cached
    is_start_up_assumed: bool
    bill: Bill  # as recorded
    tariffs: dict[Tariff, Step]  # with a response that has it
    peak: int
    writes_for_hour: set[bool]
    large_results_of: set[str]  # tools
    thinks_at: set[str]  # the efforts of the responses that logged thinking
    source: str


def cached_end(step: Step) -> int:
    """Where the part of its prompt ends that the next request can read."""
    request = step.request
    if request.cache_write:
        return min(request.cache_read + request.cache_write, request.context)
    return request.context


class Preparer:
    """Prepares conversations, and counts what they hold in `history`."""

    def __init__(self, book: Book, meters: Meters, least_result: int) -> None:
        self._book, self._meters, self._least_result = book, meters, least_result
        self.history = History()

    def conversations(self, log: SessionLog) -> Iterator[Conversation]:
        """Those with a counted response. Every counted response of the log is in exactly one."""
        replies = {steps[-1].thread.agent_id: steps for steps in log.conversations()}
        asides: dict[str, list[Step]] = defaultdict(list)
        unlogged = 0
        for step in log.steps:
            if step.thread.kind != REPLY or not step.request.context:
                if step.is_selected:
                    asides[_served(step, replies)].append(step)
                unlogged -= step.thread.kind == COMPACTION
            elif step.follows_compaction:
                unlogged += step.is_selected
        self.history.unlogged_compactions += max(unlogged, 0)
        for agent in dict.fromkeys([*replies, *asides]):
            steps = replies.get(agent, [])
            if agent in asides or any(step.is_selected for step in reversed(steps)):
                runs = self._runs(steps)
                if agent in asides:
                    runs = _with_asides(runs, asides[agent], self)
                yield self._summed(runs, steps or asides[agent], agent)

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
                or step.is_inherited != previous.is_inherited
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
        lifetimes = lifetimes_of(previous.cache_rule)
        return Event(
            now - before if now and before else 0,
            lifetimes[for_hour] if lifetimes else None,
            rebuild is not None,
            rebuild.tokens if rebuild and not _has_other_cause(previous, step) else 0,
            results,
            step.follows_compaction and self._is_automatic(step),
        )

    def _is_automatic(self, after: Step) -> bool:
        found = self._book.view.facts.compactions(after.thread.session, after.thread.agent_id)
        causes = [one.cause for one in found if (one.time or 0) <= time_of(after)]
        return causes[-1:] == ["auto"]

    def _summed(self, runs: list[Run], steps: list[Step], agent: str) -> Conversation:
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
                run.thinking += request.thinking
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
        first, is_assumed = steps[0], start_up_tokens(steps) is None
        start_up = min(cached_end(first), ASSUMED_START_UP if is_assumed else NO_LIMIT)
        return Conversation(
            runs,
            first,
            agent == MAIN_THREAD,
            start_up,
            min(first.request.cache_read, start_up),
            is_assumed,
            bill,
            {run.steps[0].tariff: run.steps[0] for run in runs},
            max(run.steps[-1].request.context for run in runs),
            {bool(place - 1) for run in runs for place in (1, 2) if run.counts[place]},
            {one.tool for run in runs for one in run.event.results},
            {run.steps[0].labels.effort for run in runs if run.thinking},
            self._book.view.roots[first.request.root].source,
        )

    def _check_rule(self, run: Run) -> None:
        """The rule: the cache is lost to a pause, another model or a compaction, and only then."""
        previous, step, event, check = run.previous, run.steps[0], run.event, self.history.rule
        if previous is None or run.is_aside or not lifetimes_of(previous.cache_rule):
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
    return step.request.cache_read > 0 or cached_tokens(step) > 0


def _has_other_cause(previous: Step, step: Step) -> bool:
    """Whether the rebuild would have a cause with no pause, on the same model at the same speed."""
    at_once = replace(previous.request, time=step.request.time)
    if step.labels.miss_reason in _PAUSE_OR_SWITCH:
        step = replace(step, labels=replace(step.labels, miss_reason=""))
    # A resume alone seldom loses the cache, so it does not count against the pause before it.
    step = replace(step, follows_resume=False)
    pair = [replace(previous, request=at_once, tariff=step.tariff), step]
    return any(one.cause != UNKNOWN_CAUSE for one in rebuilds_in(pair))


def _served(call: Step, replies: dict[str, list[Step]]) -> str:
    """The agent that a call was for. Some agents log a compaction as a subagent of its own."""
    if call.thread.kind != COMPACTION or call.thread.agent_id in replies:
        return call.thread.agent_id
    compacted = (
        (abs(time_of(step) - time_of(call)), agent)
        for agent, steps in replies.items()
        for step in steps
        if step.follows_compaction and not step.is_inherited
    )
    return min(compacted, default=(0, MAIN_THREAD))[1]


def _with_asides(runs: list[Run], asides: list[Step], preparer: Preparer) -> list[Run]:
    """Each aside goes after the last run that began before it."""
    merged: list[Run] = []
    last: Run | None = None
    waiting = asides[::-1]
    for run in (*runs, None):
        start = time_of(run.steps[0]) if run else NO_LIMIT
        while waiting and time_of(waiting[-1]) <= start:
            step, event, for_hour = waiting.pop(), Event(), False
            previous = last.steps[-1] if last and step.thread.kind == COMPACTION else None
            if last and previous:
                wrote = previous.request
                for_hour = wrote.cache_write_1h > 0 if wrote.cache_write else last.lived_an_hour
                rebuild = next(rebuilds_in([previous, step]), None)
                event = preparer.event(previous, step, for_hour, rebuild)
                event = replace(event, is_automatic=bool(run and run.event.is_automatic))
            merged.append(Run([step], previous, for_hour, event, is_aside=True))
        if run:
            merged.append(last := run)
    return merged
