"""The overview's headlines, chart and tables."""

from collections.abc import Sequence
from datetime import timedelta

from tokenbook.core.numbers import counted
from tokenbook.engine.keys import KEYS
from tokenbook.engine.measures import Measures
from tokenbook.present import blocks, cells
from tokenbook.present.blocks import Block, Column, Heading, Headline, Headlines, Notes, Table
from tokenbook.present.cells import Cell, Text, at_least, estimated, say
from tokenbook.present.colours import GREY
from tokenbook.reports.overview.compute import RUNNING_MINUTES, Overview, Running
from tokenbook.reports.overview.series import OverTime
from tokenbook.reports.parts.groups import key_cells, key_column
from tokenbook.reports.parts.measures import cost


def view(result: Overview) -> list[Block]:
    heading = Heading("Overview", result.scope)
    if not result.totals.responses:
        return [heading, Notes(["No responses."])]
    running: list[Block] = []
    if result.running:
        running = [running_heading(), running_table(result.running)]
    figures: list[Block] = [
        headlines(result),
        chart(result.over_time),
        shares_table(result.over_time),
    ]
    return [heading, *figures, *running, Notes(notes(result))]


def headlines(result: Overview) -> Headlines:
    def tokens(of: Measures) -> Cell:
        return cells.size(of.total_tokens, at_least(of.unfinished_responses))

    before = result.before.totals if result.before and result.before.is_covered else None
    items = []
    for name, measure, figure in (
        ("Cost", "cost_usd", cost),
        ("Responses", "responses", lambda of: cells.count(of.responses)),
        ("Tokens", "total_tokens", tokens),
        ("Cache hit rate", "", lambda of: cells.share(of.cache_hit_rate, 1)),
    ):
        rise = result.change(measure) if measure else None
        remark = say("{} in the period before", figure(before)) if before else ""
        change = None if rise is None else cells.change(rise)
        items.append(Headline(name, figure(result.totals), change, remark))
    return Headlines(items)


def notes(result: Overview) -> list[Text]:
    if not (before := result.before):
        return result.notes
    ends = cells.time(before.start), cells.time(before.end - timedelta(seconds=1))
    rest = "." if before.is_covered else ". The history begins later, so it is not compared."
    return [say("The period before is from {} through {}" + rest, *ends), *result.notes]


def chart(found: OverTime) -> blocks.Stacked:
    series = [
        blocks.Series(
            name, [cost(of) if of else None for of in one.amounts], GREY * bool(one.others)
        )
        for name, one in zip(_names(found), found.series, strict=True)
    ]
    return blocks.Stacked(
        f"Cost by {found.step} and {found.key}",
        found.step,
        key_cells(found.step, found.periods),
        series,
        list(map(cost, found.period_totals)),
        "No response has a time and a price.",
    )


def shares_table(found: OverTime) -> Table:
    whole, parts = found.totals.cost_usd, [one.totals for one in found.series]
    shares = [None if not whole or one.cost_usd is None else one.cost_usd / whole for one in parts]
    basis = estimated(found.totals.unpriced_responses)
    return Table(
        [
            Column(KEYS[found.key].title, _names(found)),
            Column("Share", [cells.share(one, basis=basis) for one in shares]),
            Column("", list(map(cells.bar, shares))),
            Column("Cost", list(map(cost, parts))),
        ]
    )


def running_heading() -> Heading:
    return Heading("Running now", f"Sessions with a response in the last {RUNNING_MINUTES} minutes")


def running_table(running: Sequence[Running]) -> Table:
    titles = [one.activity.title or "" for one in running]
    fills = [
        cells.share(one.context.share, basis=estimated(one.context.is_window_assumed))
        for one in running
    ]
    return Table(
        [
            key_column("session", [one.session for one in running]),
            *([Column("Title", titles, is_extra=True)] if any(titles) else []),
            key_column("project", [one.activity.project for one in running]),
            Column("Context", [cells.tokens(one.context.tokens) for one in running]),
            Column("Full", fills),
            Column("", [cells.bar(one.context.share) for one in running]),
            Column("Cost so far", [cost(one.totals) for one in running]),
        ]
    )


def _names(found: OverTime) -> list[Text]:
    named = key_cells(found.key, [one.value for one in found.series if not one.others])
    return [*named, *(counted(one.others, "other") for one in found.series if one.others)]
