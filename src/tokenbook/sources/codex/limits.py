"""The use of a subscription's windows, which Codex logs beside its token counts."""

from collections.abc import Iterator

from msgspec import Struct

from tokenbook.model.records import LimitUse
from tokenbook.sources.codex.wire import RateLimits

_REPEAT_MS = 60_000  # the same percentage is not stored again sooner than this


class Limits(Struct):
    last: dict[int, tuple[int, float]] = {}  # by a window's minutes: the time and the percentage

    def uses(self, logged: RateLimits, session: str, time: int) -> Iterator[LimitUse]:
        if logged.limit_name or (logged.limit_id or "").startswith("codex_"):
            return  # one model's own allowance, with windows of the same lengths
        for window in filter(None, (logged.primary, logged.secondary)):
            minutes, percent, resets = window.window_minutes, window.used_percent, window.resets_at
            if resets is None and window.resets_in_seconds is not None:
                resets = time // 1000 + window.resets_in_seconds
            if not (minutes and resets) or percent is None:
                continue
            last_time, last_percent = self.last.get(minutes, (0, None))
            if percent != last_percent or time - last_time >= _REPEAT_MS:
                self.last[minutes] = time, percent
                yield LimitUse(session, time, minutes, percent, resets)
