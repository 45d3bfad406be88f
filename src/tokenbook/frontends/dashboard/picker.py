"""The tables that the dashboard lets one choose from."""

from typing import NamedTuple

from msgspec.structs import replace

from tokenbook.core import numbers
from tokenbook.engine.grouping import Key, UsageReport
from tokenbook.engine.sampled import SampledSession
from tokenbook.engine.short_names import UNNAMED, short_id
from tokenbook.engine.threads import short_names
from tokenbook.present.blocks import Column, Table
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.sampled import client_cost
from tokenbook.reports.usage.view import usage_table


class Listing(NamedTuple):
    title: str
    table: Table
    values: list[str | None]  # what each row stands for
    key: str = "session"


def history_listing(report: UsageReport) -> Listing:
    [key] = report.keys
    rows = report.rows[::-1] if key == "day" else report.rows
    title = (
        f"History by {key}, at list price. Enter shows its sessions."
        if rows
        else "No responses yet."
    )
    table = usage_table(replace(report, rows=rows), with_total=False)
    return Listing(title, table, [row.key[0] for row in rows], key)


def session_listing(
    report: UsageReport, sampled: list[SampledSession], within: Key = ()
) -> Listing:
    """Newest first, then any that are dated in the future.

    `within` picks the rows of a report whose last key is the session.
    """
    decimals = measures.cost_decimals(report.totals)
    entries = [
        (
            not one.is_future,
            f"{one.last_time:%Y-%m-%d %H:%M}" if one.last_time else "",
            row.key[-1] or "",
            one.project or "",
            one.title or "",
            numbers.exact(row.measures.responses),
            measures.cost_text(row.measures.cost_usd, row.measures, decimals),
        )
        for row in report.rows
        if row.key[:-1] == within and (one := row.activity)
    ]
    entries += [
        (
            True,
            f"{one.last_time:%Y-%m-%d %H:%M}",
            one.session,
            one.project or "",
            "",
            "sampled",
            client_cost(one),
        )
        for one in sampled
    ]
    if not entries:
        return Listing("No sessions yet.", Table([]), [])
    times, ids, projects, titles, counts, costs = map(
        list, zip(*(entry[1:] for entry in sorted(entries, reverse=True)), strict=True)
    )
    names = short_names(set(projects))
    columns = [
        Column("Last active", times, is_label=True, keeps_whole=True),
        Column("Session", [short_id(session) for session in ids], is_label=True, is_ornament=True),
        Column("Project", [names[project] for project in projects], is_label=True),
        Column("Title", titles, is_label=True, is_extra=True),
        Column("Resp.", counts, is_ornament=True),
        Column("Cost", costs, colour="green"),
    ]
    scope = f" of {within[0] or UNNAMED}" if within else ""
    return Listing(f"Sessions{scope}. Enter opens one.", Table(columns), list(ids))
