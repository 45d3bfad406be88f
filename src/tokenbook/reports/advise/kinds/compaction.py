"""Compact sooner, so that each request reads less."""

from collections.abc import Iterator, Sequence

from tokenbook.analysis.conversation.lineage import start_up_tokens
from tokenbook.analysis.conversation.steps import SessionLog, Step
from tokenbook.analysis.readings.context_size import reply_threads
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core import client_settings
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, already, replayed
from tokenbook.reports.advise.scope import Scope
from tokenbook.trial.advised import Contrast

CODE, _TOPIC = "compact_at", "when to compact"
_POINTS = (100_000, 150_000, 200_000, 300_000)
_MOST_OF_THE_GAIN = 0.8  # a later point loses less detail, so it wins if it keeps this share
_LEAST_ODDS = 4  # its best case must gain this many times what its worst case loses
_ABOUT = 1.1  # Claude Code compacts a little before or after its point
_RECENT_SESSIONS = 50


class CompactionPoint(Adviser):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._peak = 0
        self._over = dict.fromkeys(_POINTS, 0)  # responses with a context past each point
        self._start_ups = dict.fromkeys(_POINTS, 0)  # the largest among their conversations

    def candidates(self) -> list[Changes]:
        return [Changes(compact_at=point) for point in _POINTS]

    def see(self, log: SessionLog, steps: list[Step]) -> None:
        sizes = [step.request.context for step in steps if step.is_selected]
        self._peak = max(self._peak, peak := max(sizes, default=0))
        for point in _POINTS:
            if peak >= point:
                self._over[point] += len([size for size in sizes if size >= point])
                self._start_ups[point] = max(self._start_ups[point], start_up_tokens(steps) or 0)

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        safe = {p: one for p, one in zip(_POINTS, replays, strict=True) if self._is_safe(p, one)}
        gains = {p: one.costs.saving_usd for p, one in safe.items()}
        if not (gains := {p: usd for p, usd in gains.items() if self.scope.is_worthwhile(usd)}):
            yield self._no_gain(replays)
            return
        point = max(p for p, usd in gains.items() if usd >= _MOST_OF_THE_GAIN * max(gains.values()))
        if (current := self._current_point()) and current <= _ABOUT * point:
            state = say("your latest sessions compact at about {} tokens", cells.size(current))
            yield already(CODE, _TOPIC, state)
        else:
            yield self._advice(point, safe[point])

    def _is_safe(self, point: int, replay: Replay) -> bool:
        """It risks little in its worst case, and leaves room to work after a compaction."""
        left = self._start_ups[point] + (replay.summary.tokens if replay.summary else 0)
        loss = -replay.costs.least_saving_usd
        return replay.costs.most_saving_usd > _LEAST_ODDS * loss and 2 * left <= point

    def _no_gain(self, replays: Sequence[Replay]) -> Passed:
        if self._peak < _POINTS[0]:
            peak = cells.size(self._peak)
            return Passed(CODE, _TOPIC, say("no context grew past {} tokens.", peak))
        best = max(replays, key=lambda one: one.costs.saving_usd)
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
        """Where Claude Code last compacted by itself, unless a later session grew past that."""
        book, peak = self.scope.book, 0
        sessions = dict.fromkeys(self.scope.thread(one).session for one in self.scope.lately(MAIN))
        for session in list(sessions)[:_RECENT_SESSIONS]:
            for one in reversed(book.view.facts.compactions(session)):
                if one.cause == "auto" and one.tokens_before:
                    return one.tokens_before if peak <= _ABOUT * one.tokens_before else None
            peak = max([peak, *book.view.peak_contexts(reply_threads(book, session)).values()])
        return None

    def _advice(self, point: int, replay: Replay) -> Advice:
        size, settings = cells.size(point), client_settings.compact_at(point)
        added = counted(replay.effects.compactions_added, "compaction")
        return Advice(
            code=CODE,
            title=say("Compact at {} tokens", size),
            worth=replayed(replay),
            evidence=say(
                "The whole context is sent again with every request, and you pay for it each time."
                " It was over {} tokens in {}, and reached {}.",
                *(size, counted(self._over[point], "response"), cells.size(self._peak)),
            ),
            action=say(
                "Claude Code then compacts at {} tokens: it replaces the conversation with a"
                " summary. The number in the entry is larger, because Claude Code keeps some room"
                " free.",
                size,
            ),
            settings=settings,
            risk=f"A summary loses detail, and this would have added {added}. The saving depends"
            " on how much the agent must then read again. If Claude Code stops"
            ' with "Autocompact is thrashing", raise the number.',
            changes=replay.changes,
            trial=Contrast(
                settings, f"Choose long tasks: only a context over {point:,} tokens is changed."
            ),
        )
