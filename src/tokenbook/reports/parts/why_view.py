"""The four answers to "why did it cost that?", for commands, documents and the dashboard."""

from collections.abc import Callable

from tokenbook.core import numbers
from tokenbook.present.blocks import Block, Notes, Section
from tokenbook.present.media import Output
from tokenbook.reports.audit.view import audit_output
from tokenbook.reports.cache.view import cache_output
from tokenbook.reports.context.view import context_output
from tokenbook.reports.limits.own_share import remainder
from tokenbook.reports.limits.view import limits_output
from tokenbook.reports.parts.measures import money
from tokenbook.reports.parts.why import Why

# Command -> its question, and its answer.
ANSWERS: dict[str, tuple[str, Callable[[Why], Output]]] = {
    "audit": ("Do the books balance?", lambda why: audit_output(why.audit)),
    "cache": ("Why was the cache rebuilt?", lambda why: cache_output(why.cache, why.book.zone)),
    "context": (
        "What fills the context, and what did carrying it cost?",
        lambda why: context_output(why.context),
    ),
    "limits": (
        "What used the limit's window?",
        lambda why: limits_output(why.limits, why.book.zone),
    ),
}


def why_sections(why: Why) -> list[Section]:
    """None if there are only other agents' responses, of which these could say nothing."""
    if why.leaves_out_others and not why.book.view.count():
        return []
    notes = [Notes(["Of Claude Code alone."])] if why.leaves_out_others else []
    return [
        Section(
            question,
            [*(_own_limits(why) if command == "limits" else answer(why).blocks()), *notes],
        )
        for command, (question, answer) in ANSWERS.items()
    ]


def _own_limits(why: Why) -> list[Block]:
    """A document is passed on, so what its filters leave out is one sum with no name."""
    limits = why.own_limits
    latest = {f"{one.limit.replace('_', '-')} window": one.filling for one in limits.windows}
    rests = [
        f"Usage outside this document was {money(rest.cost_usd)} of the last {name}'s local cost"
        f" ({numbers.percent(rest.share or 0, 0)})."
        for name, filling in ({"block": limits.last_block} if limits.last_block else latest).items()
        if (rest := remainder(filling))
    ]
    blocks = list(limits_output(limits, why.book.zone).blocks())
    return (
        [*blocks, Notes(["Limits and blocks are the whole account's.", *rests])]
        if rests
        else blocks
    )
