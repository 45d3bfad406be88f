"""Cache rebuilds, by cause and one by one."""

from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.present.cells import at_least
from tokenbook.present.formats import shared_decimals
from tokenbook.reports.cache.compute import Cache
from tokenbook.reports.cache.findings import cause_cell
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.groups import key_cells, key_column
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, lower_bound_notes

_ROWS = 8
_BASIS_NOTE = "A cause is recorded if the API gave it, and inferred if it comes from the logs."


def view(cache: Cache) -> list[Block]:
    causes, rebuilds = cache.causes, cache.rebuilds
    if not causes:
        return [Findings(cache.findings)]
    shown = rebuilds.first(_ROWS) if rebuilds.is_sorted else cache.most_expensive[:_ROWS]
    costs = [cells.usd(one.extra_usd, at_least(one.is_lower_bound)) for one in causes]
    decimals = shared_decimals(costs)
    by_cause = [
        Column("Cause", [cause_cell(one.cause) for one in causes]),
        Column("Basis", [one.basis for one in causes]),
        Column("Rebuilds", [cells.count(one.rebuilds) for one in causes]),
        Column("Tokens", [cells.tokens(one.tokens) for one in causes]),
        Column("Extra cost", costs),
    ]
    times = [cells.time(cache.time_of(one)) for one in shown]
    ranking = "Largest" if cache.ranks_by_tokens else "Most expensive"
    each = [
        Column("Time" if rebuilds.is_sorted else ranking, times, keeps_whole=True, key="time"),
        key_column("session", [one.step.thread.session for one in shown]),
        Column("Cause", [cause_cell(one.cause, one.step.follows_resume) for one in shown]),
        Column("Agent", key_cells("agent", [r.step.thread.agent for r in shown]), is_extra=True),
        Column("Pause", [cells.seconds(one.idle_seconds) for one in shown]),
        Column("Tokens", [cells.tokens(one.tokens) for one in shown]),
        Column("Extra cost", [cells.usd(one.extra_usd, decimals=decimals) for one in shown]),
    ]
    if any(one.change for one in shown):
        each.insert(3, Column("What changed", [cells.name(r.change) for r in shown], is_extra=True))
    notes = [
        *left_out_notes(len(rebuilds.every) - len(shown), "cache"),
        *lower_bound_notes(cache.unseen),
        _BASIS_NOTE,
        LIST_PRICE_NOTE,
    ]
    return [
        Findings(cache.findings),
        Table(by_cause, key="causes"),
        Table(each, key="rebuilds"),
        Notes(notes),
    ]
