"""Cache rebuilds, by cause and one by one."""

from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.reports.cache.compute import Cache
from tokenbook.reports.cache.findings import cause_cell
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.groups import key_cells, key_column
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE

_ROWS = 8


def view(cache: Cache) -> list[Block]:
    causes, rebuilds = cache.causes, cache.rebuilds
    if not causes:
        return [Findings(cache.findings)]
    shown = rebuilds.first(_ROWS) if rebuilds.is_sorted else cache.most_expensive[:_ROWS]
    by_cause = [
        Column("Cause", [cause_cell(one.cause) for one in causes]),
        Column("Basis", [one.basis for one in causes]),
        Column("Rebuilds", [cells.count(one.rebuilds) for one in causes]),
        Column("Tokens", [cells.tokens(one.tokens) for one in causes]),
        Column("Extra cost", [cells.usd(one.extra_usd) for one in causes]),
    ]
    times = [cells.time(cache.time_of(one)) for one in shown]
    each = [
        Column("Time" if rebuilds.is_sorted else "Most expensive", times, keeps_whole=True),
        key_column("session", [one.step.thread.session for one in shown]),
        Column("Cause", [cause_cell(one.cause) for one in shown]),
        Column("Agent", key_cells("agent", [r.step.thread.agent for r in shown]), is_extra=True),
        Column("Idle", [cells.seconds(one.idle_seconds) for one in shown]),
        Column("Tokens", [cells.tokens(one.tokens) for one in shown]),
        Column("Extra cost", [cells.usd(one.extra_usd) for one in shown]),
    ]
    notes = [*left_out_notes(len(rebuilds.every) - len(shown)), LIST_PRICE_NOTE]
    return [Findings(cache.findings), Table(by_cause), Table(each), Notes(notes)]
