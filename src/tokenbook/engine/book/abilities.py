"""Says which sources a report leaves out, and why."""

import os
from collections.abc import Iterable

from tokenbook.ledger.db.database import Root
from tokenbook.sources import source as able
from tokenbook.sources.registry import SOURCES, sources_with

_NOT_RECORDED = {
    able.CACHE: "enough about the prompt cache",
    able.COUNTERS: "the agent's own running cost",
    able.INPUTS: "the size of each thing that was added to the context",
    able.LIMITS: "a subscription's limits",
}


def titles(sources: Iterable[str]) -> str:
    """Their agents' names, as in a sentence."""
    *first, last = (SOURCES[name].title or name for name in sources)
    return f"{', '.join(first)} and {last}" if first else last


def why_not(sources: Iterable[str], ability: str) -> str:
    """A sentence for an error or a warning."""
    covered, others = titles(sources_with(ability)), titles(sources)
    if ability not in _NOT_RECORDED:
        return f"this covers only {covered}, and not {others}."
    return (
        f"this leaves out {others}: tokenbook does not get {_NOT_RECORDED[ability]} from those"
        " logs."
    )


def sources_here(own_roots: Iterable[Root]) -> list[str]:
    """The agents that have a folder of logs on this machine."""
    return [
        root.source
        for root in own_roots
        if os.path.exists(os.path.join(root.path, SOURCES[root.source].folder))
    ]


def left_out_warnings(own_roots: Iterable[Root], ability: str) -> list[str]:
    """About the agents on this machine whose usage would otherwise be missed without a word."""
    here = sources_here(own_roots)
    others = [source for source in here if source not in sources_with(ability)]
    # A report on one agent's own features surprises only someone who does not use that agent.
    is_news = ability in _NOT_RECORDED or (others == here and sources_with(ability))
    return [why_not(others, ability)] if others and is_news else []
