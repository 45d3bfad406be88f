"""Compact sooner, so that each request reads less."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tokenbook.agent_settings.applied import Aim
from tokenbook.analysis.conversation.lineage import inputs_of, start_up_tokens, time_of
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.readings.context_size import reply_threads
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.analysis.replay.walk import MOST_READ_AGAIN
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import MAIN
from tokenbook.model.records import Compaction
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, joined, say
from tokenbook.reports.advise.advice import (
    CONVERSATION,
    Advice,
    Adviser,
    Passed,
    Seen,
    Tally,
    already,
    replayed,
)
from tokenbook.reports.advise.check import Check, Sample, carrying_rate, selected
from tokenbook.reports.advise.scope import model_of
from tokenbook.sources.registry import SOURCES

CODE, _TOPIC = "compact_at", "when to compact"
_POINTS = (100_000, 150_000, 200_000, 300_000)
_MOST_OF_THE_GAIN = 0.8  # a later point loses less detail, so it wins if it keeps this share
_LEAST_ODDS = 4  # its best case must gain this many times what its worst case loses
_ABOUT = 1.1  # an agent compacts a little before or after its point
_NEAR = 0.7  # of the point: the last request before a compaction lacks the newest results
_RECENT_SESSIONS = 50
_IDLE_MS = 30 * 60_000  # after so long, an agent may compact at any size, before its cache expires


def _is_for_size(book: Book, compaction: Compaction) -> bool:
    """Whether the agent compacted because the context had reached its point."""
    if compaction.cause != "auto":
        return False
    threads = reply_threads(book, compaction.session)
    last = book.view.latest(threads, compaction.time) if compaction.time else None
    return not (last and compaction.time and compaction.time - last.time > _IDLE_MS)


class _Check(Check):
    quantity, unit, counted = "Tokens of context in a request", "tokens", "request"
    effect, no_effect = "compactions come at that size", "contexts still grow past that size"
    waits_for, counts_reads = "a context that reaches that size", True

    def see(self, steps: list[Step], sample: Sample) -> None:
        for step in selected(steps):
            sample.add(step.request.context)
            sample.signs_against += step.request.context > _ABOUT * self.aim.tokens
        self._count_reads(steps, sample)
        # The tokens that the context would still hold: at least, and at most. The first takes it
        # that the agent spent some of the freed room on reading again.
        held = [0, 0]
        for earlier, step in pairwise(steps):
            before, context = earlier.request.context, step.request.context
            is_ours = step.follows_compaction and self._is_ours(earlier, step)
            if is_ours:
                sample.signs_for += step.is_selected
                freed = max(before - context, 0)
                held = [held[0] + freed - min(freed // 2, MOST_READ_AGAIN), held[1] + freed]
            # Without the change, it would have grown no larger than contexts did before.
            fits = not step.follows_compaction or is_ours
            held = [n if fits and context + n <= self.aim.tokens_before else 0 for n in held]
            if step.is_selected and step.price:
                rate = step.price.read if is_ours else carrying_rate(step, before)
                paid = self._cost_of_compacting(earlier, step) if is_ours and held[1] else 0
                sample.would_add(held[0] * rate - paid, held[1] * rate - paid)

    def _is_ours(self, earlier: Step, step: Step) -> bool:
        found = self.book.view.facts.compactions(step.thread.session, step.thread.agent_id)
        last = [one for one in found if (one.time or 0) <= time_of(step)][-1:]
        if not (last and _is_for_size(self.book, last[0])):
            return False
        size = last[0].tokens_before or earlier.request.context
        return (
            _NEAR * self.aim.tokens <= size and earlier.request.context <= _ABOUT * self.aim.tokens
        )

    def _cost_of_compacting(self, earlier: Step, step: Step) -> float:
        """The call that wrote the summary, and sending that uncached."""
        assert step.price
        request, price = step.request, step.price
        new = request.context - request.cache_read
        summary = min(new, MOST_READ_AGAIN // 5) * float(price.rates.output) / 1e6
        return (
            earlier.request.context * price.read + summary + new * (step.uncached_rate - price.read)
        )

    def _count_reads(self, steps: list[Step], sample: Sample) -> None:
        tool, known, lost = SOURCES[self.change.source].levers().read_tool, set[str](), set[str]()
        for step in steps:
            if step.follows_compaction:
                lost |= known
            for path in (one.path for one in inputs_of(step) if one.name == tool and one.path):
                sample.reads_again += step.is_selected and path in lost
                lost.discard(path)
                known.add(path)


class CompactionPoint(Adviser):
    topics, checks = {CODE: _TOPIC}, {CODE: _Check}

    def candidates(self) -> list[Changes]:
        return (
            [Changes(compact_at=point) for point in _POINTS] if self.scope.levers.file_name else []
        )

    def see(self, steps: list[Step], tally: Tally) -> None:
        sizes = [step.request.context for step in steps if step.is_selected]
        tally.reach("context", peak := max(sizes, default=0))
        for step in selected(steps) if peak >= _POINTS[0] else ():
            tally.reach(f"context of {step.tariff.model}", step.request.context)
        for point in _POINTS:
            if peak >= point:
                tally.count(f"over {point}", len([size for size in sizes if size >= point]))
                tally.reach(f"start-up {point}", start_up_tokens(steps) or 0)

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        if not replays:
            return
        safe = {p: r for p, r in zip(_POINTS, replays, strict=True) if _is_safe(seen, p, r)}
        gains = {p: one.costs.saving_usd for p, one in safe.items()}
        if not (gains := {p: usd for p, usd in gains.items() if self.scope.is_worthwhile(usd)}):
            yield self._no_gain(seen, replays)
            return
        point = max(p for p, usd in gains.items() if usd >= _MOST_OF_THE_GAIN * max(gains.values()))
        if (current := self._current_point()) and current <= _ABOUT * point:
            state = say("your latest sessions compact at about {} tokens", cells.size(current))
            yield already(CODE, _TOPIC, state)
        else:
            yield self._advice(seen, point, safe[point])

    def _no_gain(self, seen: Seen, replays: Sequence[Replay]) -> Passed:
        if (peak := seen.peaks["context"]) < _POINTS[0]:
            return Passed(CODE, _TOPIC, say("no context grew past {} tokens.", cells.size(peak)))
        best = max(replays, key=lambda one: one.costs.saving_usd)
        if not self.scope.is_worthwhile(best.costs.most_saving_usd):
            best = max(replays, key=lambda one: one.costs.most_saving_usd)
        most, least = best.costs.most_saving_usd, best.costs.least_saving_usd
        if self.scope.is_worthwhile(most) and most <= _LEAST_ODDS * -least:
            reason = say(
                "no sure saving. Compacting at {} tokens might save {} or cost {} more, depending"
                " on how much the agent must read again.",
                cells.size(best.changes.compact_at),
                *(cells.usd(usd, ESTIMATE) for usd in (most, -least)),
            )
            return Passed(CODE, _TOPIC, reason)
        if self.scope.is_worthwhile(best.costs.saving_usd):
            return Passed(CODE, _TOPIC, "compacting earlier would leave too little room to work.")
        return Passed(CODE, _TOPIC)

    def _current_point(self) -> int | None:
        """Where the agent last compacted for size, unless that or a later session grew past it."""
        if len(self.scope.latest(MAIN)) > 1:
            return None  # several people have no one point
        book, peak = self.scope.book, 0
        sessions = dict.fromkeys(self.scope.thread(one).session for one in self.scope.lately(MAIN))
        for session in list(sessions)[:_RECENT_SESSIONS]:
            peak = max([peak, *book.view.peak_contexts(reply_threads(book, session)).values()])
            for one in reversed(book.view.facts.compactions(session)):
                if one.tokens_before and _is_for_size(book, one):
                    return one.tokens_before if peak <= _ABOUT * one.tokens_before else None
        return None

    def _advice(self, seen: Seen, point: int, replay: Replay) -> Advice:
        scope, size, peak = self.scope, cells.size(point), seen.peaks["context"]
        added = counted(replay.effects.compactions_added, "compaction")
        # A setting for one model must not name a size that the model has never held.
        used = set(map(model_of, scope.pieces))
        models = {one for one in used if seen.peaks[f"context of {one.logged}"] >= point}
        models = models.intersection(map(model_of, scope.lately(MAIN))) or models
        entries = scope.levers.compact_at(point, models)
        action = joined(
            [
                say(
                    "{} then replaces the conversation with a summary at {} tokens.",
                    scope.title,
                    size,
                ),
                scope.levers.compaction_remark,
            ]
        )
        return Advice(
            code=CODE,
            title=say("Compact at {} tokens", size),
            worth=replayed(replay),
            trades_quality=True,
            evidence=say(
                "You pay for the whole context with every request. It was over {} tokens in {},"
                " and reached {}.",
                *(size, counted(seen.counts[f"over {point}"], "response"), cells.size(peak)),
            ),
            action=action
            if entries
            else say("Type /compact when the context nears {} tokens.", size),
            entries=entries,
            aim=Aim(tokens=point, tokens_before=peak),
            risk=f"A summary loses detail, and this would have added {added}. The saving depends"
            " on how much the agent must then read again.",
            changes=replay.changes,
            lines=(CONVERSATION,),
            trial_hint=f"Choose long tasks: only a context over {point:,} tokens is changed.",
        )


def _is_safe(seen: Seen, point: int, replay: Replay) -> bool:
    """It risks little in its worst case, and leaves room to work after a compaction."""
    left = seen.peaks[f"start-up {point}"] + (replay.summary.tokens if replay.summary else 0)
    loss = -replay.costs.least_saving_usd
    return replay.costs.most_saving_usd > _LEAST_ODDS * loss and 2 * left <= point


ADVISER = CompactionPoint
