"""Run the main conversation, or subagents, on the next cheaper model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import ClassVar

from tokenbook.agent_settings.applied import Aim
from tokenbook.agent_settings.levers import Entries, SubagentMove, cheaper_model, is_of_line
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.changes import Changes, ModelChange
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.measures import total
from tokenbook.engine.book.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.engine.totals.pieces import Piece
from tokenbook.model.records import AGENT
from tokenbook.present import cells
from tokenbook.present.cells import Text, joined, say
from tokenbook.pricing.model_ids import base_name
from tokenbook.reports.advise.advice import (
    Advice,
    Adviser,
    Passed,
    Seen,
    already,
    not_known,
    replayed,
)
from tokenbook.reports.advise.check import Check, Sample, selected
from tokenbook.reports.advise.scope import Scope, model_of
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.groups import key_cells
from tokenbook.sources.registry import SOURCES

MAIN_MODEL, _MAIN_TOPIC = "main_model", "the main model"
SUBAGENT_MODEL, _SUBAGENT_TOPIC = "subagent_model", "subagents' model"
_WORTH_FORCING = 1.25  # times the gain of the setting that leaves the user's own choices alone


class _Check(Check):
    effect, no_effect = "the responses come from that model", "the earlier model still answers"

    def see(self, steps: list[Step], sample: Sample) -> None:
        agents = [name for _, name in self.aim.names] or [MAIN]
        for step in selected(steps):
            if step.thread.agent in agents:
                self.add_cost(step, sample)
                model = base_name(step.tariff.model)
                if model == self.aim.was or is_of_line(model, self.aim.to):
                    sample.sign(model != self.aim.was)
                elif is_of_line(model, self.aim.was):
                    sample.sign(False)

    def reverse(self) -> Changes:
        """Of the threads that had the costlier model."""
        agents = tuple(name for _, name in self.aim.names)
        followers = SOURCES[self.change.source].levers().unmovable_agents
        where = {"agent": agents or (MAIN, *followers)}
        models = {base_name(tariff.model) for tariff in self.book.tariffs.values()}
        moved = sorted(m for m in models - {self.aim.was} if is_of_line(m, self.aim.to))
        return Changes(models=tuple(ModelChange(one, self.aim.was, where) for one in moved))


def cheaper_than(piece: Piece) -> str | None:
    return cheaper_model(model_of(piece).name) if piece.price else None


def _cheapest(model: str) -> str:
    return _cheapest(cheaper) if (cheaper := cheaper_model(model)) else model


def _costliest(pieces: list[Piece]) -> Piece:
    """The latest with the model that cost most."""
    costs: dict[str, float] = defaultdict(float)
    for piece in pieces:
        costs[piece.tariff.model] += float(piece.measures.priced_usd)
    return max(pieces, key=lambda one: (costs[one.tariff.model], one.sums.last_time or 0))


def _called(model: str) -> str:
    """Claude's settings name a line of models, and so does the advice."""
    return model.split("-")[1].capitalize() if model.startswith("claude-") else model


class CheaperModel(Adviser):
    needs_conversations = False
    topics: ClassVar = {MAIN_MODEL: _MAIN_TOPIC, SUBAGENT_MODEL: _SUBAGENT_TOPIC}
    checks = dict.fromkeys(topics, _Check)

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._main, self._subagents = _Main(scope), _Subagents(scope)

    def candidates(self) -> list[Changes]:
        return [*self._main.candidates, *self._subagents.candidates]

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        count = len(self._main.candidates)
        if self.scope.replies(MAIN) and self.scope.levers.file_name:
            yield self._main.conclude(replays[:count])
        if self._subagents.pieces and self.scope.levers.file_name:
            yield self._subagents.conclude(replays[count:])


class _Main:
    def __init__(self, scope: Scope) -> None:
        self._scope, self.candidates = scope, list[Changes]()
        self._costly = list(filter(cheaper_than, scope.replies(MAIN)))
        targets = set(map(cheaper_than, scope.still(MAIN)))
        self._still = [one for one in self._costly if cheaper_than(one) in targets]
        self._entries: Entries = ()
        if self._still:
            self._piece = _costliest(self._still)
            cheaper = cheaper_than(self._piece) or ""
            self._target = scope.levers.version_of(cheaper)
            self._still = [one for one in self._still if cheaper_than(one) == cheaper]
            self._entries = scope.levers.main_model(self._target, model_of(self._piece))
        if self._entries:
            names = sorted({model_of(one).name for one in self._still})
            agents = {scope.thread(one).agent for one in scope.pieces}
            forks = sorted(agents.intersection(scope.levers.unmovable_agents))
            where = {"agent": (MAIN, *forks)} if forks else {"role": (MAIN,)}
            moves = (ModelChange(name, self._target, where) for name in names)
            self.candidates = [Changes(models=tuple(moves))]

    def conclude(self, replays: Sequence[Replay]) -> Advice | Passed:
        if self._costly and not self._still:
            return already(MAIN_MODEL, _MAIN_TOPIC, "your latest sessions used a cheaper model")
        if not replays:
            return _no_way(MAIN_MODEL, _MAIN_TOPIC, self._costly)
        if passed := _not_worthwhile(self._scope, MAIN_MODEL, _MAIN_TOPIC, replays):
            return passed
        responses = counted(sum(one.measures.responses for one in self._still), "response")
        return Advice(
            code=MAIN_MODEL,
            title=f"Use {_called(self._target)} for the main conversation",
            worth=replayed(replays[0]),
            trades_quality=True,
            evidence=_evidence(responses, self._still, self._target),
            action="You can still choose the costlier model at the start of a hard task. Subagents"
            " that name no model follow the main one, which the figure leaves out.",
            entries=self._entries,
            aim=Aim(to=self._target, was=model_of(self._piece).name),
            risk=_risk(self._target),
            changes=replays[0].changes,
            trial_hint="Choose tasks like your usual work, with some of the hardest.",
        )


class _Subagents:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._moves = scope, list[SubagentMove]()
        every, fixed = scope.replies(UNTYPED_SUBAGENT), scope.levers.unmovable_agents
        self.pieces = [one for one in every if self._agent(one) not in fixed]
        self._costly = list(filter(cheaper_than, self.pieces))
        newest = {self._whose(one): one for one in reversed(scope.lately(UNTYPED_SUBAGENT))}
        self._still = [p for p in self._costly if cheaper_than(newest.get(self._whose(p), p))]
        if self._still and not scope.book.query.redact:  # which type is the default, or a fork?
            self._piece = _costliest(self._still)
            self._target = scope.levers.version_of(_cheapest(model_of(self._piece).name))
            self._moves = self._ways()
        self.candidates = list(map(self._changes, self._moves))

    def _changes(self, move: SubagentMove) -> Changes:
        """What ran on an earlier version of the target gains nothing from the setting."""
        names = {model_of(p).name for p in self.pieces if p.price and self._agent(p) in move.agents}
        moved = sorted(n for n in names if cheaper_model(n) or not is_of_line(n, self._target))
        where = {"agent": move.agents}
        return Changes(models=tuple(ModelChange(name, self._target, where) for name in moved))

    def _agent(self, piece: Piece) -> str:
        return self._scope.thread(piece).agent

    def _whose(self, piece: Piece) -> tuple[str, str]:
        return self._scope.person(piece), self._agent(piece)

    def _ways(self) -> list[SubagentMove]:
        maker = self._scope.book.prices.maker
        still = {
            self._agent(p) for p in self._still if maker(p.tariff.model) == maker(self._target)
        }
        # A type that has since moved to a cheaper model has nothing more to gain.
        moved = set(map(self._agent, self._costly)) - still
        every = set(map(self._agent, self.pieces)) - moved
        moves = self._scope.levers.subagent_moves(self._target, still, every, model_of(self._piece))
        has_one_maker = all(maker(one.tariff.model) == maker(self._target) for one in self.pieces)
        return [move for move in moves if has_one_maker or not move.is_forced]

    def conclude(self, replays: Sequence[Replay]) -> Advice | Passed:
        scope, about = self._scope, (SUBAGENT_MODEL, _SUBAGENT_TOPIC)
        if self._costly and scope.book.query.redact:
            return not_known(*about, "--redact hides the types of subagents. Run this without it")
        if self._costly and not self._still:
            return already(*about, "their latest runs were on a cheaper model")
        if not replays:
            return _no_way(*about, self._costly)
        if passed := _not_worthwhile(scope, *about, replays):
            return passed
        move, replay = max(
            (one for one in zip(self._moves, replays, strict=True) if _is_good(scope, one[1])),
            key=lambda one: one[1].costs.saving_usd / (_WORTH_FORCING if one[0].is_forced else 1),
        )
        costly = [one for one in self._costly if self._agent(one) in move.agents]
        runs = {(thread.session, thread.agent_id) for thread in map(scope.thread, costly)}
        types = sorted(set(map(self._agent, costly)))
        return Advice(
            code=SUBAGENT_MODEL,
            title=" ".join(
                filter(None, ["Run", move.which, "subagents on", _called(self._target)])
            ),
            worth=replayed(replay),
            trades_quality=True,
            evidence=_evidence(counted(len(runs), "subagent"), costly, self._target),
            action=move.remark,
            entries=move.entries,
            aim=Aim(
                to=self._target,
                was=model_of(self._piece).name,
                names=tuple((AGENT, name) for name in types),
            ),
            risk=_risk(self._target),
            changes=replay.changes,
            trial_hint="Choose tasks for which the agent starts subagents.",
        )


def _is_good(scope: Scope, replay: Replay) -> bool:
    return scope.is_worthwhile(replay.costs.saving_usd) and not replay.effects.over_window


def _not_worthwhile(
    scope: Scope, code: str, topic: str, replays: Sequence[Replay]
) -> Passed | None:
    if any(_is_good(scope, one) for one in replays):
        return None
    if any(scope.is_worthwhile(one.costs.saving_usd) for one in replays):
        return Passed(code, topic, "some contexts would not fit the cheaper model's window.")
    return Passed(code, topic)


def _no_way(code: str, topic: str, costly: list[Piece]) -> Passed:
    if costly:
        return not_known(code, topic, "tokenbook does not know this provider's names for models")
    reason = (
        "tokenbook knows of no cheaper model that is made for the same work. To price any other,"
        " see: tokenbook whatif --model"
    )
    return Passed(code, topic, reason, is_checked=False)


def _evidence(what: str, pieces: list[Piece], target: str) -> Text:
    models = sorted({model_of(one).name for one in pieces})
    return say(
        "{} ran on {} and cost {}. The replay uses the prices of {}.",
        what,
        joined([*key_cells("model", models)], ", "),
        measures.cost(total(one.measures for one in pieces)),
        cells.name(target),
    )


def _risk(target: str) -> str:
    return (
        f"{_called(target)} may do worse work, or need more requests. The figure assumes that it"
        " uses the same number of tokens."
    )


ADVISER = CheaperModel
