"""What each kind of token and web searches cost, as a sentence and as a figure."""

from tokenbook.core import numbers
from tokenbook.engine.pieces import WEB_SEARCH
from tokenbook.present.blocks import Shares
from tokenbook.reports.graph.charts import KIND_COLOURS


def largest_cost(kinds: dict[str, float]) -> str:
    """A sentence on the kind of charge that cost the most."""
    if not (whole := sum(kinds.values())):
        return ""
    kind = max(kinds, key=kinds.__getitem__)
    share = numbers.percent(kinds[kind] / whole, 0)
    if kind == WEB_SEARCH:
        return f"Web searches were {share} of it: each has a fee, on top of its tokens."
    hints = {
        "cache read": "every request reads the whole context again, so a smaller one costs less",
        "cache write": "all that enters the context is written, and again if the cache goes cold",
        "output": "that is replies, tool calls and thinking",
        "input": "that is prompt that the cache did not cover",
    }
    return f"{kind.capitalize()} tokens were {share} of it: {hints[kind]}."


def kind_shares(kinds: dict[str, float]) -> Shares:
    parts = [(kind.capitalize(), cost, KIND_COLOURS[kind]) for kind, cost in kinds.items()]
    return Shares(
        "Cost by Kind" if WEB_SEARCH in kinds else "Cost by Kind of Token", "dollars", parts
    )
