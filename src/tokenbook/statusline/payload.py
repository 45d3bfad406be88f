"""The client's input. A field that is missing or of the wrong kind is None or empty."""

import sys

from tokenbook.core.pace import LATEST_SECONDS
from tokenbook.core.zones import auto_compact_window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_NUMBER = 1e13
_MAX_TEXT = 4096
_MAX_ID_BYTES = 200  # it must fit in a file name
_COUNTS = ("input", "output", "cache_creation_input", "cache_read_input")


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
        self.cost = self.number("cost", "total_cost_usd")
        self.window = self.count("context_window", "context_window_size") or None
        self.percentage = self.number("context_window", "used_percentage")
        self.usage = self._usage()  # input, output, cache write, cache read

        # After a compaction the client sends zeros, though the context is not empty.
        self.used = (sum(self.usage) - self.usage[1] or None) if self.usage else None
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

    def number(self, *keys: str) -> float | None:
        value = self.get(*keys)
        return abs(value) if type(value) in (int, float) and 0 <= value < _MAX_NUMBER else None

    def count(self, *keys: str) -> int | None:
        number = self.number(*keys)
        return None if number is None else int(number)

    def time(self, *keys: str) -> int | None:
        """In seconds. One in milliseconds would pass for a day thousands of years from now."""
        seconds = self.count(*keys)
        return seconds if seconds and seconds < LATEST_SECONDS else None

    def _usage(self) -> list[int] | None:
        given = self.get("context_window", "current_usage")
        if not isinstance(given, dict):
            return None
        counts = []
        for name in _COUNTS:
            count = self.count("context_window", "current_usage", f"{name}_tokens")
            if count is None and name != "output" and given.get(f"{name}_tokens") is not None:
                return None  # a null count is 0, but a garbled one makes the sum unknown
            counts.append(count or 0)
        return counts
