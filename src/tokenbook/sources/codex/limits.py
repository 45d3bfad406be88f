"""The use of a subscription's windows, which Codex logs beside its token counts, and its hits."""

import hashlib
from collections.abc import Iterator

from msgspec import Struct

from tokenbook.core.pace import SAME_RESET_SECONDS
from tokenbook.model.facts import Findings
from tokenbook.model.records import LimitHit, LimitUse
from tokenbook.sources.codex.wire import Payload, RateLimits, Window

_REPEAT_MS = 60_000  # the same percentage is not stored again sooner than this


class Limits(Struct):
    account: str = ""
    last: dict[int, LimitUse] = {}  # by a window's minutes

    @classmethod
    def of_creator(cls, meta: Payload) -> "Limits":
        """Each member of a workspace has limits of their own. Their ids are not stored."""
        if not (meta.creator_account_id or meta.creator_user_id):
            return cls()
        ids = f"{meta.creator_account_id}/{meta.creator_user_id}"
        return cls(hashlib.sha256(ids.encode()).hexdigest()[:16])

    def read(self, payload: Payload, session: str, time: int, findings: Findings) -> None:
        if payload.rate_limits:
            findings.limit_uses += self._uses(payload.rate_limits, session, time)
        # Older versions log an `error` event, and newer ones end the turn with it.
        error = payload.error or payload
        if error.codex_error_info == "usage_limit_exceeded":
            findings.limit_hits.append(LimitHit(session, time, "", None))

    def _uses(self, logged: RateLimits, session: str, time: int) -> Iterator[LimitUse]:
        if logged.limit_name or (logged.limit_id or "").startswith("codex_"):
            return  # one model's own allowance, with windows of the same lengths
        windows = [
            (one.window_minutes, one.used_percent, resets)
            for one in (logged.primary, logged.secondary)
            if one and one.window_minutes and one.used_percent is not None
            if (resets := _resets(one, time))
        ]
        for place, (minutes, percent, resets) in enumerate(sorted(windows, reverse=True)):
            last = self.last.get(minutes)
            has_moved = last is not None and abs(resets - last.resets_at) > SAME_RESET_SECONDS
            if has_moved and place == 0:
                self.account = ""  # the session may have been resumed under another account
            if not last or has_moved or percent != last.percent or time - last.time >= _REPEAT_MS:
                use = LimitUse(session, time, minutes, percent, resets, self.account)
                self.last[minutes] = use
                yield use


def _resets(window: Window, time: int) -> int | None:
    if window.resets_at is None and window.resets_in_seconds is not None:
        return time // 1000 + window.resets_in_seconds
    return window.resets_at
