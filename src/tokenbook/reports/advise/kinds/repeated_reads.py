"""Do not read a file again while the context still holds it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tokenbook.analysis.conversation.lineage import inputs_of
from tokenbook.analysis.conversation.steps import SessionLog, Step
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.analysis.replay.results import large_results
from tokenbook.core.numbers import counted
from tokenbook.core.paths import path_parts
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
from tokenbook.trial.advised import Contrast

CODE = "repeated_reads"
_READ, _LEAST_BYTES, _LEAST_GROWTH = "Read", 2000, 250
_RULE = "Do not read a file again if you have read it and it has not changed."


class RepeatedReads(Adviser):
    """A read of the same path with a result of the same size is taken to be the same text."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._amounts: Amounts = {}
        self._repeats = Counter[str]()

    def see(self, log: SessionLog, steps: list[Step]) -> None:
        known, held = set[tuple[str, int]](), 0
        for earlier, step in pairwise(steps):
            request, new = step.request, 0
            growth = request.context - earlier.request.context
            if growth < 0 or step.follows_compaction:
                known, held = set(), 0
            elif growth >= _LEAST_GROWTH and _READ in request.inputs:
                new = self._repeated_tokens(earlier, step, known)
            if (held or new) and step.is_selected and step.price:
                paid = step.uncached_rate
                was_cached = 2 * request.cache_read > earlier.request.context
                usd = new * paid + held * (step.price.read if was_cached else paid)
                charge(self._amounts, step, usd)
            held += new

    def _repeated_tokens(self, earlier: Step, step: Step, known: set[tuple[str, int]]) -> int:
        tokens = 0
        for one in inputs_of(step):
            if one.name != _READ or not one.path or one.size <= _LEAST_BYTES or one.images:
                continue
            if (one.path, one.size) in known:
                results = large_results(earlier, step, _LEAST_BYTES)
                tokens += next((same.tokens for same in results if same.size == one.size), 0)
                self._repeats[one.path] += step.is_selected
            known.add((one.path, one.size))
        return tokens

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        worth, repeats = at_most(self._amounts), self._repeats.total()
        if not (repeats and self.scope.is_worthwhile(worth.middle_usd)):
            yield Passed(CODE, "repeated reads")
            return
        [(path, count)] = self._repeats.most_common(1)
        yield Advice(
            code=CODE,
            title="Ask the agent not to read unchanged files again",
            worth=worth,
            evidence=say(
                "{} of a file gave exactly as much text as an earlier one that was still in the"
                " context. {} was read again {}.",
                counted(repeats, "read"),
                cells.name(path, (path_parts(path) or [path])[-1]),
                counted(count, "time"),
            ),
            action=f'Add to CLAUDE.md: "{_RULE}"',
            risk="The agent may not obey, or may work from text that is out of date.",
            trial=Contrast({}, "Choose long tasks that return to the same files.", _RULE),
        )
