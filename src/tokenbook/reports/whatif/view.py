"""Recorded against replayed: by kind of token, and by session."""

from collections.abc import Sequence

from tokenbook.analysis.replay.outcome import Costs, Kind
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Heading, Notes, Table
from tokenbook.present.cells import ESTIMATE, Cell, at_least
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.groups import key_column
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE
from tokenbook.reports.whatif.compute import ChangedSession, WhatIf
from tokenbook.reports.whatif.options import LEVERS

_ROWS = 5
_REPLAY = (
    "~ marks a replay: your recorded requests, priced again with the change. It is not measured."
)
_KINDS = {
    "input": "Input",
    "cache_write_5m": "Cache write, 5m",
    "cache_write_1h": "Cache write, 1h",
    "cache_read": "Cache read",
    "output": "Output",
    "web_searches": "Web searches",
}


def view(whatif: WhatIf) -> list[Block]:
    blocks: list[Block] = [Findings(whatif.findings)]
    notes = list(whatif.unknowns)
    if not whatif.has_changes:
        blocks += [Heading("Changes to try, alone or together"), _levers()]
    elif whatif.sessions.every:
        shown = whatif.sessions.first(_ROWS)
        title = "Sessions" if whatif.sessions.is_sorted else "The sessions that change most"
        blocks += [_by_kind(whatif), Heading(title), _by_session(shown)]
        notes = [*left_out_notes(len(whatif.sessions.every) - len(shown), "whatif"), *notes]
        notes.append(_REPLAY)
    return [*blocks, Notes([*notes, LIST_PRICE_NOTE] if whatif.replay.history.responses else [])]


def _levers() -> Notes:
    def typed(flags: str, value: str) -> str:
        return f"{flags} {value}".strip()

    return Notes(
        [f"{typed(one.flags, one.metavar or '|'.join(one.choices))}: {one.help}" for one in LEVERS]
    )


def _by_kind(whatif: WhatIf) -> Table:
    replay = whatif.replay
    kinds = [one for one in replay.kinds if one.recorded_count or one.replayed_count]
    costs, basis = replay.costs, at_least(replay.history.is_lower_bound)
    return Table(
        [
            Column("Kind", _names(whatif, kinds), "Total", keeps_whole=True),
            Column("Recorded\ntokens", [cells.tokens(one.recorded_count) for one in kinds]),
            Column("Replayed\ntokens", [cells.tokens(k.replayed_count, ESTIMATE) for k in kinds]),
            Column(
                "Recorded\ncost",
                [cells.usd(one.recorded_usd) for one in kinds],
                cells.usd(costs.recorded_usd, basis),
            ),
            Column("Replayed\ncost", list(map(_replayed, kinds)), _replayed(costs)),
        ]
    )


def _names(whatif: WhatIf, kinds: list[Kind]) -> list[str]:
    """`cache_write_5m` counts every write that is not for an hour, however long it lasts."""
    names = dict(_KINDS)
    if not whatif.writes_for_five_minutes:
        has_hour = any(one.kind == "cache_write_1h" for one in kinds)
        names["cache_write_5m"] = "Cache write, other" if has_hour else "Cache write"
    return [names[one.kind] for one in kinds]


def _by_session(sessions: Sequence[ChangedSession]) -> Table:
    costs = [one.costs for one in sessions]
    changes = [-one.saving_usd / one.recorded_usd if one.recorded_usd else None for one in costs]
    return Table(
        [
            key_column("session", [one.session for one in sessions]),
            key_column("project", [one.project for one in sessions]),
            Column(
                "Recorded",
                [
                    cells.usd(one.costs.recorded_usd, at_least(one.is_lower_bound))
                    for one in sessions
                ],
            ),
            Column("Replayed", list(map(_replayed, costs))),
            Column("Change", [cells.change(one, basis=ESTIMATE) for one in changes]),
        ]
    )


def _replayed(of: Costs | Kind) -> Cell:
    return cells.usd(of.replayed_usd, ESTIMATE)
