"""Do not go on with a large context after a pause in which the cache was lost.

How long a pause is too long comes from the user's own misses, since most makers publish no
lifetime. Where the agent can be told to keep its cache for an hour, only longer pauses count here.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from tokenbook.analysis.conversation.lineage import start_up_tokens
from tokenbook.analysis.conversation.rebuilds import (
    AFTER_A_PAUSE,
    Rebuild,
    cached_tokens,
    rebuilds_in,
)
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, joined, say
from tokenbook.reports.advise.advice import (
    Advice,
    Adviser,
    Passed,
    Seen,
    Tally,
    at_most,
    not_known,
)

CODE, _TOPIC = "long_pauses", "long pauses"
_LEAST_TOKENS = 20_000  # explaining the work again would take about as many
_TEXT_CHANGED = ("messages_changed", "results_pruned")  # the cache was still there
_WHICH = "The figure counts only the long conversations."
_LENGTHS = {5: "five minutes", 10: "ten minutes", 30: "half an hour", 60: "an hour"}  # by minutes


class LongPauses(Adviser):
    lines = AFTER_A_PAUSE

    def see(self, steps: list[Step], tally: Tally) -> None:
        if steps[-1].thread.role != MAIN:
            return
        rebuilds = cache(lambda: {id(one.step): one for one in rebuilds_in(steps)})
        for earlier, step in pairwise(steps):
            before, now = earlier.request.time, step.request.time
            if not step.is_selected or step.follows_compaction:
                continue
            if not (before and now):
                tally.count("untimed")
            elif now - before > 60_000 * min(_LENGTHS):
                length = max(one for one in _LENGTHS if now - before > 60_000 * one)
                _count(
                    earlier,
                    step,
                    rebuilds().get(id(step)),
                    start_up_tokens(steps) or 0,
                    length,
                    tally,
                )

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        lengths = self._too_long(seen)

        def named(what: str) -> list[str]:
            return [f"{what} {length}" for length in lengths]

        pauses, misses, uncached = (
            sum(seen.counts[name] for name in named(what))
            for what in ("pauses", "misses", "uncached")
        )
        worth, extra = at_most(seen.amounts(*named("avoidable"))), seen.usd(*named("extra"))
        found = say(
            "The cache was lost in {} of {} of over {}, and that cost {}.",
            *(cells.count(misses), counted(pauses, "pause"), _LENGTHS[lengths[0]]),
            cells.usd(extra, ESTIMATE),
        )
        if self.scope.is_worthwhile(worth.middle_usd):
            yield Advice(
                code=CODE,
                title="Start a new session after a long break",
                worth=worth,
                trades_quality=True,
                evidence=joined([found, self._shorter(seen, lengths[0]), _WHICH]),
                action=self.scope.levers.after_a_break,
                risk="The agent forgets what it has read, and some of that must be read again.",
                lines=self.lines,
            )
        elif self.scope.is_worthwhile(extra):
            yield Passed(CODE, _TOPIC, say("a new session would have saved little. {}", found))
        elif seen.counts["untimed"] > pauses:
            yield not_known(CODE, _TOPIC, "some responses have no time in the logs")
        elif uncached > pauses:
            yield not_known(CODE, _TOPIC, "the logs show no cache that a pause could have lost")
        else:
            yield Passed(CODE, _TOPIC)

    def _shorter(self, seen: Seen, least: int) -> str:
        lengths = [length for length in _LENGTHS if length < least]
        pauses, misses = (
            sum(seen.counts[f"{of} {n}"] for n in lengths) for of in ("pauses", "misses")
        )
        if not pauses or self.scope.levers.cache_lifetime("1h", is_main=True):
            return ""
        return f"In shorter pauses, down to five minutes, it was lost in {misses:,} of {pauses:,}."

    def _too_long(self, seen: Seen) -> list[int]:
        """From the shortest length after which over two in three requests missed the cache."""
        lengths = list(_LENGTHS)
        if self.scope.levers.cache_lifetime("1h", is_main=True):
            return lengths[-1:]
        missed = [
            n for n in lengths if 3 * seen.counts[f"misses {n}"] > 2 * seen.counts[f"pauses {n}"]
        ]
        return [length for length in lengths if length >= min(missed, default=lengths[0])]


def _count(
    earlier: Step, step: Step, rebuild: Rebuild | None, start_up: int, length: int, tally: Tally
) -> None:
    if not (cached_tokens(earlier) and step.price):
        tally.count(f"uncached {length}")
        return
    tally.count(f"pauses {length}")
    if rebuild and rebuild.cause not in _TEXT_CHANGED:
        tally.count(f"misses {length}")
        tally.charge(f"extra {length}", step, rebuild.extra_usd or 0)
        # A new session would have sent the start-up load too.
        tokens = min(rebuild.tokens, min(earlier.request.context, step.request.context) - start_up)
        if tokens >= _LEAST_TOKENS:
            tally.charge(f"avoidable {length}", step, tokens * step.uncached_rate)


ADVISER = LongPauses
