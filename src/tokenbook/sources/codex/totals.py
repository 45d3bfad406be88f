"""Finds a thread's own requests in running totals.

Totals may repeat, arrive late, start again or alternate, and a fork or a subagent may begin with
its parent's.
"""

from datetime import datetime, timedelta
from operator import add, le, sub

from msgspec import Struct

from tokenbook.sources.codex.wire import Info, is_time_ordered, tokens
from tokenbook.sources.collector import Tokens

MAX_RISE = 10**10
NOTHING = Tokens()
_REMEMBERED = 256  # a repeat of an older total is still counted once, because it has the same key
_UNLOGGED_REQUESTS = 2  # a larger jump is taken for another counter


def minus(a: Tokens, b: Tokens) -> Tokens:
    return Tokens(*map(sub, a, b))


def total_of(info: Info, before: Tokens | None) -> Tokens:
    if info.total_token_usage:
        return tokens(info.total_token_usage)
    return Tokens(*map(add, before or NOTHING, tokens(info.last_token_usage)))


class RunningTotals(Struct):
    seen: list[Tokens] = []
    gaps: list[tuple[Tokens, Tokens]] = []  # stretches that were counted with no event of their own

    @property
    def latest(self) -> Tokens | None:
        return self.seen[-1] if self.seen else None

    def advance(self, total: Tokens, last: Tokens) -> Tokens:
        """The tokens that this event adds to those before it."""
        if total in self.seen:
            return NOTHING
        start = minus(total, last)
        if any(all(map(le, low, start)) and all(map(le, total, high)) for low, high in self.gaps):
            return NOTHING
        added = self._added(total, start, last)
        self.seen.append(total)
        del self.seen[:-_REMEMBERED], self.gaps[:-_REMEMBERED]
        return added

    def _added(self, total: Tokens, start: Tokens, last: Tokens) -> Tokens:
        before = self.latest
        if before is None or not any(start) or start in self.seen:
            return last
        unlogged = minus(start, before)
        if min(unlogged) < 0 or (any(last) and unlogged.prompt > _UNLOGGED_REQUESTS * last.prompt):
            return last
        self.gaps.append((before, start))
        return minus(total, before)


_PAUSE = timedelta(milliseconds=250)  # no model answers sooner

OWN, COPIED, UNSURE = "own", "copied", "unsure"


class Replay(Struct):
    thread: str
    created: datetime | None = None
    ancestor: str = ""  # the earliest that is named
    author: str = OWN  # of the latest line
    has_turn_ids: bool = False
    last_time: datetime | None = None

    def begin(self, ancestor: str) -> None:
        self.ancestor, self.author = ancestor, COPIED

    def watch(self, turn: str, time: datetime | None) -> None:
        """A turn's id says whether it is older than the thread. Timestamps say less."""
        if self.author == OWN:
            return
        if is_time_ordered(turn) and is_time_ordered(self.thread):
            self.has_turn_ids, self.author = True, COPIED if turn < self.thread else OWN
        elif not self.has_turn_ids:
            before = self.last_time or self.created
            if not (time and before) or time - before >= _PAUSE:
                self.author = UNSURE
            else:
                self.last_time = max(time, before)
