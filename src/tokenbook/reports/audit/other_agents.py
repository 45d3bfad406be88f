"""The audit of agents without a counter of dollars: their totals of tokens, and their own costs."""

from collections.abc import Iterator

from msgspec import Struct

from tokenbook.analysis.counter.own_figures import OwnCost, TokenCounter, own_costs, token_counters
from tokenbook.core.numbers import counted
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import total
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Finding, Notes, Table
from tokenbook.present.cells import at_least, say, usd
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.groups import key_cell, key_column
from tokenbook.reports.parts.measures import lacking
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import COUNTERS

_ROWS = 10


class OtherAgents(Struct, frozen=True):
    sessions: list[TokenCounter]
    costs: list[OwnCost]
    top: int | None = None  # of the sessions, how many to list


def other_agents(book: Book, top: int | None) -> OtherAgents:
    others = book.of_sources(
        *(name for name, one in SOURCES.items() if COUNTERS not in one.abilities)
    )
    if not others.view.roots:
        return OtherAgents([], [])
    return OtherAgents(token_counters(others), own_costs(others), top)


def other_findings(others: OtherAgents) -> Iterator[Finding]:
    for cost in others.costs:
        if cost.differs_widely:
            yield Finding(
                say(
                    "Costs disagree on the same {} of {}: {} in tokenbook, {} in {}.",
                    counted(cost.responses, "response"),
                    key_cell("model", cost.model),
                    usd(cost.our_usd),
                    usd(cost.own_usd),
                    titles([cost.source]),
                ),
                "Its provider may charge other rates, or one of the two misreads the counts."
                " To see or change ours, run: tokenbook prices",
            )
    for source in dict.fromkeys(one.source for one in others.sessions):
        sessions = [one for one in others.sessions if one.source == source]
        logged = total(one.logged for one in sessions)
        shown = usd(logged.cost_usd, at_least(logged.is_lower_bound), unknown="no priced work")
        statement = say(
            "{}'s logs show {} in {}.", titles([source]), shown, counted(len(sessions), "session")
        )
        details = list(_about_counters(sessions))
        if what := lacking(logged):
            details.append(f"The logs lack {what}.")
        if (costs := [one for one in others.costs if one.source == source]) and not any(
            one.differs_widely for one in costs
        ):
            details.append("Where it logs a cost of its own, that is close to ours.")
        yield Finding(statement, " ".join(details))


def _about_counters(sessions: list[TokenCounter]) -> Iterator[str]:
    gaps = [one.unlogged_tokens for one in sessions if one.unlogged_tokens is not None]
    if not gaps:
        yield "No counter of its own is logged, so requests that the logs leave out cannot be seen."
        return
    more, fewer = [gap for gap in gaps if gap > 0], [gap for gap in gaps if gap < 0]
    if same := gaps.count(0):
        yield f"Its own counter has the same tokens in {counted(same, 'session')}."
    if more:
        yield (
            f"In {counted(len(more), 'session')} its counter has {sum(more):,} tokens more, from"
            " requests that are not in the logs, so the real cost is higher."
        )
    if fewer:
        yield (
            f"In {counted(len(fewer), 'session')} its counter has fewer tokens than the logs, as"
            " it does after an undo."
        )
    if unchecked := len(sessions) - len(gaps):
        yield f"It logged no counter for {counted(unchecked, 'session')}."
    yield "A request that is in neither, such as one for a session's title, cannot be seen."


def other_blocks(others: OtherAgents) -> list[Block]:
    """Only the sessions whose counters differ."""
    differing = [one for one in others.sessions if one.unlogged_tokens]
    if not (shown := differing[: others.top or _ROWS]):
        return []
    columns = [
        key_column("session", [one.session for one in shown]),
        key_column("project", [one.project for one in shown]),
        Column("Tokens in\nthe logs", [cells.tokens(one.logged_tokens) for one in shown]),
        Column("The agent's\ncounter", [cells.tokens(one.counter_tokens) for one in shown]),
    ]
    notes = left_out_notes(len(differing) - len(shown), "audit")
    return [Table(columns), Notes(notes)] if notes else [Table(columns)]
