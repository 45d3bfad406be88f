"""Turn fast mode off: the same model then answers more slowly, at a lower price."""

from collections.abc import Iterator, Sequence

from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.analysis.replay.routes import FAST
from tokenbook.core import client_settings
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, already, replayed

CODE, _TOPIC = "fast_mode", "fast mode"


class FastMode(Adviser):
    def candidates(self) -> list[Changes]:
        was_used = any(piece.tariff.speed == FAST for piece in self.scope.pieces)
        return [Changes(no_fast=True)] * was_used

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        latest = self.scope.latest(MAIN)
        if not replays:
            return
        if not self.scope.is_worthwhile(replays[0].costs.saving_usd):
            yield Passed(CODE, _TOPIC)
        elif latest and latest.tariff.speed != FAST:
            yield already(CODE, _TOPIC, "it was off in your latest response")
        else:
            responses = counted(replays[0].effects.slowed_responses, "response")
            yield Advice(
                code=CODE,
                title="Turn fast mode off",
                worth=replayed(replays[0]),
                evidence=f"{responses} paid fast mode's higher rates.",
                action="Do it between sessions. After a change of speed, you pay to write the whole"
                " context to the cache again.",
                settings=client_settings.fast_mode_off(),
                risk="Replies come more slowly. If you have not chosen a model, Claude Code's"
                " default model may change too.",
                changes=replays[0].changes,
            )
