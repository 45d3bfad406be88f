"""Corrects what earlier parsers stored."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.model.records import ResponseGroup
from tokenbook.sources.codex.totals import NOTHING, minus, total_of
from tokenbook.sources.codex.wire import Info, Line, is_time_ordered, tokens
from tokenbook.sources.collector import Tokens
from tokenbook.sources.decoding import usable

_PAUSE = timedelta(seconds=1)


def corrected(source: str, group: ResponseGroup) -> ResponseGroup:
    """Responses from a dump. The schema's step 21 does the same for a ledger's own.

    The first parser of Cline took its input to leave Anthropic's cache out.
    """
    setting = group.setting
    if (source, setting.parser, setting.tariff.provider) != ("cline", 1, "anthropic"):
        return group
    usages = [
        replace(one, input=one.input - cached, context=one.input)
        if (cached := one.cache_write + one.cache_read) <= one.input
        else one
        for one in group.usages
    ]
    return ResponseGroup(replace(setting, parser=2), usages)


class FirstKeys(Struct):
    """The keys that the first parser of Codex gave.

    This repeats that version's mistakes on purpose, and must not change.
    """

    thread: str
    started: datetime | None = None
    last_time: datetime | None = None
    parent: str = ""
    is_replaying: bool = False
    is_in_older_turn: bool = False
    total: Tokens | None = None
    restarts: int = 0

    def read(self, line: Line) -> str:
        """The key of the response that it saw in this line, if any."""
        payload = line.payload
        self._watch_replay(payload.turn_id or "", usable(line.timestamp))
        if line.type == "session_meta" and payload.id:
            self._meta(payload.id, line)
        elif payload.type == "token_count" and payload.info:
            return self._count(payload.info)
        return ""

    def _meta(self, thread: str, line: Line) -> None:
        if thread == self.thread:
            return
        meta = line.payload
        created = usable(meta.timestamp or line.timestamp)
        is_older = bool(created and self.started and created < self.started)
        if thread == self.parent or (is_older and self.total is None):
            self.is_replaying = self.is_replaying or self.total is None
            return
        self.thread, self.started, self.total, self.restarts = thread, created, None, 0
        self.parent = meta.forked_from_id or meta.parent_thread_id or ""
        self.is_replaying, self.is_in_older_turn = bool(meta.forked_from_id), False

    def _watch_replay(self, turn: str, now: datetime | None) -> None:
        before, self.last_time = self.last_time, now or self.last_time
        if not self.is_replaying:
            return
        if is_time_ordered(turn) and is_time_ordered(self.thread):
            self.is_in_older_turn = self.is_replaying = turn < self.thread
        elif before and now and not self.is_in_older_turn:
            self.is_replaying = now - before < _PAUSE

    def _count(self, info: Info) -> str:
        before, total = self.total, total_of(info, self.total)
        if total == before:
            return ""
        self.total = total
        is_last = total == tokens(info.last_token_usage)
        if before and (is_last or min(minus(total, before)) < 0):
            self.restarts += 1
        if self.is_replaying or total == NOTHING:
            return ""
        return f"{self.thread}/{self.restarts}/{total.prompt}/{total.output}"
