"""What `config.toml` says, once it has been read and checked."""

from collections.abc import Mapping
from decimal import Decimal

from msgspec import Struct

USD = "USD"
ANY_MONTH = "default"  # the key of the rate for months that have none of their own
BUDGET_SUBJECTS = ("group", "repo", "person")  # the grouping keys that a budget can be for
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Group(Struct, frozen=True):
    name: str
    paths: tuple[str, ...] = ()  # absolute folders, or patterns of them
    repos: tuple[str, ...] = ()  # `owner/name`, or patterns of that, in lower case
    markup: Decimal | None = None  # 0.2 is 20%
    currency: str | None = None


class Plan(Struct, frozen=True):
    usd_per_month: Decimal
    renews_on: int = 1  # a day of the month, up to 31
    source: str = ""  # the agent that it pays for, if that is not Claude Code


class SpendingLimit(Struct, frozen=True):
    period: str  # day, week or month
    usd: Decimal  # at list price
    where: Mapping[str, str] = {}  # a group, repo or person; empty for everything


class Config(Struct, frozen=True):
    currency: str | None = None
    discount: Decimal | None = None
    first_weekday: int = 0  # Monday
    # Currency -> month, as in 2026-11, or ANY_MONTH -> how much of it one dollar buys.
    rates: Mapping[str, Mapping[str, Decimal]] = {}
    groups: tuple[Group, ...] = ()  # in the file's order
    people: Mapping[str, tuple[str, ...]] = {}  # a name -> machines and telemetry addresses
    plan: Plan | None = None
    budgets: tuple[SpendingLimit, ...] = ()

    @property
    def bills_by_group(self) -> bool:
        return any(one.markup is not None or one.currency for one in self.groups)

    @property
    def bills(self) -> bool:
        """Whether reports show a billed amount beside the list price."""
        return bool(self.currency) or self.discount is not None or self.bills_by_group
