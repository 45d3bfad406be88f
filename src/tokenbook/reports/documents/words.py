"""The words that `export` and `report` share."""

from collections.abc import Iterator
from datetime import datetime

from tokenbook.analysis.conversation.rebuilds import UNKNOWN_CAUSE
from tokenbook.core.numbers import counted
from tokenbook.engine.book.measures import Measures
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text, at_least, say
from tokenbook.reports.cache.compute import Cache
from tokenbook.reports.cache.findings import WHAT_A_REBUILD_IS, cause_cell
from tokenbook.reports.documents.why import QUESTIONS
from tokenbook.reports.parts.measures import cost

_COSTLY = 0.05  # of the cost


def cost_name(is_sampled: bool) -> str:
    return "Cost, as Claude Code counted it" if is_sampled else "Cost at list price"


def made_note(when: datetime, command: str) -> str:
    return f"Made on {when:%Y-%m-%d at %H:%M %Z} with: {command}"


def costly_rebuilds(cache: Cache, totals: Measures) -> Iterator[Finding]:
    """A finding, if they were a notable part of what `totals` cost."""
    if not (cache.top and cache.extra_usd and totals.priced_usd) or cache.ranks_by_tokens:
        return
    if cache.extra_usd / float(totals.priced_usd) >= _COSTLY:
        rebuilds = counted(len(cache.rebuilds.every), "rebuild")
        extra = cells.usd(cache.extra_usd, at_least(cache.is_lower_bound))
        cause: Text = say('The main cause was "{}".', cause_cell(cache.top.cause))
        if cache.top.cause == UNKNOWN_CAUSE:
            cause = "The logs do not show the main cause."
        detail = '{} {} cost {} more than reading the cache. {} See "{}"'
        yield Finding(
            say("Cache rebuilds were {} of the cost.", cells.share_of(extra, cost(totals))),
            say(detail, WHAT_A_REBUILD_IS, rebuilds, extra, cause, QUESTIONS["cache"]),
        )
