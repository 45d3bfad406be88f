"""Tells a thread's own lines from its parent's, with which a fork or a subagent may begin."""

from datetime import datetime, timedelta

from msgspec import Struct

from tokenbook.sources.codex.wire import is_time_ordered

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
