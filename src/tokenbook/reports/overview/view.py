"""The overview's headlines, chart and tables."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from msgspec.structs import replace

from tokenbook.core.numbers import counted
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.keys.registry import KEYS
from tokenbook.present import blocks, cells
from tokenbook.present.blocks import Block, Column, Heading, Headline, Headlines, Notes, Table
from tokenbook.present.cells import Cell, Text, estimated, say
from tokenbook.present.colours import GREY, PALETTE
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.overview.compute import RUNNING_MINUTES, Overview
from tokenbook.reports.overview.series import OverTime
from tokenbook.reports.overview.work import work_sections
from tokenbook.reports.parts.groups import key_cells, key_column, key_words
from tokenbook.reports.parts.measures import billed, cost, cost_columns, with_output
from tokenbook.reports.parts.plan_view import plan_blocks


def view(result: Overview) -> list[Block]:
    heading = Heading("Overview", result.scope)
    plan = plan_blocks(result.plan) if result.plan else []
    if not result.totals.responses:
        return [heading, Notes(["No responses."]), *plan]
    running: list[Block] = []
    if result.running:
        running = [
            _running_heading(),
            running_table(result),
            Notes(left_out_notes(result.running_left_out)),
        ]
    figures: list[Block] = [
        headlines(result),
        chart(result.over_time),
        _shares_table(result.over_time),
    ]
    work = work_sections(result.work) if result.work else []
    return [heading, *figures, *running, *work, Notes(notes(result)), *plan]


def headlines(result: Overview) -> Headlines:
    def tokens(of: Measures) -> Cell:
        return replace(with_output(of.total_tokens, of), unit="size")

    before = result.before.totals if result.before and result.before.is_covered else None
    figures: list[tuple[str, str, Callable[[Measures], Cell | None]]] = [
        ("Billed", "billed", billed),
        (_cost_title(result.totals), "cost_usd", cost),
        (
            "Responses",
            "responses",
            lambda of: cells.count(of.responses),
        ),
        ("Tokens", "total_tokens", tokens),
        ("Cache hit rate", "", lambda of: cells.share(of.cache_hit_rate, 1)),
    ]
    items = []
    for name, measure, figure in figures:
        if not (now := figure(result.totals)):
            continue
        rise = result.change(measure) if measure else None
        remark: Text = ""
        was = figure(before) if before else None
        if before:
            earlier = say("against {}", was) if was else "no exchange rate"
            remark = say("{} in the period before", earlier)
        if before and not before.responses:
            remark = "no responses in the period before"
        change = None
        if was and rise is not None:
            change = cells.change(rise, basis=cells.ratio_basis(now, was))
        items.append(Headline(name, now, change, remark))
    return Headlines(items)


def _cost_title(totals: Measures) -> str:
    """Beside a billed amount, it must say which of the two it is."""
    return "List cost" if totals.bill else "Cost"


def notes(result: Overview) -> list[Text]:
    if not (before := result.before):
        return result.notes
    ends = cells.time(before.start), cells.time(before.end - timedelta(seconds=1))
    rest = "." if before.is_covered else ". Your history begins later, so there is no comparison."
    return [say("The period before is from {} through {}" + rest, *ends), *result.notes]


def chart(found: OverTime, names: Sequence[Text] = (), cost_title: str = "") -> blocks.Stacked:
    names = names or series_names(found)
    series = [
        blocks.Series(name, [cost(of) if of else None for of in one.amounts], colour)
        for name, one, colour in zip(names, found.series, _colours(found), strict=True)
    ]
    return blocks.Stacked(
        f"{cost_title or _cost_title(found.totals)} by {found.step} and {key_words(found.key)}",
        found.step,
        key_cells(found.step, found.periods),
        series,
        list(map(cost, found.period_totals)),
        "No response has a time and a price.",
    )


def shares(found: OverTime, names: Sequence[Text]) -> blocks.Shares:
    """In the chart's colours."""
    costs = [cost(one.totals) for one in found.series]
    title = f"{_cost_title(found.totals)} by {key_words(found.key)}"
    return blocks.Shares(title, list(zip(names, costs, _colours(found), strict=True)))


def _shares_table(found: OverTime) -> Table:
    parts = [one.totals for one in found.series]
    shares = [cells.share_of(cost(one), cost(found.totals)) for one in parts]
    title = "Share of\nlist cost" if found.totals.bill else "Share"
    return Table(
        [
            Column(KEYS[found.key].title, series_names(found)),
            Column(title, shares),
            Column("", [replace(one, unit="bar", digits=10) for one in shares]),
            *cost_columns(parts),
        ]
    )


def _running_heading() -> Heading:
    return Heading("Running now", f"Sessions with a response in the last {RUNNING_MINUTES} minutes")


def running_table(result: Overview) -> Table:
    running = result.running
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
            Column(f"{_cost_title(result.totals)} so far", [cost(one.totals) for one in running]),
        ]
    )


def _colours(found: OverTime) -> list[str]:
    return [GREY if one.others else PALETTE[n] for n, one in enumerate(found.series)]


def series_names(found: OverTime) -> list[Text]:
    named = key_cells(found.key, [one.value for one in found.series if not one.others])
    return [*named, *(counted(one.others, "other") for one in found.series if one.others)]
