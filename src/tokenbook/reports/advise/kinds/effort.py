"""Let the model think less. The logs show what thinking cost, but not how much of it would go."""

from collections.abc import Iterator, Sequence

from tokenbook.agent_settings.applied import Aim
from tokenbook.agent_settings.levers import EFFORTS
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN
from tokenbook.present.cells import say
from tokenbook.reports.advise.advice import (
    Advice,
    Adviser,
    Passed,
    Seen,
    Tally,
    already,
    at_best,
    not_known,
)
from tokenbook.reports.advise.check import Check, Sample, selected
from tokenbook.reports.advise.scope import Scope, model_of

CODE, _TOPIC = "effort", "effort"
_MEDIUM, _LOW = "medium", "low"
_LEAST_SHARE_FOR_LOW = 0.1  # of the agent's cost, since a low effort gives up much more


class _Check(Check):
    quantity, unit = "Thinking tokens in a response", "tokens"
    effect, no_effect = "the responses have that effort", "the responses have a higher effort"
    waits_for = "a session whose log names its effort"
    assumes = "That assumes as much thinking in a response as before."

    def see(self, steps: list[Step], sample: Sample) -> None:
        for step in selected(steps):
            if step.thread.role == MAIN:
                sample.add(step.request.thinking)
                sample.usd_a_unit += float(step.price.rates.output) / 1e6 if step.price else 0
                if step.labels.effort in EFFORTS:
                    sample.sign(not Changes(effort=self.aim.to).lowers(step.labels.effort))


def _height(effort: str) -> int:
    return EFFORTS.index(effort if effort in EFFORTS else _MEDIUM)


class Effort(Adviser):
    topics, checks = {CODE: _TOPIC}, {CODE: _Check}

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        book, self._latest, self._current = scope.book, None, ""
        efforts = [
            (book.labels[book.view.requests([piece.sums.thread])[-1].labels].effort, piece)
            for piece in scope.latest(MAIN)
        ]
        if efforts:
            self._current, self._latest = max(efforts, key=lambda one: _height(one[0]))
        is_high = self._current in EFFORTS and Changes(effort=_MEDIUM).lowers(self._current)
        self._level = _MEDIUM if is_high else _LOW

    def candidates(self) -> list[Changes]:
        return [Changes(effort=self._level)] if self.scope.levers.file_name else []

    def see(self, steps: list[Step], tally: Tally) -> None:
        tally.count("thinking", sum(step.request.thinking for step in selected(steps)))

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        if not (replays and self._latest):
            return
        scope, replay, worth = self.scope, replays[0], at_best(replays[0])
        entries = scope.levers.effort(self._level, model_of(self._latest))
        by_hand = scope.levers.effort_of_a_session if self._current else ""
        share = worth.saving_usd / float(scope.totals.priced_usd)
        if not seen.counts["thinking"]:
            yield not_known(CODE, _TOPIC, "these logs count no thinking tokens")
        elif not replay.changes.lowers(self._current):
            yield already(CODE, _TOPIC, f"your latest response had the effort {self._current}")
        elif not scope.is_worthwhile(worth.middle_usd):
            yield Passed(CODE, _TOPIC)
        elif self._level == _LOW and share < _LEAST_SHARE_FOR_LOW:
            yield Passed(
                CODE,
                _TOPIC,
                say("going down to low would save {}, too little for its risk.", worth.cell),
            )
        elif not (entries or by_hand):
            yield not_known(CODE, _TOPIC, "tokenbook knows no setting for it with this provider")
        else:
            responses = counted(replay.effects.lowered_responses, "response")
            action = "You can still raise it at the start of a hard task."
            if any(len(one.keys) > 1 for one in entries):
                action += " The setting is for the model that you use now."
            yield Advice(
                code=CODE,
                title=f"Lower the effort to {self._level}",
                worth=worth,
                trades_quality=True,
                evidence=f"The figure is what thinking cost in {responses}. The model would still"
                " think, so you would save a part of it.",
                action=by_hand or action,
                entries=() if by_hand else entries,
                aim=Aim(to=self._level, was=self._current),
                risk="The agent may make more mistakes on hard tasks, and then need more requests.",
                changes=replay.changes,
                trial_hint="Choose tasks like your usual work, with some of the hardest.",
            )


ADVISER = Effort
