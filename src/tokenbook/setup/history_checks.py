"""What `doctor` finds by looking at the stored history."""

import os
import shlex
from collections.abc import Iterator

from tokenbook.analysis.counter.own_figures import own_costs
from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import Grouped, Row, grouped
from tokenbook.ledger.directories import stored_directories
from tokenbook.ledger.read.view import Span
from tokenbook.pricing.added import IMPORT_COMMAND
from tokenbook.setup.checks import OK, WARNING, Findings

_RECENT_MS = 30 * 86_400_000


def stored_history(workspace: Workspace) -> Findings:
    if not os.path.exists(paths.ledger_file(workspace.home)):
        return
    try:
        with workspace.ledger() as ledger:
            hidden = [one for one in stored_directories(ledger, workspace.roots()) if one.left_out]
    except TokenbookError:
        return  # the check of the ledger names the cause
    if not hidden:
        yield OK, "reports cover every stored response"
    for one in hidden:
        option = "--dir " + shlex.quote(f"{one.source}={one.path}")
        fix = f"give {option} to a report, `dump` or `forget`"
        if not (one.is_on_disk or one.is_borrowed):
            own = workspace.own_roots[one.source].path
            fix += f". If it moved to {own}, leave a link at the old path"
        finding = f"reports leave out {counted(one.left_out, 'stored response')} from {one.path}"
        yield WARNING, finding + ("" if one.is_on_disk else ", which is no longer on disk"), fix


def unpriced_models(workspace: Workspace) -> Findings:
    if not os.path.exists(paths.ledger_file(workspace.home)):
        yield OK, "your own models are checked once there is a ledger: run `tokenbook sync`"
        return
    try:
        with open_book(workspace.changed(syncing=Syncing(seconds=5))) as book:
            recent = book.at_list_price().within(Span(book.now - _RECENT_MS))
            rows = grouped(recent, ["model"]).rows
    except TokenbookError:
        return  # the check of the ledger, or of config.toml, names the cause
    for row in rows:
        if count := row.measures.unpriced_responses:
            yield (
                WARNING,
                f"{row.key[0] or 'an unnamed model'} has no price for {counted(count, 'response')}"
                " of the last 30 days, so costs and budgets leave them out",
                IMPORT_COMMAND,
            )


def disputed_costs(workspace: Workspace) -> Findings:
    if not os.path.exists(paths.ledger_file(workspace.home)):
        return
    try:
        with open_book(workspace.changed(syncing=Syncing(is_automatic=False))) as book:
            costs = own_costs(book.at_list_price().within(Span(book.now - _RECENT_MS)))
    except TokenbookError:
        return  # the check of the ledger, or of config.toml, names the cause
    for one in costs:
        if one.differs_widely:
            yield (
                WARNING,
                f"{titles([one.source])} logged ${one.own_usd:,.2f} for its {one.model} responses"
                f" of the last 30 days, and tokenbook prices them at ${one.our_usd:,.2f}",
                "compare your provider's rates with `tokenbook prices`, and correct prices.toml",
            )


def config_warnings(workspace: Workspace) -> Iterator[tuple[str, str]]:
    """Each with its fix. A month without an exchange rate raises, as it would in a report."""
    if not os.path.exists(paths.ledger_file(workspace.home)):
        return
    with open_book(workspace.changed(syncing=Syncing(is_automatic=False))) as book:
        by_group = grouped(book, ["group"])
        if not (groups := by_group.rows):
            return
        for name in _unused([group.name for group in book.config.groups], groups):
            fix = "check its paths and repos, and that no earlier group takes them"
            yield f"no stored response is in the group {name}", fix
        for name in _unused(list(book.config.people), grouped(book, ["person"]).rows):
            fix = "for the names of machines and addresses, run: tokenbook usage --by machine"
            yield f"no stored response is from the person {name}", fix
        _check_rates(by_group)


def _unused(names: list[str], rows: list[Row]) -> list[str]:
    used = {row.key[0] for row in rows}
    return [name for name in names if name not in used]


def _check_rates(usage: Grouped) -> None:
    for measures in (usage.totals, *(row.measures for row in usage.rows)):
        if measures.bill:
            measures.bill.money.check()
