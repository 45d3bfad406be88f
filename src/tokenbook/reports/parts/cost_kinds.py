"""What each kind of token and web searches cost, as a sentence and as a figure."""

from tokenbook.engine.book.measures import Measures
from tokenbook.engine.totals.pieces import WEB_SEARCH
from tokenbook.present import cells
from tokenbook.present.blocks import Shares
from tokenbook.present.cells import Cell, Text, say
from tokenbook.present.colours import AMBER, BLUE, ROSE, TEAL, VIOLET

KIND_COLOURS = {
    "input": BLUE,
    "cache write": AMBER,
    "cache read": TEAL,
    "output": VIOLET,
    WEB_SEARCH: ROSE,
}
KIND_HINTS = {
    "cache read": "Every request reads the whole context again, so a smaller one costs less.",
    "cache write": "New text is written to the cache once, and again if the cache expires.",
    "output": "Output is replies, tool calls and thinking.",
    "input": "Input is text that was not read from the cache.",
    WEB_SEARCH: "Each has a fee, in addition to its tokens.",
}


def largest_kind(kinds: dict[str, float], of: Measures) -> tuple[str, Cell] | None:
    """The kind of charge that cost the most, and its share."""
    if not (whole := sum(kinds.values())):
        return None
    kind = max(kinds, key=kinds.__getitem__)
    return kind, cells.share(kinds[kind] / whole, basis=cells.estimated(of.is_lower_bound))


def largest_cost(kinds: dict[str, float], of: Measures) -> Text:
    if not (largest := largest_kind(kinds, of)):
        return ""
    kind, share = largest
    if kind == WEB_SEARCH:
        return say("Web searches were {} of it. {}", share, KIND_HINTS[kind])
    return say("{} tokens were {} of it. {}", kind.capitalize(), share, KIND_HINTS[kind])


def kind_shares(kinds: dict[str, float], of: Measures | None = None) -> Shares:
    """`of` tells what the costs leave out."""
    lacks_input = of and (of.unpriced_responses or of.omissions)
    bases = [
        cells.at_least(of and of.is_lower_bound if kind == "output" else lacks_input)
        for kind in kinds
    ]
    parts = [
        (kind.capitalize(), cells.usd(cost, basis), KIND_COLOURS[kind])
        for (kind, cost), basis in zip(kinds.items(), bases, strict=True)
    ]
    title = "Cost by Kind" if WEB_SEARCH in kinds else "Cost by Kind of Token"
    return Shares(title, parts)
