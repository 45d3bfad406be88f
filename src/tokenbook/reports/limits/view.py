"""Limit windows, or the 5-hour blocks that stand in for them."""

from collections.abc import Iterator, Sequence

from tokenbook.engine.book.abilities import titles
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Findings, Heading, Notes, Table
from tokenbook.present.cells import Text, joined, say
from tokenbook.reports.blocks.view import block_table
from tokenbook.reports.cache.findings import WHAT_A_REBUILD_IS
from tokenbook.reports.limits.compute import EARLIER, Limits, Window
from tokenbook.reports.limits.filling import Contributor, Filling
from tokenbook.reports.limits.findings import limit_of
from tokenbook.reports.limits.hits import Hit
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, cost, lower_bound_notes
from tokenbook.reports.parts.said_once import said_once

_TOP, _STEPS = 3, 6
_SHARES_NOTE = (
    "Shares are of the usage that tokenbook recorded. How a limit is counted is not public."
)
WINDOW_NOTES = (_SHARES_NOTE, LIST_PRICE_NOTE)
_ACCOUNT_NOTE = "Limits and blocks cover the whole account, so filters do not change them."
_NARROW_NOTE = (
    "A percentage of a limit is the whole account's. The costs of windows and blocks are only of"
    " what the filters keep."
)


def view(limits: Limits) -> list[Block]:
    if not limits.others:
        return said_once(_of_source(limits))
    return said_once(
        block
        for one in (limits, *limits.others)
        for block in (Heading(titles([one.source])), *_of_source(one))
    )


def _of_source(limits: Limits) -> list[Block]:
    body = list(_windows(limits) if limits.windows.every else _blocks(limits))
    if limits.period:
        body[:0] = _filled_by(limits.period, "Used in the period by")
    if len(limits.hits) > 1:
        body += _hits(limits.hits)
    if not body:
        return [Findings(limits.findings)]
    notes: list[Text] = [WHAT_A_REBUILD_IS, *(WINDOW_NOTES if limits.windows.every else ())]
    if limits.is_filtered:
        notes.append(_NARROW_NOTE if limits.is_narrow else _ACCOUNT_NOTE)
    return [Findings(limits.findings), *body, Notes(notes)]


def _hits(every: Sequence[Hit]) -> Iterator[Block]:
    shown = every[-EARLIER:]
    yield hit_table(shown)
    if len(shown) < len(every):
        yield Notes([f"These are the last {len(shown)} of {len(every)} hits. --json lists all."])


def hit_table(hits: Sequence[Hit]) -> Table:
    return Table(
        [
            Column("Limit hit at", [cells.time(one.time) for one in hits]),
            Column("Limit", list(map(limit_of, hits))),
            Column("Refused\nrequests", [cells.count(one.requests) for one in hits]),
            Column("Reset", [cells.time(one.resets_at) for one in hits]),
        ]
    )


def _blocks(limits: Limits) -> Iterator[Block]:
    if limits.last_block and not limits.period:
        yield from _filled_by(limits.last_block)
    if limits.blocks and (found := limits.blocks.blocks).every:
        shown = found.first(EARLIER) if found.is_sorted else found.rows[-EARLIER:]
        yield from block_table(limits.blocks, shown)
        if limits.period and limits.period.totals.responses < limits.blocks.totals.responses:
            yield Notes(
                ["Each block is shown in full, so the total includes time outside the period."]
            )


def _windows(limits: Limits) -> Iterator[Block]:
    latest, windows = limits.latest, limits.windows
    for one in latest:
        last = len(one.history) - 1
        steps = dict.fromkeys(one.history[last * n // (_STEPS - 1)] for n in range(_STEPS))
        course: list[Text] = [
            say("{} at {}", cells.share(used / 100), f"{time:%m-%d %H:%M}") for time, used in steps
        ]
        title = say("{} window until {}", one.name, cells.time(one.resets_at))
        yield Heading(title, joined(course, " → "))
        if one.filling.totals.responses:
            yield from _filled_by(one.filling)
    if windows.is_sorted:
        yield _window_table("Window", windows.first(EARLIER))
    elif earlier := [one for one in windows.rows if one not in latest][-EARLIER:]:
        yield _window_table("Earlier window", earlier)
    if not windows.is_sorted and (count := sum(one.windows for one in limits.peaks.values())) > (
        len(latest) + EARLIER
    ):
        yield Notes([f"These are the latest of {count} windows. --json lists all."])


def _window_table(title: str, windows: Sequence[Window]) -> Table:
    return Table(
        [
            Column(title, list(map(window_name, windows))),
            Column("Reset", [cells.time(one.resets_at) for one in windows]),
            Column("Used when\nlast seen", [cells.share(one.percentage / 100) for one in windows]),
            Column("List cost", [cost(one.filling.totals) for one in windows]),
        ]
    )


def window_name(window: Window) -> str:
    return f"{window.name}, reset early" if window.was_reset_early else window.name


def _filled_by(filling: Filling, title: str = "Used by") -> Iterator[Block]:
    """What the filters leave out is a row only if no other row has the same money."""
    yield filling_table(filling, title)
    notes = lower_bound_notes(filling.totals)
    if (sessions := len(filling.sessions)) > _TOP:
        notes.append(f"These are the largest {_TOP} of {sessions} sessions. --json lists all.")
    if notes:
        yield Notes(notes)
    if (outside := filling.outside) and filling.names_all:
        amount = cells.usd(outside.cost_usd, cells.at_least(outside.is_lower_bound))
        by_tokens = filling.ranks_by_tokens or outside.cost_usd is None
        size = say("{} tokens", cells.count(outside.tokens)) if by_tokens else amount
        share = cells.share(outside.token_share if by_tokens else outside.share)
        note = (
            "These rows cover the whole account. They include {} ({}) of usage outside the filters."
        )
        yield Notes([say(note, size, share)])


def filling_table(filling: Filling, title: str = "Used by", has_sessions: bool = True) -> Table:
    sessions = filling.sessions if has_sessions else []
    by_key = {"session": sessions, "agent": filling.agents, "model": filling.models}
    rows: list[tuple[Text, Contributor]] = [
        (
            joined(
                [key, key_cell(key, one.name), one.project and key_cell("project", one.project)]
            ),
            one,
        )
        for key, parts in by_key.items()
        for one in (parts[:_TOP] if has_sessions else parts)
    ]
    rebuilds = "cache rebuilds" if filling.ranks_by_tokens else "cache rebuilds (extra cost)"
    rows.append((rebuilds, filling.rebuilds))
    if filling.outside and not filling.names_all:
        rows.append(("usage outside the filters", filling.outside))
    names = Column(title, [name for name, _ in rows])
    return Table([names, *amount_columns(filling, [one for _, one in rows])])


def amount_columns(filling: Filling, parts: Sequence[Contributor]) -> list[Column]:
    shares = list(map(filling.share_of, parts))
    costs = [cells.usd(one.cost_usd, cells.at_least(one.is_lower_bound)) for one in parts]
    amounts = Column("Cost", costs, key="cost")
    if filling.ranks_by_tokens:
        tokens = [cells.tokens(one.tokens, cells.at_least(one.lacks_tokens)) for one in parts]
        amounts = Column("Tokens", tokens)
    return [
        amounts,
        Column("Share", [cells.share(share, basis=filling.share_basis) for share in shares]),
        Column("", [cells.bar(share) for share in shares]),
    ]
