"""Run subagents on a model that costs less than the main thread's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenbook.analysis.replay.changes import ANY_MODEL, Changes, ModelChange
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core import client_settings
from tokenbook.core.client_settings import DEFAULT_AGENT, FORK_AGENT, SONNET, SONNET_ID
from tokenbook.core.numbers import counted
from tokenbook.engine.book.measures import total
from tokenbook.engine.book.threads import UNTYPED_SUBAGENT
from tokenbook.engine.totals.pieces import Piece
from tokenbook.present import cells
from tokenbook.present.cells import joined, say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, already, replayed
from tokenbook.reports.advise.scope import Scope
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.groups import key_cells
from tokenbook.trial.advised import Contrast

CODE, _TOPIC = "subagent_model", "subagents' model"
_COSTLY_FAMILIES = ("opus", "fable", "mythos")
_WORTH_FORCING = 1.25  # times the gain of the setting that leaves the user's own choices alone


class _Way(NamedTuple):
    agents: tuple[str, ...]
    is_forced: bool


class SubagentModel(Adviser):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        every = scope.replies(UNTYPED_SUBAGENT)
        # A fork keeps its parent's model, whatever the settings say.
        self._pieces = [one for one in every if self._agent(one) != FORK_AGENT]
        self._costly = list(filter(self._is_costly, self._pieces))
        newest = {self._agent(one): one for one in reversed(scope.lately(UNTYPED_SUBAGENT))}
        self._ways = self._ways_for(
            {
                self._agent(one)
                for one in self._costly
                if self._is_costly(newest.get(self._agent(one), one))
            }
        )

    def _agent(self, piece: Piece) -> str:
        return self.scope.thread(piece).agent

    def _is_costly(self, piece: Piece) -> bool:
        family = self.scope.book.prices.family(piece.tariff.model)
        return bool(piece.price) and family in _COSTLY_FAMILIES

    def _ways_for(self, still_costly: set[str]) -> list[_Way]:
        ways = [_Way((DEFAULT_AGENT,), False)] * (DEFAULT_AGENT in still_costly)
        prices = self.scope.book.prices
        makers = (prices.maker(one.tariff.model) for one in self._pieces)
        if still_costly and all(maker == prices.maker(SONNET_ID) for maker in makers):
            # A type that has since moved to a cheaper model has nothing more to gain.
            moved = {self._agent(one) for one in self._costly} - still_costly
            agents = {self._agent(one) for one in self._pieces} - moved
            ways.append(_Way(tuple(sorted(agents)), True))
        return ways

    def candidates(self) -> list[Changes]:
        if self.scope.book.query.redact:  # which type is the default one, and which a fork?
            return []
        return [
            Changes(models=(ModelChange(ANY_MODEL, SONNET_ID, {"agent": way.agents}),))
            for way in self._ways
        ]

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        if self._costly and self.scope.book.query.redact:
            why = "unknown, because --redact hides the types of subagents. Run this without it."
            yield Passed(CODE, _TOPIC, why)
            return
        worthwhile = [
            (way, replay)
            for way, replay in zip(self._ways, replays, strict=True)
            if self.scope.is_worthwhile(replay.costs.saving_usd) and not replay.effects.over_window
        ]
        if worthwhile:
            yield self._advice(*max(worthwhile, key=lambda one: _weighed(*one)))
        elif self._costly and not self._ways:
            yield already(CODE, _TOPIC, "their latest runs were on a cheaper model")
        elif self._pieces:
            yield Passed(CODE, _TOPIC)

    def _advice(self, way: _Way, replay: Replay) -> Advice:
        costly = [one for one in self._costly if self._agent(one) in way.agents]
        runs = {(thread.session, thread.agent_id) for thread in map(self.scope.thread, costly)}
        models = key_cells("model", sorted({one.tariff.model for one in costly}))
        risk = (
            "Sonnet may do worse work, or need more requests. The figure assumes that it uses the"
            " same number of tokens."
        )
        if way.is_forced:
            settings = client_settings.subagent_model(SONNET)
            action = (
                "It overrides every subagent's own model, even a cheaper one. The figure includes"
                " that effect."
            )
        else:
            settings = client_settings.default_subagent_model(SONNET)
            action = (
                "It also applies to subagents of your own that name no model. If the agent asks"
                " for a model when it starts a subagent, that model is still used, so you may save"
                " less."
            )
        return Advice(
            code=CODE,
            title=f"Run {'all' if way.is_forced else DEFAULT_AGENT} subagents on Sonnet",
            worth=replayed(replay),
            evidence=say(
                "{} ran on {} and cost {}. The replay uses the prices of {}.",
                counted(len(runs), "subagent"),
                joined([*models], ", "),
                measures.cost(total(one.measures for one in costly)),
                cells.name(SONNET_ID),
            ),
            action=action,
            settings=settings,
            risk=risk,
            changes=replay.changes,
            trial=Contrast(settings, "Choose tasks for which the agent starts subagents."),
        )


def _weighed(way: _Way, replay: Replay) -> float:
    return replay.costs.saving_usd / (_WORTH_FORCING if way.is_forced else 1)
