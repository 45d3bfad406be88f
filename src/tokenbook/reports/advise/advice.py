"""What a piece of advice is, and what each kind of advice must provide."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Final

from msgspec import Struct

from tokenbook.agent_settings.applied import Aim
from tokenbook.agent_settings.levers import Entries
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, Cell, Text, say
from tokenbook.reports.advise.check import Check
from tokenbook.reports.advise.scope import Scope

REPLAY: Final = "replay"
UPPER_BOUND: Final = "upper bound"
CONVERSATION: Final = "conversation"  # stands for every line of `context` but the start-up load

Amounts = dict[tuple[str, str], float]  # dollars, by session and logged prompt id


class Worth(Struct, frozen=True):
    saving_usd: float  # of a replay with a range, the middle
    low_usd: float
    high_usd: float
    basis: str
    by_session: dict[str, float] = {}
    by_prompt: Amounts = {}  # at least the largest of each session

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


def replayed(replay: Replay) -> Worth:
    costs = replay.costs
    return Worth(
        *(costs.saving_usd, costs.least_saving_usd, costs.most_saving_usd, REPLAY),
        {key: one.saving_usd for key, one in replay.sessions.items()},
        {key: one.saving_usd for key, one in replay.prompts.items()},
    )


def at_best(replay: Replay) -> Worth:
    """For a replay whose doubtful end saves nothing, so that its middle would mean little."""
    return Worth(
        *(replay.costs.most_saving_usd, 0.0, replay.costs.most_saving_usd, UPPER_BOUND),
        {key: one.most_saving_usd for key, one in replay.sessions.items()},
        {key: one.most_saving_usd for key, one in replay.prompts.items()},
    )


def at_most(amounts: Amounts) -> Worth:
    sessions: dict[str, float] = defaultdict(float)
    for (session, _), amount in amounts.items():
        sessions[session] += amount
    whole = round(sum(amounts.values()), 9)
    return Worth(whole, 0.0, whole, UPPER_BOUND, sessions, amounts)


class Tally(Struct, array_like=True, gc=False):
    """What one kind of advice noted in one session, under names of its own. It is stored."""

    usd: dict[str, dict[str, float]] = {}  # then by prompt
    counts: dict[str, int] = {}
    peaks: dict[str, int] = {}

    def charge(self, name: str, step: Step, usd: float) -> None:
        amounts, prompt = self.usd.setdefault(name, {}), step.request.prompt_id
        amounts[prompt] = amounts.get(prompt, 0) + usd

    def count(self, name: str, amount: int = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + amount

    def reach(self, name: str, amount: int) -> None:
        self.peaks[name] = max(self.peaks.get(name, 0), int(amount))


class Seen:
    """The tallies of all sessions, together."""

    def __init__(self, tallies: Mapping[str, Tally]) -> None:
        self._tallies = tallies
        self.counts, self.peaks = Counter[str](), Counter[str]()
        for tally in tallies.values():
            for name, amount in tally.counts.items():
                self.counts[name] += amount
            for name, amount in tally.peaks.items():
                self.peaks[name] = max(self.peaks[name], amount)

    def amounts(self, *names: str) -> Amounts:
        found: Amounts = defaultdict(float)
        for session, tally in self._tallies.items():
            for name in tally.usd.keys() & names:
                for prompt, usd in tally.usd[name].items():
                    found[session, prompt] += usd
        return found

    def usd(self, *names: str) -> float:
        return sum(self.amounts(*names).values())


class Advice(Struct, frozen=True, kw_only=True):
    code: str
    title: Text
    worth: Worth
    trades_quality: bool  # the agent may then work differently, and perhaps worse
    evidence: Text
    action: Text = ""  # a habit, or what else to know of `entries`
    risk: Text
    entries: Entries = ()
    aim: Aim = Aim()
    changes: Changes | None = None  # what a replay does to find its worth
    lines: tuple[str, ...] = ()  # those of `context` and `cache` that it lowers: see `large_costs`
    is_main_only: bool = False  # `whatif` takes one figure for all threads, and it is not theirs
    trial_hint: str = ""  # on the tasks that can show a difference; empty if no trial can
    rule: str = ""  # to give the agent, in place of entries


class Passed(Struct, frozen=True):
    """Something that was looked at, and gives no advice."""

    code: str
    topic: str
    reason: Text = ""  # empty if it was checked, and there was little or nothing to gain
    is_checked: bool = True  # if not, the reason says what the logs lack
    is_in_force: bool = False
    source: str = ""  # this and `lines` are filled in afterwards
    lines: tuple[str, ...] = ()


class Adviser:
    """One kind of advice, for any agent. A module in `kinds` names its class `ADVISER`."""

    topics: ClassVar[Mapping[str, str]] = {}  # of the codes that have a setting or a rule
    lines: tuple[str, ...] = ()  # of `context` and `cache`, that it looks into
    needs_conversations = True  # if not, a run's totals are enough
    checks: ClassVar[Mapping[str, type[Check]]] = {}  # by code: how to report on a change

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def candidates(self) -> Sequence[Changes]:
        return ()

    def see(self, steps: list[Step], tally: Tally) -> None:
        """One conversation. What it notes is stored, so only that and the agent may decide it."""

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterable[Advice | Passed]:
        raise NotImplementedError


def already(code: str, topic: str, state: Text) -> Passed:
    return Passed(code, topic, say("no change is needed, because {}.", state), is_in_force=True)


def not_known(code: str, topic: str, cause: str) -> Passed:
    return Passed(code, topic, f"unknown, because {cause}.", is_checked=False)


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
