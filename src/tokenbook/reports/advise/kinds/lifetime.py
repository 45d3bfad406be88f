"""Keep the cache for five minutes or for an hour, whichever suits the user's pauses."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core import client_settings
from tokenbook.core.client_settings import Lifetime
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, Text, say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, already, replayed

_WORDS: dict[Lifetime, str] = {"5m": "five minutes", "1h": "an hour"}


class _Side(NamedTuple):
    code: str
    role: str
    whose: str
    changes: Callable[[Lifetime], Changes]
    settings: Callable[[Lifetime], dict[str, object]]

    @property
    def topic(self) -> str:
        return f"{self.whose} cache lifetime"


_SIDES = (
    _Side(
        "cache_lifetime",
        MAIN,
        "the main conversation's",
        lambda lifetime: Changes(main_lifetime=lifetime),
        client_settings.cache_lifetime,
    ),
    _Side(
        "subagent_cache_lifetime",
        UNTYPED_SUBAGENT,
        "subagents'",
        lambda lifetime: Changes(subagent_lifetime=lifetime),
        client_settings.subagent_cache_lifetime,
    ),
)


class CacheLifetime(Adviser):
    def candidates(self) -> list[Changes]:
        return [side.changes(lifetime) for side in _SIDES for lifetime in _WORDS]

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        for side in _SIDES:
            if any(piece.measures.cache_write_tokens for piece in self.scope.replies(side.role)):
                by_lifetime = {
                    lifetime: next(one for one in replays if one.changes == side.changes(lifetime))
                    for lifetime in _WORDS
                }
                yield self._compared(side, by_lifetime)

    def _compared(self, side: _Side, replays: dict[Lifetime, Replay]) -> Advice | Passed:
        """Today's lifetime against the other one, as the history may hold both."""
        latest = self.scope.latest(side.role, lambda piece: piece.measures.cache_write_tokens)
        current: Lifetime = "1h" if latest and latest.measures.cache_write_1h_tokens else "5m"
        other: Lifetime = "5m" if current == "1h" else "1h"
        kept, changed = replays[current].costs, replays[other].costs
        gain = kept.replayed_usd - changed.replayed_usd
        if gain < 0 and self.scope.is_worthwhile(kept.saving_usd):
            state = f"your latest session used {_WORDS[current]}, which costs less here"
            return already(side.code, side.topic, state)
        if self.scope.is_worthwhile(-gain):
            more = cells.usd(-gain, ESTIMATE)
            words = _WORDS[current], _WORDS[other].capitalize()
            return Passed(
                side.code, side.topic, say("keep {}. {} would cost {} more.", *words, more)
            )
        if changed.least_saving_usd > 0 and self.scope.is_worthwhile(min(gain, changed.saving_usd)):
            return _advice(side, other, replays[other])
        return Passed(side.code, side.topic)


def _advice(side: _Side, lifetime: Lifetime, replay: Replay) -> Advice:
    evidence: Text
    if lifetime == "1h":
        evidence = (
            f"The cache expired in {counted(replay.effects.rebuilds_avoided, 'pause')} of between"
            " five minutes and an hour, and you paid to write it again."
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
        evidence=evidence,
        action="",
        settings=side.settings(lifetime),
        risk=risk,
        changes=replay.changes,
    )
