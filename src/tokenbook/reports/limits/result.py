"""What `limits` finds."""

from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from tokenbook.present.blocks import Finding
from tokenbook.reports.blocks import compute as blocks
from tokenbook.reports.limits.filling import Filling
from tokenbook.reports.limits.hits import Hit
from tokenbook.reports.limits.window import (
    Window,
)
from tokenbook.reports.listing import Listed


class Peak(Struct, frozen=True):
    """The fullest of a limit's windows."""

    windows: int
    percentage: float
    resets_at: datetime


class Limits(Struct):
    """Of one source, since each agent has a subscription of its own."""

    source: str
    windows: Listed[Window]  # oldest first
    blocks: blocks.Blocks | None  # only without readings
    last_block: Filling | None
    period: Filling | None  # the one that was asked for, or in which a chosen session was active
    is_filtered: bool
    is_narrow: bool  # its windows and blocks hold only what the filters keep
    warnings: list[str]
    peaks: dict[str, Peak]  # by the name of their windows
    hits: list[Hit]  # oldest first
    now: datetime
    has_period: bool
    agents_left_out: list[str]  # those on this machine whose logs tell nothing of limits
    findings: list[Finding] = []
    others: "list[Limits]" = []

    @property
    def latest(self) -> list[Window]:
        """The last window of each limit, by account, with the account that was last seen first.

        Another account is left out once all its windows are over.
        """
        by_account: dict[int, list[Window]] = defaultdict(list)
        last = {(one.limit, one.account): one for one in self.windows.every}
        for _, one in sorted(last.items()):
            by_account[one.account].append(one)
        ordered = sorted(
            by_account.values(), key=lambda own: max(one.last_seen for one in own), reverse=True
        )
        return [
            one
            for own in ordered
            for one in own
            if own is ordered[0] or any(window.is_current for window in own)
        ]
