"""The tool results that a cap on their size could replace."""

from msgspec import Struct

from tokenbook.analysis.conversation.context_items import TOOL_RESULT, shares_of_growth
from tokenbook.analysis.conversation.lineage import inputs_of
from tokenbook.analysis.conversation.steps import Step

_MOST_BYTES_A_TOKEN = 8  # so a smaller growth cannot hold the result, and is not looked into


class Result(Struct, frozen=True, gc=False):
    tool: str
    size: int  # in bytes
    tokens: int  # its share of the recorded growth


def large_results(previous: Step, step: Step, least: int) -> tuple[Result, ...]:
    """Those of more than `least` bytes that came between two responses."""
    growth = step.request.context - previous.request.context
    if growth * _MOST_BYTES_A_TOKEN < least or not step.request.inputs or step.follows_compaction:
        return ()
    inputs = inputs_of(step)
    if all(one.size <= least for one in inputs):
        return ()
    shares = list(shares_of_growth(growth, previous, step))[-len(inputs) :]
    return tuple(
        # More tokens than bytes would be text that the agent did not write down.
        Result(one.name, one.size, min(share[1], one.size))
        for one, share in zip(inputs, shares, strict=True)
        if one.kind == TOOL_RESULT and one.size > least and not one.images
    )
