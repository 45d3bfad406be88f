"""Do not read a file again while the context still holds it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import ClassVar

from tokenbook.analysis.conversation.lineage import inputs_of
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.conversation import large_results
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.core.paths import path_parts
from tokenbook.present import cells
from tokenbook.present.cells import say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, Seen, Tally, at_most
from tokenbook.reports.advise.check import carrying_rate

CODE, _TOPIC = "repeated_reads", "repeated reads"
_LEAST_BYTES, _LEAST_GROWTH = 2000, 250
_RULE = "Do not read a file again if you have read it and it has not changed."
_SEEN = "reads"


class RepeatedReads(Adviser):
    """A read of the same path with a result of the same size is taken to be the same text."""

    topics: ClassVar = {CODE: _TOPIC}

    def see(self, steps: list[Step], tally: Tally) -> None:
        known, held, tool = set[tuple[str, int]](), 0, self.scope.levers.read_tool
        for earlier, step in pairwise(steps if tool else ()):
            request, new = step.request, 0
            growth = request.context - earlier.request.context
            if growth < 0 or step.follows_compaction:
                known, held = set(), 0
            elif growth >= _LEAST_GROWTH and tool in request.inputs:
                new = self._repeated_tokens(earlier, step, known, tally)
            if (held or new) and step.is_selected and step.price:
                usd = new * step.uncached_rate + held * carrying_rate(step, earlier.request.context)
                tally.charge(CODE, step, usd)
            held += new
        tally.reach(_SEEN, any(step.request.inputs for step in steps))

    def _repeated_tokens(
        self, earlier: Step, step: Step, known: set[tuple[str, int]], tally: Tally
    ) -> int:
        tokens, tool = 0, self.scope.levers.read_tool
        for one in inputs_of(step):
            if one.name != tool or not one.path or one.size <= _LEAST_BYTES or one.images:
                continue
            if (one.path, one.size) in known:
                results = large_results(earlier, step, _LEAST_BYTES)
                tokens += next((same.tokens for same in results if same.size == one.size), 0)
                tally.count(one.path, step.is_selected)
            known.add((one.path, one.size))
        return tokens

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        levers = self.scope.levers
        if not (levers.read_tool and seen.peaks[_SEEN]):
            return
        worth, repeats = at_most(seen.amounts(CODE)), seen.counts.total()
        if not (repeats and self.scope.is_worthwhile(worth.middle_usd)):
            yield Passed(CODE, _TOPIC)
            return
        path, count = min(seen.counts.items(), key=lambda one: (-one[1], one[0]))
        yield Advice(
            code=CODE,
            title="Ask the agent not to read unchanged files again",
            worth=worth,
            trades_quality=True,
            evidence=say(
                "{} of a file gave exactly as much text as an earlier one that was still in the"
                " context. {} was read again {}.",
                counted(repeats, "read"),
                cells.name(path, (path_parts(path) or [path])[-1]),
                counted(count, "time"),
            ),
            action=f'Add to {levers.memory_file}: "{_RULE}"',
            risk="The agent may not obey, or may work from text that is out of date.",
            lines=(levers.read_tool,),
            trial_hint="Choose long tasks that return to the same files.",
            rule=_RULE,
        )


ADVISER = RepeatedReads
