"""What sync leaves for the status line, which may not open the ledger or the price table."""

import os
from collections.abc import Sequence
from datetime import UTC
from typing import Any

import msgspec

from tokenbook.analysis.budgets import (
    audience,
    in_config_alone,
    set_aside_bad_config,
    spendings,
    whose,
)
from tokenbook.core import files, paths
from tokenbook.core.budgets import CALENDAR, chosen_file, config_may_have_budgets
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import current_span, moment
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import BUDGETS, Workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.engine.totals.grouping import grouped, totals
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import Tariff
from tokenbook.pricing.makers import CLIENTS_MAKER
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import HOLD_PROMPT, STATUS_LINE
from tokenbook.statusline.background import SUMMARY

_MOST_SESSIONS = 200  # of today that are listed, as every status line reads them all


def refresh_summary(workspace: Workspace) -> bool:
    """Syncs the agents that have our hooks or count for a budget. Returns whether it finished."""
    is_for_all = os.path.exists(chosen_file(workspace.home))
    roots = workspace.roots(needs=HOLD_PROMPT) + workspace.roots(
        needs=None if is_for_all else BUDGETS
    )
    with workspace.synced(list(dict.fromkeys(roots))) as (ledger, synced):
        leave_summary(workspace, ledger, roots[:1])
    return not synced.is_cut_short


def start_summary(workspace: Workspace) -> tuple[list[str], bool]:
    """The lines of `session_summary`, and whether the sync before them finished."""
    from tokenbook.engine.keys.lookup import newest_here
    from tokenbook.reports.docs.compute import memory
    from tokenbook.reports.docs.view import memory_line
    from tokenbook.reports.session.compute import session_report
    from tokenbook.reports.session.view import session_line

    try:
        with open_book(workspace, needs=STATUS_LINE) as book:
            set_aside_bad_config(book)
            newest, is_here = newest_here(book)
            last = newest if is_here else None
            found = memory(book, workspace.settings_dir, workspace.cwd, last)
            lines = [memory_line(found)]
            if last:
                report = session_report(book.at_list_price().only("session", last))
                lines.append(session_line(report, found.start_up))
            return lines, not book.problems.is_incomplete
    except TokenbookError as error:
        return [f"tokenbook: {error}"], False


def leave_summary(workspace: Workspace, ledger: Ledger, roots: Sequence[Root]) -> None:
    """Refresh what the status line of each of these directories knows of costs and rates."""
    for root in (root for root in roots if root.source in sources_with(STATUS_LINE)):
        own = workspace.own_roots[root.source]
        with book_of(workspace, ledger, Query(), [own if root.path == own.path else root]) as book:
            set_aside_bad_config(book)
            summary = _summary(book.at_list_price())
        has_more = book.settings["budget_sources"] or config_may_have_budgets(workspace.home)
        if root.path == own.path and has_more:
            with book_of(workspace, ledger, Query(), workspace.roots(needs=BUDGETS)) as book:
                _add_budgets(summary, book.at_list_price())
        if root.path == own.path and os.path.exists(chosen_file(workspace.home)):
            with book_of(workspace, ledger, Query(), workspace.roots()) as book:
                set_aside_bad_config(book)
                for period in CALENDAR:
                    summary[period]["all_usd"] = _spent(book.at_list_price(), period)["cost_usd"]
        figures = msgspec.json.encode(summary)
        files.replace(os.path.join(paths.live_dir(root.path, workspace.home), SUMMARY), figures)


def _summary(book: Book) -> dict[str, Any]:
    price_day = moment(book.now, UTC).date()
    # Other makers' models are left out until they are seen, as every status line reads this.
    models = set(book.prices.models_of(CLIENTS_MAKER))
    models.update(tariff.model for tariff in book.view.tariffs().values())
    rates = {model: _write_rates(book, model) for model in sorted(models)}
    listed = ((model, book.prices.price(model, price_day)) for model in rates)
    periods = {period: _spent(book, period) for period in CALENDAR}
    sessions = grouped(book.within(_current(book, "day")), ["session"]).rows
    if len(sessions) <= _MOST_SESSIONS:
        periods["day"]["sessions"] = {
            row.key[0]: row.measures.cost_usd or 0 for row in sessions if row.key[0]
        }
    return {
        **periods,
        "rates": {model: tiers for model, tiers in rates.items() if tiers},
        "windows": {model: one.extended_window or one.window for model, one in listed if one},
    }


def _add_budgets(summary: dict[str, Any], book: Book) -> None:
    """The status line does not read config.toml, so it is told which budgets there are crossed."""
    if set_aside_bad_config(book) and config_may_have_budgets(book.workspace.home):
        summary["are_budgets_unread"] = True
    for period in CALENDAR:
        summary[period]["budgeted_usd"] = _spent(book, period)["cost_usd"]
    for [one] in spendings(book, in_config_alone(book)):
        if one.is_crossed and (told := audience(book, one)) != []:
            summary[one.limit.period].setdefault("crossed", []).append(
                {
                    "cost_usd": one.spent.cost_usd,
                    "limit": float(one.limit.usd),
                    "whose": whose(one.limit.where),
                    "audience": told,
                }
            )


def _current(book: Book, period: str) -> Span:
    return Span(*current_span(period, book.now, book.zone, book.first_weekday))


def _spent(book: Book, period: str) -> dict[str, Any]:
    span = _current(book, period)
    spent = totals(book.within(span))
    return {
        "start": span.start // 1000,
        "end": span.end // 1000,
        "cost_usd": spent.cost_usd,
        "is_lower_bound": spent.is_lower_bound,
    }


def _write_rates(book: Book, model: str) -> dict[str, Any]:
    """Cache-write rates by the client's name for the lifetime, for each tier that there is."""
    found: dict[str, Any] = {}
    for prefix, speed in (("", ""), ("fast_", "fast")):
        tiers = book.pricer.tiers(Tariff(model, speed, ""), book.now)
        if tiers.threshold:
            found["long_prompt_over"] = tiers.threshold
        for name, price in (("base", tiers.base), ("long", tiers.long)):
            if price:
                found[prefix + name] = {
                    "5m": float(price.rates.cache_write_5m),
                    "1h": float(price.rates.cache_write_1h),
                }
    return found
