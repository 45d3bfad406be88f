"""The words for zones and for the room score: plain ones, or context-stats' for its commands."""

from collections.abc import Callable
from typing import NamedTuple

from tokenbook.core.zones import Zone


class Words(NamedTuple):
    zone: Callable[[Zone], str]  # beside other zones, as in a table or a chart
    state: Callable[[Zone], str]  # by itself
    advice: Callable[[Zone], str]
    score: str
    score_title: str
    score_note: str


PLAIN = Words(
    lambda zone: zone.size.capitalize(),
    lambda zone: f"{zone.size.capitalize()} context",
    lambda zone: zone.meaning,
    "Room score",
    "Room score (1 = empty)",
    "A zone is a range of context sizes. The room score goes from 1 for an empty context to 0 for a"
    " full one. Both are rough guides, and measure nothing about the answers.",
)
CONTEXT_STATS = Words(
    lambda zone: zone.name,
    lambda zone: zone.name,
    lambda zone: zone.advice,
    "MI",
    "MI, a heuristic of fill",
    "MI is a heuristic of how full the context is; it measures nothing about the answers.",
)
