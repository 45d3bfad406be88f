"""Claude Code's input. A field that is missing, garbled or implausible is None or empty."""

import sys

from tokenbook.core.pace import plausible_end, plausible_percentage, plausible_reset
from tokenbook.core.zones import auto_compact_window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_CONTEXT = 10**8
MAX_COST_USD = 10**6
LONGEST_CACHE_SECONDS = 3600

_CLAUDE_NAMES = ("claude", "opus", "sonnet", "haiku", "fable", "mythos")
_MAX_NUMBER = 1e13
_MAX_TEXT = 4096
_MAX_ID_BYTES = 200  # it must fit in a file name
_COUNTS = ("input", "output", "cache_creation_input", "cache_read_input")


def is_foreign_model(model: str) -> bool:
    """Whether it is another maker's. Claude Code has no price for those, and uses Opus's."""
    lowered = model.lower()
    return bool(model) and not any(name in lowered for name in _CLAUDE_NAMES)


def is_session_id(value: object) -> bool:
    """Whether it is safe in a file name and in a row of a state file."""
    return (
        isinstance(value, str)
        and value.isprintable()
        and 0 < len(value.encode()) <= _MAX_ID_BYTES
        and value != "."
        and not any(part in value for part in ("/", "\\", "..", ","))
        and (sys.platform != "win32" or _is_windows_name(value))
    )


def _is_windows_name(name: str) -> bool:
    """Not a drive, a stream or a device, nor a name that Windows would shorten."""
    stem = name.partition(".")[0].rstrip().upper()
    is_port = len(stem) == 4 and stem[:3] in ("COM", "LPT") and stem[3].isdigit()
    is_device = is_port or stem in ("CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$")
    return not (is_device or name[-1] in ". " or set(name) & set(':*?"<>|'))


class Payload:
    def __init__(self, document: "dict[str, Any]") -> None:
        self.document = document
        session = document.get("session_id")
        self.session = str(session) if is_session_id(session) else ""
        self.model = self.text("model", "id") or self.text("model")
        self.directory = self.text("workspace", "current_dir") or self.text("cwd")
        self.project = self.text("workspace", "project_dir") or self.directory
        self.cost = self.number("cost", "total_cost_usd", below=MAX_COST_USD)
        self.window = self.count("context_window", "context_window_size", below=MAX_CONTEXT) or None
        self.percentage = plausible_percentage(self.number("context_window", "used_percentage"))
        self.usage = self._usage()  # input, output, cache write, cache read

        # After a compaction Claude Code sends zeros, though the context is not empty.
        self.used = (sum(self.usage) - self.usage[1] or None) if self.usage else None
        self.has_outgrown_window = bool(self.used and self.window and self.used > self.window)
        if self.has_outgrown_window:
            self.window = self.percentage = None
        self.compacts_at = None
        if self.used and self.window:
            self.compacts_at = auto_compact_window(self.used, self.window, self.percentage)

    def get(self, *keys: str) -> "Any":
        value: Any = self.document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, *keys: str) -> str:
        value = self.get(*keys)
        return value[:_MAX_TEXT] if isinstance(value, str) else ""

    def number(self, *keys: str, below: float = _MAX_NUMBER) -> float | None:
        value = self.get(*keys)
        return abs(value) if type(value) in (int, float) and 0 <= value < below else None

    def count(self, *keys: str, below: float = _MAX_NUMBER) -> int | None:
        number = self.number(*keys, below=below)
        return None if number is None else int(number)

    def limit(self, name: str, now: float) -> tuple[float | None, int | None]:
        """The percentage that is used, and when it resets."""
        return (
            plausible_percentage(self.number("rate_limits", name, "used_percentage")),
            plausible_reset(name, self.count("rate_limits", name, "resets_at"), now),
        )

    def cache_expiry(self, now: float) -> int | None:
        return plausible_end(self.count("prompt_cache", "expires_at"), LONGEST_CACHE_SECONDS, now)

    def cache_tokens(self) -> int | None:
        return self.count("prompt_cache", "recache_tokens_if_cold", below=MAX_CONTEXT)

    def _usage(self) -> list[int] | None:
        given = self.get("context_window", "current_usage")
        if not isinstance(given, dict):
            return None
        counts = []
        for name in _COUNTS:
            count = self.count(
                "context_window", "current_usage", f"{name}_tokens", below=MAX_CONTEXT
            )
            if count is None and name != "output" and given.get(f"{name}_tokens") is not None:
                return None  # a null count is 0, but a garbled one makes the sum unknown
            counts.append(count or 0)
        return counts
