"""Limit windows, and the 5-hour blocks that stand in for them."""

from collections.abc import Iterator
from datetime import tzinfo

from msgspec import to_builtins

from tokenbook.core import numbers, paths
from tokenbook.engine.measures import total
from tokenbook.engine.periods import moment
from tokenbook.engine.short_names import future_notes, short_id
from tokenbook.present.blocks import Block, Column, Findings, Heading, Notes, Table
from tokenbook.present.data import Record
from tokenbook.present.media import Output
from tokenbook.reports.limits import compute as analysis
from tokenbook.reports.limits.compute import Filling, Limits, Window, last_begun
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, clock, known, money

_NAMES = {"five_hour": "5-hour", "seven_day": "7-day"}
_TOP, _STEPS, _EARLIER = 3, 6, 10
_SHARES_NOTE = (
    "Shares are of list cost in this ledger: how the quota itself is counted is not public."
)
_BLOCKS_NOTE = (
    "Blocks are inferred from the times of responses. They are not the"
    " official windows, and have no quota."
)
_WINDOW_KEYS = ("limit", "start", "resets_at", "used_percentage", "runs_out_at", "cost_usd")
_BLOCK_KEYS = ("start", "end", "is_active", *measures.MEASURE_KEYS)


def limits_output(limits: Limits, zone: tzinfo | None) -> Output:
    windows = [_window_data(one, zone) for one in limits.windows]
    blocks = [_block_data(one, zone) for one in limits.blocks]
    data: Record = {
        "basis": "recorded" if windows else "inferred",
        "windows": windows,
        "blocks": blocks,
    }
    data["last_block"] = _filling_data(limits.last_block) if limits.last_block else None
    columns = _WINDOW_KEYS if windows else _BLOCK_KEYS
    return Output(data, columns, windows or blocks, lambda: list(_limit_blocks(limits, zone)))


def blocks_output(blocks: list[analysis.Block], zone: tzinfo | None) -> Output:
    rows = [_block_data(one, zone) for one in blocks]
    totals = measures.measure_data(total(one.totals for one in blocks))

    def shown() -> list[Block]:
        if not blocks:
            return [Findings([("There are no responses, so no blocks.", "")])]
        return [
            Findings([_block_finding(blocks, zone)]),
            _block_table(blocks, zone),
            _block_notes(blocks),
        ]

    return Output({"basis": "inferred", "blocks": rows, "totals": totals}, _BLOCK_KEYS, rows, shown)


def _filling_data(filling: Filling) -> Record:
    parts = {
        key: to_builtins(getattr(filling, key))
        for key in ("sessions", "agents", "models", "rebuilds")
    }
    return measures.measure_data(filling.totals) | parts


def _window_data(window: Window, zone: tzinfo | None) -> Record:
    return {
        "limit": window.limit,
        "start": moment(window.span.start, zone),
        "resets_at": moment(window.span.end, zone),
        "is_current": window.is_current,
        "used_percentage": window.percentage,
        "runs_out_at": moment(window.runs_out_at, zone) if window.runs_out_at else None,
        "history": [
            {"time": moment(time, zone), "used_percentage": used} for time, used in window.history
        ],
        "rises_without_local_activity": [
            {"from": moment(one.start, zone), "to": moment(one.end, zone), "points": one.points}
            for one in window.unexplained
        ],
        **_filling_data(window.filling),
    }


def _block_data(block: analysis.Block, zone: tzinfo | None) -> Record:
    times = {
        "start": block.span.start,
        "end": block.span.end,
        "first_time": block.first_time,
        "last_time": block.last_time,
    }
    own = ("is_active", "is_future", "tokens_per_minute", "cost_per_hour_usd", "projected_usd")
    return (
        {key: moment(time, zone) for key, time in times.items()}
        | {key: getattr(block, key) for key in own}
        | measures.measure_data(block.totals)
    )


def _limit_blocks(limits: Limits, zone: tzinfo | None) -> Iterator[Block]:
    if limits.blocks:
        why = "The status line records them on a subscription: tokenbook install."
        lead = ("No official percentage was recorded, so these are inferred 5-hour blocks.", why)
        advice = _advice(limits.last_block, "block") if limits.last_block else ()
        yield Findings([lead, _block_finding(limits.blocks, zone), *advice])
        if limits.last_block:
            yield _filling_table(limits.last_block)
        yield _block_table(limits.blocks[-_EARLIER:], zone)
        yield _block_notes(limits.blocks)
        return
    if not limits.windows:
        yield Findings([("There are no readings of limits, and no responses.", "")])
        return
    latest = [one for _, one in sorted({one.limit: one for one in limits.windows}.items())]
    rises = [rise for one in latest for rise in _rise_findings(one, zone)]
    fullest = max(latest, key=lambda one: (one.is_current, one.percentage))
    yield Findings(
        [
            *(_window_finding(one, zone) for one in latest),
            *rises,
            *_advice(fullest.filling, f"{_NAMES[fullest.limit]} window"),
        ]
    )
    for one in latest:
        last = len(one.history) - 1
        steps = dict.fromkeys(one.history[last * n // (_STEPS - 1)] for n in range(_STEPS))
        course = " → ".join(f"{used:.0f}% at {clock(time, zone)[5:]}" for time, used in steps)
        yield Heading(f"{_NAMES[one.limit]} window to {clock(one.span.end, zone)}", course)
        if one.filling.totals.responses:
            yield _filling_table(one.filling)
    if earlier := [one for one in limits.windows if one not in latest][-_EARLIER:]:
        yield Table(
            [
                Column("Earlier window", [_NAMES[one.limit] for one in earlier], is_label=True),
                Column("Reset", [clock(one.span.end, zone) for one in earlier], is_label=True),
                Column("Last seen", [f"{one.percentage:.0f}%" for one in earlier]),
                Column("List cost", [money(one.filling.totals.cost_usd) for one in earlier]),
            ]
        )
    yield Notes([_SHARES_NOTE, LIST_PRICE_NOTE])


def _window_finding(window: Window, zone: tzinfo | None) -> tuple[str, str]:
    name, reset = _NAMES[window.limit], clock(window.span.end, zone)
    if not window.is_current:
        return (
            f"The last {name} window was last seen at {window.percentage:.0f}%.",
            f"It reset at {reset}.",
        )
    outlook = "At this pace it lasts until then."
    if window.runs_out_at:
        outlook = f"At this pace it runs out at about {clock(window.runs_out_at, zone)}."
    return (
        f"The {name} limit is {window.percentage:.0f}% used, and resets at {reset}.",
        "" if window.percentage >= 100 else outlook,
    )


def _rise_findings(window: Window, zone: tzinfo | None) -> Iterator[tuple[str, str]]:
    if window.unexplained:
        largest, points = (
            max(window.unexplained, key=lambda one: one.points),
            sum(one.points for one in window.unexplained),
        )
        yield (
            f"The {_NAMES[window.limit]} limit rose {points:.0f} points with no local activity.",
            f"Most of it by {clock(largest.end, zone)}. Other machines and apps share the limit.",
        )


def _advice(filling: Filling, what: str) -> Iterator[tuple[str, str]]:
    if filling.sessions and (top := filling.sessions[0]).share:
        command = "cache" if (filling.rebuilds.share or 0) >= 0.2 else "context"
        yield (
            f"Session {short_id(top.name)} was {numbers.percent(top.share, 0)}"
            f" of the {what}'s local cost.",
            f"For why, see: tokenbook {command} {short_id(top.name)}",
        )


def _filling_table(filling: Filling) -> Table:
    rows = [
        *(
            (f"session {short_id(one.name)} {''.join(paths.path_parts(one.project)[-1:])}", one)
            for one in filling.sessions[:_TOP]
        ),
        *((f"agent {one.name}", one) for one in filling.agents[:_TOP]),
        *((f"model {one.name}", one) for one in filling.models[:_TOP]),
        ("cache rebuilds, above reads", filling.rebuilds),
    ]
    return Table(
        [
            Column("Filled by", [name for name, _ in rows], is_label=True),
            Column("Cost", [money(one.cost_usd) for _, one in rows]),
            Column(
                "Share",
                [known(one.share, lambda share: numbers.percent(share, 0)) for _, one in rows],
            ),
            Column(
                "",
                [numbers.bar(one.share or 0, 10) for _, one in rows],
                is_ornament=True,
                colour="cyan",
            ),
        ]
    )


def _block_notes(blocks: list[analysis.Block]) -> Notes:
    ahead = sum(one.totals.responses for one in blocks if one.is_future)
    return Notes([_BLOCKS_NOTE, LIST_PRICE_NOTE, *future_notes(ahead)])


def _block_finding(blocks: list[analysis.Block], zone: tzinfo | None) -> tuple[str, str]:
    if (block := last_begun(blocks)) is None:
        return "No block has begun yet.", ""
    cost = money(block.totals.cost_usd, at_least=block.totals.is_lower_bound)
    if not block.is_active:
        return f"The last block cost {cost}.", f"It ended at {clock(block.span.end, zone)}."
    ahead = (
        ""
        if block.projected_usd is None
        else f"At this pace, an estimated {money(block.projected_usd)} by then."
    )
    return f"The current block has cost {cost}, and ends at {clock(block.span.end, zone)}.", ahead


def _block_table(blocks: list[analysis.Block], zone: tzinfo | None) -> Table:
    starts = Column(
        "Block from",
        [clock(one.span.start, zone) for one in blocks],
        is_label=True,
        keeps_whole=True,
    )
    rows = [one.totals for one in blocks]
    return Table([starts, *measures.measure_columns(rows, total(rows), False)])
