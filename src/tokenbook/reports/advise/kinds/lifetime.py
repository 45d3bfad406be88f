"""Keep the cache for five minutes or for an hour, whichever suits the user's pauses."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from tokenbook.agent_settings.applied import Aim
from tokenbook.agent_settings.levers import Lifetime
from tokenbook.analysis.conversation.rebuilds import AFTER_A_PAUSE
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, Seen, already, replayed
from tokenbook.reports.advise.check import Check, Sample, selected

_WORDS: dict[Lifetime, str] = {"5m": "five minutes", "1h": "an hour"}


class _Side(NamedTuple):
    code: str
    role: str
    whose: str

    @property
    def topic(self) -> str:
        return f"{self.whose} cache lifetime"

    def changes(self, lifetime: Lifetime) -> Changes:
        if self.role == MAIN:
            return Changes(main_lifetime=lifetime)
        return Changes(subagent_lifetime=lifetime)


_SIDES = {
    side.code: side
    for side in (
        _Side("cache_lifetime", MAIN, "the main conversation's"),
        _Side("subagent_cache_lifetime", UNTYPED_SUBAGENT, "subagents'"),
    )
}


class _Check(Check):
    quantity, counted = "Cost of a request's cache writes", "request"
    effect, no_effect = "cache writes last that long", "cache writes last as long as before"

    def see(self, steps: list[Step], sample: Sample) -> None:
        for step in selected(steps):
            request = step.request
            if step.thread.role == _SIDES[self.change.code].role and step.price:
                sample.add(request.cache_write * step.write_rate)
                if request.cache_write:
                    sample.sign(bool(request.cache_write_1h) == (self.aim.to == "1h"))

    def reverse(self) -> Changes:
        return _SIDES[self.change.code].changes("5m" if self.aim.to == "1h" else "1h")


class CacheLifetime(Adviser):
    topics: ClassVar = {code: side.topic for code, side in _SIDES.items()}
    checks = dict.fromkeys(_SIDES, _Check)

    def _sides(self) -> list[_Side]:
        return [
            side
            for side in _SIDES.values()
            if self.scope.levers.cache_lifetime("1h", side.role == MAIN)
        ]

    def candidates(self) -> list[Changes]:
        return [side.changes(lifetime) for side in self._sides() for lifetime in _WORDS]

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        for side in self._sides():
            if any(piece.measures.cache_write_tokens for piece in self.scope.replies(side.role)):
                by_lifetime = {
                    lifetime: next(one for one in replays if one.changes == side.changes(lifetime))
                    for lifetime in _WORDS
                }
                yield self._compared(side, by_lifetime)

    def _compared(self, side: _Side, replays: dict[Lifetime, Replay]) -> Advice | Passed:
        """Today's lifetime against the other one, as the history may hold both."""
        latest = self.scope.latest(side.role, lambda piece: piece.measures.cache_write_tokens)
        in_use: set[Lifetime] = {"1h" if p.measures.cache_write_1h_tokens else "5m" for p in latest}
        # Where people differ, those with the costlier one have something to change.
        current: Lifetime = max(
            sorted(in_use), key=lambda one: replays[one].costs.replayed_usd, default="5m"
        )
        other: Lifetime = "5m" if current == "1h" else "1h"
        staying, changed = replays[current].costs, replays[other].costs
        gain = staying.replayed_usd - changed.replayed_usd
        if gain < 0 and self.scope.is_worthwhile(staying.saving_usd):
            state = f"your latest session used {_WORDS[current]}, which costs less here"
            return already(side.code, side.topic, state)
        if self.scope.is_worthwhile(-gain):
            more = cells.usd(-gain, ESTIMATE)
            words = _WORDS[current], _WORDS[other].capitalize()
            return Passed(
                side.code, side.topic, say("keep {}. {} would cost {} more.", *words, more)
            )
        if not self.scope.is_worthwhile(min(gain, changed.saving_usd)):
            return Passed(side.code, side.topic)
        if changed.least_saving_usd <= 0:
            reason = f"{_WORDS[other]} might cost less or more, and the logs cannot tell which."
            return Passed(side.code, side.topic, reason)
        return self._advice(side, other, replays[other])

    def _advice(self, side: _Side, lifetime: Lifetime, replay: Replay) -> Advice:
        if lifetime == "1h":
            evidence = (
                f"The cache expired in {counted(replay.effects.rebuilds_avoided, 'pause')} of"
                " between five minutes and an hour, and you paid to write it again."
            )
            risk = "Every cache write then costs more. You save only while such pauses are common."
        else:
            pauses = counted(replay.effects.rebuilds_added, "pause")
            evidence = (
                "A cache that lasts an hour costs more to write than one that lasts five minutes."
                f" The longer time helped in only {pauses}."
            )
            if not replay.effects.rebuilds_added:
                evidence = "You pay more for a cache that lasts an hour, and no pause needed that."
            risk = "After a pause of over five minutes, you pay to write the whole context again."
        return Advice(
            code=side.code,
            title=f"Keep {side.whose} cache for {_WORDS[lifetime]}",
            worth=replayed(replay),
            trades_quality=False,
            evidence=evidence,
            entries=self.scope.levers.cache_lifetime(lifetime, side.role == MAIN),
            aim=Aim(to=lifetime),
            risk=risk,
            changes=replay.changes,
            lines=AFTER_A_PAUSE if lifetime == "1h" else (),
        )


ADVISER = CacheLifetime
