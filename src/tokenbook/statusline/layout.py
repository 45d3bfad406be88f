"""Which segments are shown, and how they are set in lines."""

import os

from tokenbook.core.settings import BUDGET_KEYS, CLASSIC_KEYS, Settings
from tokenbook.core.text import display_width, printable, shorten
from tokenbook.statusline.moment import Moment
from tokenbook.statusline.registry import SEGMENTS
from tokenbook.statusline.segments import Parts

ALIASES = {
    "dir": ["directory"],
    "branch": ["git"],
    "speed": ["tps"],
    "limits": ["five_hour", "seven_day"],
    "5h": ["five_hour"],
    "7d": ["seven_day"],
    "mode": ["caveman"],
}
_CLASSIC = list(SEGMENTS)[:11]
_CALM = [
    ["directory", "git", "pr", "context", "cost", "model", "caveman"],
    ["cache", "five_hour", "seven_day", "today"],
    ["warning"],
]
_SEPARATOR = " | "
_CLIENT_MARGIN = 4
_UNKNOWN_COLUMNS = 200


def chosen_lines(settings: Settings) -> list[list[str]]:
    """The names of the segments to show. Unknown ones are in it too, for `doctor` to report."""
    lines = _picked_lines(settings)
    listed = {name for line in lines for name in line}
    # A budget that is set warns in any layout.
    needed = {
        "warning" if key == "budget_context" else "budget" for key in BUDGET_KEYS if settings[key]
    }
    return [*lines, sorted(needed - listed)]


def _picked_lines(settings: Settings) -> list[list[str]]:
    given = settings.given
    if settings["segments"]:
        lines = [
            [n for name in line for n in ALIASES.get(name, [name])] for line in settings["segments"]
        ]
        return [[name for name in line if given.get(f"show_{name}", True)] for line in lines]
    if not settings.has_file or (given and given.keys().isdisjoint(CLASSIC_KEYS)):
        return _CALM
    # A file written for context-stats gives the line that it gave there.
    shown = [n for n in _CLASSIC if f"show_{n}" not in CLASSIC_KEYS or settings[f"show_{n}"]]
    return [shown, ["warning"]] if "context_warning" in given else [shown]


def parts_of(now: Moment, name: str) -> Parts:
    """A segment that fails costs only itself."""
    if name not in SEGMENTS:
        now.warnings.append(f"unknown segment {name!r}")
        return []
    try:
        return [(printable(text), colour) for text, colour in SEGMENTS[name][0](now)]
    except Exception as error:
        now.warnings.append(f"the {name} segment failed: {error!r}")
        return []


def usable_width() -> int:
    columns = os.environ.get("COLUMNS", "")
    known = columns.isdecimal() and len(columns) < 6 and int(columns)
    return max((known or _UNKNOWN_COLUMNS) - _CLIENT_MARGIN, 1)


def render(now: Moment, width: int, coloured: bool) -> str:
    """Whole segments wrap; only one that is wider than the line by itself is shortened."""
    lines: list[str] = []
    for names in chosen_lines(now.settings):
        room = -1
        for name in names:
            parts = _within(parts_of(now, name), width)
            if not (cells := sum(display_width(text) for text, _ in parts)):
                continue
            text = "".join(f"\x1b[{c}m{t}\x1b[0m" if c and coloured else t for t, c in parts)
            if len(_SEPARATOR) + cells <= room:
                lines[-1] += _SEPARATOR + text
                room -= len(_SEPARATOR) + cells
            else:
                lines.append(text)
                room = width - cells
    return "\n".join(lines) or _never_blank(parts_of(now, "directory")[0][0], width)


def _never_blank(name: str, width: int) -> str:
    return shorten(name, width) if display_width(name) else "~"


def _within(parts: Parts, width: int) -> Parts:
    while (excess := sum(display_width(text) for text, _ in parts) - width) > 0:
        (first, colour), *rest = parts
        # A long name gives up its middle; a figure is no use cut, so what follows it goes.
        if not rest or display_width(first) - excess >= 20:
            return [(shorten(first, display_width(first) - excess), colour), *rest]
        parts = parts[:-2]
    return parts
