"""All that `advise` finds."""

from typing import NamedTuple

from msgspec import Struct

from tokenbook.agent_settings.in_force import Given
from tokenbook.engine.book.measures import Measures
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text
from tokenbook.reports.advise.advice import Advice, Passed, Worth
from tokenbook.reports.advise.follow_up import Outcome
from tokenbook.reports.advise.large_costs import LargeCost
from tokenbook.reports.advise.weekly import WeeklyLimit


class Example(NamedTuple):
    id: str  # of a session or a prompt
    saving_usd: float


class Item(Struct, frozen=True, kw_only=True):
    advice: Advice
    source: str
    share: float  # of the known cost
    weekly_points: float | None
    session_count: int
    losing_sessions: int
    sessions: list[Example]  # where most of its worth lies, like `prompts`
    prompts: list[Example]
    whatif: str | None  # a command, like the next two
    trial: str | None
    apply: str | None
    obstacle: Given | None  # that would override it, and that `apply` cannot change


class Combined(Struct, frozen=True):
    """One replay with the changes of several items."""

    worth: Worth
    share: float
    weekly_points: float | None
    items: list[Item]
    left_out: list[Item]


class Advised(Struct):
    scope: str  # in words
    totals: Measures
    unpriced_models: list[str]
    other_responses: int  # of the agents whose settings we do not know
    other_sources: list[str]
    names_agents: bool  # there are several
    is_default_period: bool
    is_detailed: bool
    detail_command: str
    applied: list[Outcome] = []
    # Those that leave the work as it is come first. Then sure gains, then the most valuable.
    items: list[Item] = []
    passed: list[Passed] = []
    large_costs: list[LargeCost] = []
    combined: Combined | None = None
    same_work: Combined | None = None  # without the changes that trade quality for money
    weekly: list[WeeklyLimit] = []
    findings: list[Finding] = []
    notes: list[Text] = []
    warnings: list[str] = []

    def numbers(self, items: list[Item]) -> list[str]:
        return [str(n) for n, item in enumerate(self.items, 1) if any(item is i for i in items)]
