"""A made-up session for the preview. It reads and writes none of the user's files."""

import os

from tokenbook.core.settings import Settings
from tokenbook.statusline import state
from tokenbook.statusline.moment import Moment
from tokenbook.statusline.payload import Payload
from tokenbook.statusline.tally import Tally

_MODEL, _SESSION = "claude-opus-5-6", "4961872e-699e-4174-a020-00243f657013"
_WINDOW, _GROWTH, _OUTPUT = 200_000, 3000, 700
_COUNTER = {"": 0, "first": 0.35, "second": 0.42}  # by prompt id
_HOUR = 3600


class _SampleTally(Tally):
    def hears_notices(self) -> bool:
        return True


class Sample(Moment):
    def __init__(self, settings: Settings, now: float, featured: str) -> None:
        """A segment that is mostly empty has something to show while it is the `featured` one."""
        self._featured = featured
        used = _WINDOW * 95 // 100 if featured == "warning" else 52_000
        document = _input(used, now) | ({"pr": {"number": 42}} if featured == "pr" else {})
        super().__init__(Payload(document), os.devnull, settings, now)
        self.live = os.devnull
        self._rows = [_row(used - _GROWTH, 30_000), _row(used, 44_000)]
        self._tally = _SampleTally(self.live, _SESSION)
        for prompt, counter in _COUNTER.items():
            self._tally.advance(counter, prompt, now)
        day = {"start": now, "end": now + 1, "cost_usd": 3.2}
        self._summary = Payload({"day": day, "rates": {_MODEL: {"base": {"5m": 5}}}})

    def branch(self) -> tuple[str, int | None]:
        return "main", 2

    def account(self) -> str:
        return "you@example.com"

    def caveman_mode(self) -> str:
        return "full" if self._featured == "caveman" else super().caveman_mode()


def _input(used: int, now: float) -> dict[str, object]:
    return {
        "session_id": _SESSION,
        "cwd": "/work/shop",
        "model": {"id": _MODEL, "display_name": "Opus 5.6"},
        "effort": {"level": "high"},
        "cost": {"total_cost_usd": _COUNTER["second"]},
        "context_window": {
            "context_window_size": _WINDOW,
            "current_usage": {"cache_read_input_tokens": used, "output_tokens": _OUTPUT},
        },
        "prompt_cache": {
            "warm": True,
            "ttl": "5m",
            "expires_at": now + 300,
            "recache_tokens_if_cold": used,
        },
        "rate_limits": {
            "five_hour": {"used_percentage": 24, "resets_at": now + 2 * _HOUR},
            "seven_day": {"used_percentage": 57, "resets_at": now + 50 * _HOUR},
        },
    }


def _row(used: int, api_ms: int) -> "state.Row":
    fields = {state.CACHE_READ: used, state.OUTPUT: _OUTPUT, state.API_MS: api_ms}
    return [fields.get(field, 0) for field in range(state.API_MS + 1)]
