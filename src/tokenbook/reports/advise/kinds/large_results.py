"""Keep long results of commands and other tools out of the context."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from tokenbook.agent_settings.applied import Aim, Applied
from tokenbook.agent_settings.levers import ResultLimit
from tokenbook.analysis.conversation.context_items import TOOL_RESULT
from tokenbook.analysis.conversation.lineage import inputs_of
from tokenbook.analysis.conversation.start_up import BYTES_PER_TOKEN
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.changes import Changes, cap_of
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.book.threads import MAIN
from tokenbook.present import cells
from tokenbook.present.cells import say
from tokenbook.reports.advise.advice import (
    Advice,
    Adviser,
    Passed,
    Seen,
    Tally,
    at_best,
    not_known,
)
from tokenbook.reports.advise.check import Check, Sample, carrying_rate, selected
from tokenbook.reports.advise.scope import time_of
from tokenbook.sources.registry import SOURCES

_CHARACTERS = 8000
_ABOUT = 1.3  # a shortened result comes with a remark, and Codex allows a fifth more
_QUIET_DAYS = 7  # of work with no such result, after which a limit seems to be in place
_LEAST_EXPECTED = 5  # long results that the work since would have had, for none to mean something


class _Check(Check):
    quantity, unit, counted = "Characters in a result", "characters", "result"
    effect, no_effect = "no result is longer than the limit", "there are still longer results"
    waits_for = "enough results to miss the long ones"
    assumes = "That assumes results as long as before, and no fewer of them."

    def __init__(self, book: Book, change: Applied) -> None:
        super().__init__(book, change)
        limits = SOURCES[change.source].levers().result_limits(_CHARACTERS)
        self._caps = [cap_of(one, _CHARACTERS, "") for one in limits if one.code == change.code]

    def see(self, steps: list[Step], sample: Sample) -> None:
        held = context = 0  # results in the context, and its tokens
        for step in selected(steps):
            results = (one for one in inputs_of(step) if one.kind == TOOL_RESULT)
            sizes = [one.size for one in results if any(c.covers(one.name) for c in self._caps)]
            for size in sizes:
                sample.add(size)
                sample.signs_against += size > _ABOUT * self.aim.tokens
            held = 0 if step.follows_compaction else held
            if step.price:
                usd = held * carrying_rate(step, context) + len(sizes) * step.uncached_rate
                sample.usd_a_unit += usd / BYTES_PER_TOKEN
            held, context = held + len(sizes), step.request.context
        sample.signs_for = int(sample.count > 0 and not sample.signs_against)

    def is_clear(self, before: Sequence[Sample], after: Sequence[Sample]) -> bool:
        rate = sum(one.signs_against for one in before) / (sum(one.count for one in before) or 1)
        expected = rate * sum(one.count for one in after)
        return expected >= _LEAST_EXPECTED and 4 * sum(s.signs_against for s in after) < expected


class LargeResults(Adviser):
    topics: ClassVar = {
        "bash_results": "long Bash results",
        "mcp_results": "long MCP results",
        "tool_results": "long tool results",
    }
    checks = dict.fromkeys(topics, _Check)

    def candidates(self) -> list[Changes]:
        limits = self.scope.levers.result_limits(_CHARACTERS)
        return [Changes(result_caps=(cap_of(one, _CHARACTERS, ""),)) for one in limits]

    def see(self, steps: list[Step], tally: Tally) -> None:
        tally.count("with sizes", any(step.request.inputs for step in steps))

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        limits = self.scope.levers.result_limits(_CHARACTERS)
        for limit, replay in zip(limits, replays, strict=True):
            topic = self.topics[limit.code]
            if not seen.counts["with sizes"]:
                yield not_known(limit.code, topic, "these logs do not give the sizes of results")
            elif not self.scope.is_worthwhile(replay.costs.saving_usd):
                yield Passed(limit.code, topic)
            elif self._has_stopped(replay):
                state = f"there were none in the last {_QUIET_DAYS} days of this period."
                yield Passed(limit.code, topic, state)
            else:
                yield _advice(limit, replay)

    def _has_stopped(self, replay: Replay) -> bool:
        scope = self.scope
        since = max(map(time_of, scope.replies(MAIN)), default=0) - _QUIET_DAYS * DAY_MS
        recent = {scope.thread(piece).session for piece in scope.pieces if time_of(piece) >= since}
        return recent.isdisjoint(replay.sessions)


def _advice(limit: ResultLimit, replay: Replay) -> Advice:
    return Advice(
        code=limit.code,
        title=f"Keep long {limit.what} results out of the context",
        worth=at_best(replay),
        trades_quality=True,
        evidence=say(
            "{} had over {} characters, and later requests paid for that text again.",
            counted(replay.effects.results_capped, f"{limit.what} result"),
            cells.count(_CHARACTERS),
        ),
        action=limit.effect,
        entries=limit.entries,
        aim=Aim(tokens=_CHARACTERS),
        risk="The agent may miss something. Or it may fetch the rest anyway, and that costs more"
        " than it does now.",
        changes=replay.changes,
        trial_hint=f"Choose tasks that have long {limit.what} results.",
    )


ADVISER = LargeResults
