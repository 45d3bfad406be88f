"""What a piece of advice is, and what each kind of advice must provide."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Final

from msgspec import Struct

from tokenbook.analysis.conversation.steps import SessionLog, Step
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, Cell, Text, say
from tokenbook.reports.advise.scope import Scope
from tokenbook.trial.advised import Contrast

REPLAY: Final = "replay"
UPPER_BOUND: Final = "upper bound"

Amounts = dict[tuple[str, str], float]  # dollars, by session and logged prompt id


class Worth(Struct, frozen=True):
    saving_usd: float  # of a replay with a range, the middle
    low_usd: float
    high_usd: float
    basis: str
    by_prompt: Amounts

    @property
    def cell(self) -> Cell:
        return cells.usd(self.saving_usd, self.mark)

    @property
    def mark(self) -> cells.Basis:
        return ESTIMATE if self.basis == REPLAY else cells.UPPER_BOUND

    @property
    def is_sure(self) -> bool:
        """Whether it gains in its worst case too."""
        return self.low_usd > 0

    @property
    def may_cost_more(self) -> bool:
        return self.low_usd < 0

    @property
    def middle_usd(self) -> float:
        """What to judge it by, since an upper bound is seldom reached."""
        return (self.low_usd + self.high_usd) / 2

    def by_session(self) -> dict[str, float]:
        sums: dict[str, float] = defaultdict(float)
        for (session, _), amount in self.by_prompt.items():
            sums[session] += amount
        return sums


def replayed(replay: Replay) -> Worth:
    costs, amounts = replay.costs, {key: one.saving_usd for key, one in replay.prompts.items()}
    return Worth(costs.saving_usd, costs.least_saving_usd, costs.most_saving_usd, REPLAY, amounts)


def at_most(amounts: Amounts) -> Worth:
    whole = round(sum(amounts.values()), 9)
    return Worth(whole, 0.0, whole, UPPER_BOUND, amounts)


def charge(amounts: Amounts, step: Step, usd: float) -> None:
    key = step.thread.session, step.request.prompt_id
    amounts[key] = amounts.get(key, 0) + usd


class Advice(Struct, frozen=True, kw_only=True):
    code: str
    title: Text
    worth: Worth
    evidence: Text
    action: Text  # a habit, or what else to know of `settings`
    risk: Text
    settings: dict[str, object] = {}
    changes: Changes | None = None  # what a replay does to find its worth
    usual_trim: int = 0  # for `whatif`, which takes one figure where `changes` has one a thread
    is_main_only: bool = False  # that figure is not for subagents
    trial: Contrast | None = None  # where the quality of the work is at stake


class Passed(Struct, frozen=True):
    """Something that was looked at, and is not worth changing."""

    code: str
    topic: str
    reason: Text = ""  # empty if there was little or nothing to gain


class Adviser:
    """One kind of advice. It sees each conversation once, then the replays that it asked for."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def candidates(self) -> Sequence[Changes]:
        return ()

    def see(self, log: SessionLog, steps: list[Step]) -> None:
        """`steps` is one of the log's conversations."""

    def conclude(self, replays: Sequence[Replay]) -> Iterable[Advice | Passed]:
        raise NotImplementedError


def already(code: str, topic: str, state: Text) -> Passed:
    return Passed(code, topic, say("no change is needed, because {}.", state))


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
