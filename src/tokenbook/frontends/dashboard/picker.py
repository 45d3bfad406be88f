"""The tables that the dashboard lets one choose from."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from tokenbook.analysis.readings.sampled import SampledSession
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.grouping import Grouped, Values
from tokenbook.present import cells
from tokenbook.present.blocks import Column, Table
from tokenbook.present.cells import Text
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.groups import key_cells, key_column, usage_table
from tokenbook.reports.parts.sampled import client_cost
from tokenbook.reports.prompts.compute import Prompts
from tokenbook.reports.prompts.view import prompt_table


class _Entry(NamedTuple):
    is_future: bool
    time: datetime | None
    session: str
    project: str | None
    title: str
    responses: Text
    cost: Text


class Listing(NamedTuple):
    title: str
    table: Table
    values: list[str | None]  # what each row stands for
    key: str = "session"


def history_listing(report: Grouped) -> Listing:
    [key] = report.keys
    rows = report.rows[::-1] if key == "day" else report.rows
    title = (
        f"History by {key}. Costs are at list price. Enter shows a {key}'s sessions."
        if rows
        else "No responses yet."
    )
    table = usage_table(replace(report, rows=rows), with_total=False)
    return Listing(title, table, [row.key[0] for row in rows], key)


def prompt_listing(prompts: Prompts) -> Listing:
    """Newest first, unless they are sorted. The row of no known prompt then stays last."""
    rows = prompts.rows
    if not rows:
        return Listing("This session has no recorded responses.", Table([]), [])
    if not prompts.is_sorted:
        rows = sorted(rows, key=lambda row: row.prompt.id is None, reverse=True)[::-1]
    order = "Most expensive" if prompts.is_sorted else "Newest"
    title = f"{order} prompts first, with their subagents. Enter opens one."
    table = prompt_table(replace(prompts, in_table=rows))
    return Listing(title, table, [row.prompt.id for row in rows], "prompt")


def session_listing(report: Grouped, sampled: list[SampledSession], within: Values = ()) -> Listing:
    """Newest first, then any that are dated in the future.

    `within` picks the rows of a report whose last key is the session.
    """
    entries = [
        _Entry(
            one.is_future,
            one.last_time,
            row.key[-1] or "",
            one.project,
            one.title or "",
            cells.count(row.measures.responses),
            measures.cost(row.measures),
        )
        for row in report.rows
        if row.key[:-1] == within and (one := row.activity)
    ]
    unknown = cells.Cell(None, "count", cells.UNKNOWN, label="sampled")
    entries += [
        _Entry(False, one.last_time, one.session, one.project, "", unknown, client_cost(one))
        for one in sampled
    ]
    if not entries:
        return Listing("No sessions yet.", Table([]), [])
    entries.sort(key=lambda one: (one.is_future, -one.time.timestamp() if one.time else 0))
    sessions = [one.session for one in entries]
    columns = [
        Column("Last active", [cells.time(one.time) for one in entries], keeps_whole=True),
        Column("Session", key_cells("session", sessions), is_optional=True),
        key_column("project", [one.project for one in entries]),
        Column("Title", [one.title for one in entries], is_extra=True),
        Column(
            "Responses", [one.responses for one in entries], short_title="Resp.", is_optional=True
        ),
        Column("Cost", [one.cost for one in entries]),
    ]
    scope = f" of {within[0] or KEYS[report.keys[0]].absent}" if within else ""
    return Listing(f"Sessions{scope}. Enter opens one.", Table(columns), list(sessions))
