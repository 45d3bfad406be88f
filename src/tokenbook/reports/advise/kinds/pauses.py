"""Do not go on with a large context after a pause in which the cache expired."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tokenbook.analysis.conversation.lineage import start_up_tokens
from tokenbook.analysis.conversation.rebuilds import rebuilds_in
from tokenbook.analysis.conversation.steps import SessionLog, Step
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.periods import HOUR_MS
from tokenbook.engine.book.threads import MAIN
from tokenbook.present import cells
from tokenbook.present.cells import say
from tokenbook.reports.advise.advice import (
    Advice,
    Adviser,
    Amounts,
    Passed,
    at_most,
    charge,
)
from tokenbook.reports.advise.scope import Scope

CODE = "long_pauses"
_LEAST_TOKENS = 20_000  # explaining the work again would take about as many
_ACTION = (
    "When you come back to a new task, type /clear first. If you will continue a long task, type"
    " /compact before the break, while the cache is still active."
)
_ANY_AGENTS_ACTION = "When you come back to a new task, start a new session."


class LongPauses(Adviser):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._amounts: Amounts = {}
        self._sizes: list[int] = []

    def see(self, log: SessionLog, steps: list[Step]) -> None:
        if steps[-1].thread.role != MAIN:
            return
        for earlier, step in pairwise(steps):
            before, now = earlier.request.time, step.request.time
            if before and now and now - before > HOUR_MS and not step.follows_compaction:
                self._count(earlier, step, start_up_tokens(steps) or 0)

    def _count(self, earlier: Step, step: Step, start_up: int) -> None:
        """A new session would have written the start-up load too."""
        for rebuild in rebuilds_in([earlier, step]):
            tokens = min(rebuild.tokens, earlier.request.context - start_up)
            if tokens >= _LEAST_TOKENS and step.price:
                charge(self._amounts, step, tokens * step.uncached_rate)
                self._sizes.append(tokens)

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        worth = at_most(self._amounts)
        if not self.scope.is_worthwhile(worth.middle_usd):
            yield Passed(CODE, "long pauses")
            return
        yield Advice(
            code=CODE,
            title="Start a new session after a long break",
            worth=worth,
            evidence=say(
                "After {} of over an hour, the cache had expired, so you paid for the conversation"
                " again: {} tokens in all. The figure is what that cost. It does not include the"
                " later requests that sent those tokens again.",
                counted(len(self._sizes), "pause"),
                cells.size(sum(self._sizes)),
            ),
            action=_ACTION if self.scope.knows_settings else _ANY_AGENTS_ACTION,
            risk="The agent forgets what it has read, and some of that must be read again.",
        )
