"""Which segments are shown, and how they are set in lines."""

import os

from tokenbook.core.settings import CLASSIC_KEYS, Settings
from tokenbook.core.text import display_width, printable, shorten
from tokenbook.statusline.moment import CLASSIC_SEGMENTS, Moment, full_names, is_labelled
from tokenbook.statusline.registry import SEGMENTS
from tokenbook.statusline.segments import Parts

DEFAULT_LINES = [
    ["directory", "git", "pr", "model", "context", "caveman"],
    ["cost", "today", "cache"],
    ["five_hour", "seven_day"],
    ["warning"],
]
_SEPARATOR = " | "
_CLIENT_MARGIN = 4
_UNKNOWN_COLUMNS = 200


def chosen_lines(settings: Settings) -> list[list[str]]:
    """The names of the segments to show. Unknown ones are in it too, for `doctor` to report."""
    lines = picked_lines(settings)
    listed = {name for line in lines for name in line}
    # A budget warns in any layout. Those of config.toml are known only from the summary.
    needed = {"budget", "warning"} if settings["budget_context"] else {"budget"}
    return [*lines, sorted(needed - listed)]


def picked_lines(settings: Settings) -> list[list[str]]:
    given = settings.given
    if settings["segments"]:
        lines = [full_names(line) for line in settings["segments"]]
    elif is_labelled(settings):
        asked = [n for n in CLASSIC_SEGMENTS if given.get(f"show_{n}") and n not in ("pr", "cost")]
        lines = [DEFAULT_LINES[0] + asked, *DEFAULT_LINES[1:]]
    else:
        shown = [
            n for n in CLASSIC_SEGMENTS if f"show_{n}" not in CLASSIC_KEYS or settings[f"show_{n}"]
        ]
        return [shown, ["warning"]] if "context_warning" in given else [shown]
    return [[name for name in line if given.get(f"show_{name}", True)] for line in lines]


def parts_of(now: Moment, name: str) -> Parts:
    """A segment that fails costs only itself."""
    if name not in SEGMENTS:
        mistake = f"unknown segment {name!r}" if name else "--segments needs a segment's name"
        now.warnings.append(mistake)
        # Claude Code hides stderr, and `doctor` cannot check another tool's command.
        return [(printable(f"[tokenbook: {mistake}]"), "")] if now.only else []
    try:
        return [(printable(text), colour) for text, colour in SEGMENTS[name][0](now)]
    except Exception as error:
        now.warnings.append(f"the {name} segment failed: {error!r}")
        return []


def usable_width() -> int:
    columns = os.environ.get("COLUMNS", "")
    known = columns.isdecimal() and len(columns) < 6 and int(columns)
    return width_within(known or _UNKNOWN_COLUMNS)


def width_within(columns: int) -> int:
    return max(columns - _CLIENT_MARGIN, 1)


def render(now: Moment, width: int, coloured: bool) -> str:
    """Whole segments wrap; only one that is wider than the line by itself is shortened."""
    lines: list[str] = []
    for names in now.only or chosen_lines(now.settings):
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
    if now.only:  # a part of another tool's line, where nothing to show is best shown as nothing
        return "\n".join(lines)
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
