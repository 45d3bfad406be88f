"""One conversation under some changes.

A recorded prompt is what it read from the cache, then what it wrote, then plain input. A replay
starts from those recorded boundaries and moves only the ones that a change bears on, so a miss that
no rule explains stays a miss.

- Each model has its own cache. Two models that become one need no rebuild between them, and a
  change to a part of a thread, or to a fork alone, adds one. A compaction's call moves with its
  conversation.
- A prompt that is too short for the new model to cache is plain input. One that is too large for
  its window is priced as if it fitted, and counted.
- A thread's first response reads as much from the cache as it really did.
- A recorded automatic compaction goes if the replay has compacted before it. One that the user
  asked for stays.
"""

from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.bills import Bill, Meters
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.conversation import (
    ORDINARY,
    SHORTEST_LIFETIME,
    Conversation,
    Event,
    Run,
    cached_end,
)
from tokenbook.analysis.replay.outcome import Effects, Summary
from tokenbook.analysis.replay.removed import Removed
from tokenbook.analysis.replay.routes import FAST, NO_LIMIT, Route, Router
from tokenbook.pricing.model_ids import base_name

# At the doubtful end, the agent fills half the room that a compaction made, up to this many tokens.
MOST_READ_AGAIN = 50_000


class Walk:
    """Where something is unknown, a hopeful walk assumes the best and a doubtful one the worst."""

    def __init__(
        self,
        conversation: Conversation,
        changes: Changes,
        router: Router,
        meters: Meters,
        summary: Summary,
        effects: Effects,
        is_hopeful: bool,
    ) -> None:
        self._of, self._changes, self._router, self._meters = conversation, changes, router, meters
        self._summary, self._effects, self._is_hopeful = summary, effects, is_hopeful
        self._compact_at = changes.compact_at or NO_LIMIT
        self._trim = min(changes.trim_of(conversation.first.thread), conversation.start_up)
        self._caps = changes.caps_for(conversation.source)
        self._removed = Removed()
        self._read_again = 0  # assumed, after the last added compaction
        self._has_compacted = False  # since the last recorded compaction that stayed
        self._route: Route | None = None  # of the last reply
        self._left: dict[str, tuple[int, int]] = {}  # by model: when it was left, and its cache
        self.bill = Bill()
        self.has_assumed = False

    def through(self) -> "Walk":
        self._start_again()
        if self._of.is_start_up_assumed and (self._trim or self._of.peak >= self._compact_at):
            self._effects.assumed_start_ups += 1
        self._effects.trimmed_to_nothing += 0 < self._trim == self._of.start_up
        for run in self._of.runs:
            if run.event is ORDINARY and self._take_whole(run):
                continue
            previous, for_hour = run.previous, run.lived_an_hour
            for step in run.steps:
                self._take(step, previous, for_hour, run.event, run.is_aside)
                previous = step
                if step.request.cache_write:
                    for_hour = step.request.cache_write_1h > 0
        return self

    def _start_again(self) -> None:
        """Skills and memory files come last in the start-up load, so the trim is taken there."""
        self._removed = Removed()
        self._removed.add(self._of.start_up - self._trim, self._of.start_up)

    def _take_whole(self, run: Run) -> bool:
        """What `_take` does to each step, in one go. False if the steps would not fare alike."""
        first, last, router = run.steps[0], run.steps[-1], self._router
        route, removed = router.route(first), self._removed.tokens
        smallest, largest = first.request.context - removed, last.request.context - removed
        meter = route.long if largest > route.threshold else route.base
        if (
            route is not self._route
            or meter is None
            or route.writes_input
            or (run.thinking and self._changes.lowers(first.labels.effort))
            or run.least_read < self._removed.end
            or (
                (self._removed.end or route.is_moved)
                and run.least_read - removed < route.least_prefix
            )
            or largest >= self._compact_at
            or largest > route.window
            or smallest <= route.threshold < largest
            or (router.is_choosy and router.target(first) != router.target(last))
        ):
            return False
        if first.is_selected and first.price:
            plain, short, hour, read, output, searches = run.counts
            if route.writes_for_hour is not None:
                short, hour = (0, short + hour) if route.writes_for_hour else (short + hour, 0)
            read -= removed * len(run.steps)
            counts = plain, short, hour, read, output, searches
            self.bill.charge(first.request.prompt_id, meter, counts)
            self._count(route, len(run.steps))
        return True

    def _take(
        self, step: Step, previous: Step | None, for_hour: bool, event: Event, is_aside: bool
    ) -> None:
        request, route = step.request, self._router.route(step, previous if is_aside else None)
        is_needless = event.is_automatic and self._has_compacted
        if is_needless and is_aside:
            return
        if previous and not is_aside:
            self._follow(previous, step, route, event, is_needless)
        whole = request.cache_read + request.cache_write + request.input
        cached = whole if route.writes_input else whole - request.input
        read = request.cache_read
        if previous and (event is not ORDINARY or route is not self._route):
            read = self._readable(previous, step, route, for_hour, event, is_needless)
        reads_all = read == NO_LIMIT
        cached = cached if reads_all else max(cached, read)
        if self._removed.end:
            read, cached, whole = map(self._removed.left_of, (read, cached, whole))
        if reads_all and previous:
            read = max(cached - previous.request.output, 0)
        if not is_aside:
            self._route = route
            if previous and self._removed.left_of(request.context) >= self._compact_at:
                read, cached, whole = self._compact(step, route, for_hour, read, cached, whole)
        if step.is_selected and step.price:
            self._send(step, route, for_hour, (read, cached, whole), self._output(step), True)
            self._count(route, 1)
            self._effects.over_window += self._removed.left_of(request.context) > route.window

    def _output(self, step: Step) -> int:
        """At a lower effort the model thinks not at all at the hopeful end, and else no less."""
        request = step.request
        if request.thinking and self._changes.lowers(step.labels.effort):
            self._effects.lowered_responses += 1
            if self._assumes_best():
                return max(request.output - request.thinking, 0)
        return request.output

    def _follow(
        self, previous: Step, step: Step, route: Route, event: Event, goes_on: bool
    ) -> None:
        """Bring what is left out, and each model's cache, up to this step."""
        if self._route and self._route.model != route.model:
            self._left[self._route.model] = previous.request.time or 0, cached_end(previous)
        if goes_on:  # the recorded compaction does not happen, so the context stays as it was
            held = self._removed.left_of(previous.request.context) + previous.request.output
            # The recorded responses that follow hold what the agent really read again.
            held, self._read_again = held - self._read_again, 0
            self._keep(step, held - (self._of.start_up - self._trim))
            self._effects.compactions_avoided += step.is_selected
        elif step.follows_compaction:
            self._start_again()
            self._left.clear()
            self._has_compacted = False
        elif step.request.context < self._removed.end:  # a rewind, or text that the agent cleared
            start_up = self._of.start_up
            self._removed.keep_before(max(step.request.context, start_up))
        saved = 0
        for result in event.results:
            for cap in self._caps:
                if result.size > max(cap.limit, cap.note) and cap.covers(result.tool):
                    saved += result.tokens * (result.size - cap.note) // result.size
                    self._effects.results_capped += step.is_selected
                    break
        # At the doubtful end the agent reads the whole file, and nothing is saved.
        if saved and self._assumes_best():
            start = max(previous.request.context, self._removed.end)
            self._removed.add(start, min(start + saved, step.request.context))

    def _keep(self, step: Step, tokens: int) -> None:
        """Give the step's prompt this many tokens after the start-up load."""
        start_up = self._of.start_up
        self._start_again()
        self._removed.resize(start_up, max(cached_end(step), start_up), max(tokens, 0))

    def _readable(
        self, previous: Step, step: Step, route: Route, for_hour: bool, event: Event, goes_on: bool
    ) -> int:
        """How much of the recorded prompt is in the cache of the step's model.

        NO_LIMIT is all but the last reply, where the recorded prompt has no such place.
        """
        read, before, was = step.request.cache_read, self._route or route, event.lifetime
        if before.writes_for_hour is not None:
            for_hour = before.writes_for_hour
        lifetime = before.lifetimes[for_hour] if before.lifetimes else was
        had_switched = base_name(previous.tariff.model) != base_name(step.tariff.model)
        if before.model != route.model and not had_switched:
            left_at, held = self._left.get(route.model, (0, 0))
            is_warm = (step.request.time or 0) - left_at <= (lifetime or SHORTEST_LIFETIME)
            return self._lose(step, event, min(read, held) if is_warm else 0)
        if lifetime and lifetime < event.idle <= (was or NO_LIMIT):
            # Other sessions may keep the tools and the system prompt in the cache.
            shared = min(read, self._of.shared)
            return self._lose(step, event, shared if shared and self._assumes_best() else 0)
        had_cause = (
            had_switched
            or (previous.tariff.speed == FAST) != (step.tariff.speed == FAST)
            or event.idle > (was or NO_LIMIT)
        )
        has_cause = (
            before.model != route.model
            or before.is_fast != route.is_fast
            or event.idle > (lifetime or SHORTEST_LIFETIME)
        )
        if goes_on and not has_cause:
            return NO_LIMIT
        if event.avoidable and had_cause and not has_cause:
            self._effects.rebuilds_avoided += 1
            return read + event.avoidable
        return read

    def _lose(self, step: Step, event: Event, still_read: int) -> int:
        is_new = still_read < step.request.cache_read and not event.is_rebuild
        self._effects.rebuilds_added += is_new and step.is_selected
        return still_read

    def _compact(
        self, step: Step, route: Route, for_hour: bool, read: int, cached: int, whole: int
    ) -> tuple[int, int, int]:
        """A call sends the prompt and writes the summary, with which the step then goes on."""
        removed, start_up = self._removed, self._of.start_up
        room = self._compact_at - (start_up - self._trim + self._summary.tokens)
        if room <= 0 or cached_end(step) <= start_up:
            self._effects.cannot_compact += step.is_selected
            return read, cached, whole
        if step.is_selected and step.price:
            context = removed.left_of(step.request.context)  # a server tool's prompt is larger
            prompt = min(read, context), min(cached, context), context
            self._send(step, route, for_hour, prompt, self._summary.output, False)
            self._effects.compactions_added += 1
        is_best = self._assumes_best()
        self._read_again = 0 if is_best else min(room // 2, MOST_READ_AGAIN)
        self._keep(step, self._summary.tokens + self._read_again)
        self._left.clear()
        self._has_compacted = True
        dropped = self._removed.tokens - removed.tokens
        read = min(read, self._removed.left_of(start_up if is_best else self._of.shared))
        whole -= dropped
        cached = cached - dropped if step.request.cache_write else min(cached, whole)
        return read, max(cached, read), whole

    def _send(
        self,
        step: Step,
        route: Route,
        for_hour: bool,
        prompt: tuple[int, int, int],
        output: int,
        is_recorded: bool,
    ) -> None:
        """`prompt` has the ends of what is read, of what is cached, and of the whole."""
        request, (read, cached, whole) = step.request, prompt
        if route.is_moved or self._removed.end:
            cached = cached if cached >= route.least_prefix else 0
            read = read if read >= route.least_prefix else 0
        written = cached - read
        if route.writes_for_hour is not None:
            hour = written if route.writes_for_hour else 0
        elif request.cache_write:
            hour = written * request.cache_write_1h // request.cache_write
        else:
            hour = written if for_hour else 0
        searches = request.web_searches if is_recorded else 0
        counts = whole - cached, written - hour, hour, read, output, searches
        meter = route.long if whole > route.threshold else route.base
        if meter is None and step.price:
            self._effects.without_new_price += is_recorded
            meter = self._meters[step.price]
        if meter:
            self.bill.charge(request.prompt_id, meter, counts)

    def _count(self, route: Route, responses: int) -> None:
        if route.is_moved:
            self._effects.moved_responses += responses
        if route.is_slowed:
            self._effects.slowed_responses += responses
        if route.lacks_lifetime:
            self._effects.without_lifetime_choice += responses

    def _assumes_best(self) -> bool:
        self.has_assumed = True
        return self._is_hopeful
