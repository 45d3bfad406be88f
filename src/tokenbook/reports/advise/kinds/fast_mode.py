"""Stop paying for speed: the same model then answers more slowly, at a lower price."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tokenbook.agent_settings.applied import Aim
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.analysis.replay.routes import COSTLY_SPEEDS
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, Seen, already, replayed
from tokenbook.reports.advise.check import Check, Sample, selected

CODE = "fast_mode"


class _Check(Check):
    effect, no_effect = "the responses have the standard price", "they still pay for speed"

    def see(self, steps: list[Step], sample: Sample) -> None:
        pricer = self.book.pricer
        for step in selected(steps):
            if step.thread.role == MAIN:
                self.add_cost(step, sample)
                sample.sign(step.tariff.speed not in COSTLY_SPEEDS)
                fast = pricer.price(step.request, replace(step.tariff, speed=self.aim.was))
                was, now = (pricer.cost(step.request, one) for one in (fast, step.price))
                if was and now:
                    sample.would_add(was - now)


class FastMode(Adviser):
    needs_conversations = False
    topics, checks = {CODE: "paying for speed"}, {CODE: _Check}

    def candidates(self) -> list[Changes]:
        was_used = any(piece.tariff.speed in COSTLY_SPEEDS for piece in self.scope.pieces)
        return [Changes(no_fast=True)] if was_used else []

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        if not replays:
            return
        levers, latest = self.scope.levers, self.scope.latest(MAIN)
        speeds = [one.tariff.speed for one in latest if one.tariff.speed in COSTLY_SPEEDS]
        if not self.scope.is_worthwhile(replays[0].costs.saving_usd):
            yield Passed(CODE, levers.fast_name)
        elif latest and not speeds:
            yield already(CODE, levers.fast_name, "it was off in your latest response")
        else:
            responses = counted(replays[0].effects.slowed_responses, "response")
            entries = levers.standard_speed()
            yield Advice(
                code=CODE,
                title=f"Turn {levers.fast_name} off",
                worth=replayed(replays[0]),
                trades_quality=False,
                evidence=f"{responses} paid the higher rates of {levers.fast_name}.",
                action=levers.fast_remark if entries else "Choose the standard speed or tier.",
                entries=entries,
                aim=Aim(was=speeds[0] if speeds else ""),
                risk=levers.fast_risk,
                changes=replays[0].changes,
            )


ADVISER = FastMode
