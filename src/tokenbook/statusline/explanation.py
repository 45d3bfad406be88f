"""How an input became each segment, for `tokenbook explain`."""

from typing import NamedTuple

from tokenbook.core import zones
from tokenbook.core.settings import CONTEXT_STATS, LABELLED
from tokenbook.statusline import layout
from tokenbook.statusline.moment import Moment
from tokenbook.statusline.registry import SEGMENTS


class Explained(NamedTuple):
    segment: str
    text: str  # empty if the input gives it nothing to show
    is_chosen: bool
    rule: str
    inputs: dict[str, object]


def explain_segments(now: Moment) -> list[Explained]:
    chosen = {name for line in layout.chosen_lines(now.settings) for name in line}
    explained = []
    for name, (_, _, rule, fields) in SEGMENTS.items():
        is_private = name == "account" and name not in chosen
        text = "" if is_private else "".join(text for text, _ in layout.parts_of(now, name))
        inputs = {field: now.payload.get(*field.split(".")) for field in fields.split()}
        explained.append(Explained(name, text, name in chosen, rule, inputs))
    return explained


def derived_values(now: Moment) -> dict[str, int | None]:
    payload, window = now.payload, now.window()
    free = None
    if payload.used and window:
        free = zones.free_tokens(payload.used, window, payload.compacts_at, now.settings)
    return {
        "used": payload.used,
        "window": window,
        "auto_compact_window": payload.compacts_at,
        "free": free,
    }


def style_of(now: Moment) -> tuple[str, str]:
    """The style, and why it applies."""
    if style := now.settings["style"]:
        return style, "statusline.conf sets it"
    if now.is_labelled:
        return LABELLED, "the default"
    return CONTEXT_STATS, (
        "statusline.conf has no `style`, and looks like a file of context-stats: it is empty, or"
        " uses that tool's keys or only its segments. For labels, add: style=labelled"
    )
