"""The colours of charts, the same in a terminal and on a page."""

from tokenbook.core import zones

BLUE, TEAL, VIOLET, AMBER = "#5b9cf5", "#2bb8a8", "#a283f0", "#e8a33d"
GREEN, ROSE, RED, GREY = "#4cb86b", "#ea6a86", "#e0503f", "#8d8f98"
PALETTE = (BLUE, TEAL, VIOLET, AMBER, ROSE, GREEN)
_MORE = ("#a9bf3a", "#d078d6", "#56c2e6", "#c08a62", "#7280e0", "#f08c2e")

ZONE_COLOURS = {
    zones.PLAN: GREEN,
    zones.PRICING: "#a9bf3a",
    zones.CODE: "#dfbb2c",
    zones.DUMP: "#f08c2e",
    zones.EXDUMP: RED,
    zones.DEAD: GREY,
}


def nth_colour(position: int) -> str:
    every = PALETTE + _MORE
    return every[position % len(every)]
