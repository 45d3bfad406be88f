"""What a subscriber's status line would have left in its spool."""

import json
from collections import defaultdict
from pathlib import Path

from history.thread import Thread

LIMIT_SECONDS = {"five_hour": 5 * 3600, "seven_day": 7 * 86_400}
_FULLEST_PERCENT = 98
_REPLY_SECONDS = 60  # a window opens with a request, which comes before its reading


class Readings:
    def __init__(self) -> None:
        self._taken: list[tuple[int, float, str]] = []  # time, cost since the last, and its JSON
        self._last_usd: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._taken)

    def take(self, t: Thread, context: int | None = None, output: int | None = None) -> None:
        counter, seconds = t.counter, 3600 if t.hour_cache else 300
        reading = {
            "session": t.session,
            "time": t.now,
            "model": t.model.decode(),
            "cwd": t.cwd,
            "window": 1_000_000,
            "context": context,
            "output": output,
            "cost_usd": counter.usd,
            "api_ms": counter.api_ms,
            "duration_ms": t.now - counter.start,
            "lines_added": counter.lines_changed,
            "lines_removed": counter.lines_changed // 2,
            "cache_warm": context is not None,
            "cache_ttl": "1h" if t.hour_cache else "5m",
            "cache_expires_at": context and t.now // 1000 + seconds,
            "cache_tokens": context,
        }
        spent = counter.usd - self._last_usd.get(t.session, counter.usd)
        self._last_usd[t.session] = counter.usd
        self._taken.append((t.now, spent, json.dumps(reading)))

    def write(self, path: Path) -> None:
        """Limits are shared by all sessions, so they are worked out last, in order of time."""
        self._taken.sort()
        limits = [self._limit(name, seconds) for name, seconds in LIMIT_SECONDS.items()]
        with path.open("w", encoding="utf-8") as file:
            for (_, _, reading), *used in zip(self._taken, *limits, strict=True):
                print(reading.removesuffix("}"), *used, sep=", ", end="}\n", file=file)

    def _limit(self, name: str, seconds: int) -> list[str]:
        """A window opens with the first use after the last one closed, and fills by cost."""
        resets, spent, states = 0, defaultdict[int, float](float), []
        for time, usd, _ in self._taken:
            if time // 1000 >= resets:
                resets = time // 1000 - _REPLY_SECONDS + seconds
            spent[resets] += usd
            states.append((resets, spent[resets]))
        scale = _FULLEST_PERCENT / max(spent.values())
        return [
            f'"{name}_percent": {round(usd * scale)}, "{name}_resets_at": {resets}'
            for resets, usd in states
        ]
