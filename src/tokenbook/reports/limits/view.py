"""Limit windows, or the 5-hour blocks that stand in for them."""

from collections.abc import Iterator, Sequence

from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Heading, Notes, Table
from tokenbook.present.cells import Text, joined, say
from tokenbook.reports.blocks.view import block_table
from tokenbook.reports.limits.compute import Limits, Window
from tokenbook.reports.limits.filling import Filling, Part
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE

_TOP, _STEPS, _EARLIER = 3, 6, 10
_SHARES_NOTE = (
    "Shares are of list cost in this ledger: how the quota itself is counted is not public."
)
_ACCOUNT_NOTE = "Limits and blocks are the whole account's, so filters do not narrow them."


def view(limits: Limits) -> list[Block]:
    body = list(_windows(limits) if limits.windows.every else _blocks(limits))
    notes = [Notes([_ACCOUNT_NOTE])] if body and limits.is_filtered else []
    return [Findings(limits.findings), *body, *notes]


def _blocks(limits: Limits) -> Iterator[Block]:
    if limits.last_block:
        yield _filling_table(limits.last_block)
    if limits.blocks and (found := limits.blocks.blocks).every:
        shown = found.first(_EARLIER) if found.is_sorted else found.rows[-_EARLIER:]
        yield from block_table(limits.blocks, shown)


def _windows(limits: Limits) -> Iterator[Block]:
    latest, windows = limits.latest, limits.windows
    for one in latest:
        last = len(one.history) - 1
        steps = dict.fromkeys(one.history[last * n // (_STEPS - 1)] for n in range(_STEPS))
        course: list[Text] = [
            say("{} at {}", cells.share(used / 100), f"{time:%m-%d %H:%M}") for time, used in steps
        ]
        title = say("{} window to {}", one.name, cells.time(one.resets_at))
        yield Heading(title, joined(course, " → "))
        if one.filling.totals.responses:
            yield _filling_table(one.filling)
    if windows.is_sorted:
        yield _window_table("Window", windows.first(_EARLIER))
    elif earlier := [one for one in windows.rows if one not in latest][-_EARLIER:]:
        yield _window_table("Earlier window", earlier)
    yield Notes([_SHARES_NOTE, LIST_PRICE_NOTE])


def _window_table(title: str, windows: Sequence[Window]) -> Table:
    return Table(
        [
            Column(title, [one.name for one in windows]),
            Column("Reset", [cells.time(one.resets_at) for one in windows]),
            Column("Last seen", [cells.share(one.percentage / 100) for one in windows]),
            Column("List cost", [cells.usd(one.filling.totals.cost_usd) for one in windows]),
        ]
    )


def _filling_table(filling: Filling) -> Table:
    by_key = {"session": filling.sessions, "agent": filling.agents, "model": filling.models}
    rows: list[tuple[Text, Part]] = [
        (
            joined(
                [key, key_cell(key, one.name), one.project and key_cell("project", one.project)]
            ),
            one,
        )
        for key, parts in by_key.items()
        for one in parts[:_TOP]
    ]
    rows.append(("cache rebuilds, above reads", filling.rebuilds))
    if filling.outside:
        rows.append(("usage outside the filters", filling.outside))
    return Table(
        [
            Column("Filled by", [name for name, _ in rows]),
            Column("Cost", [cells.usd(one.cost_usd) for _, one in rows]),
            Column("Share", [cells.share(one.share) for _, one in rows]),
            Column("", [cells.bar(one.share) for _, one in rows]),
        ]
    )
