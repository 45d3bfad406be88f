"""What in a valid `config.toml` does not fit the ledger, and so is probably a mistake."""

import os
from collections.abc import Iterator

from tokenbook.core import paths
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import Grouped, Row, grouped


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
            yield f"no response so far is in the group {name}", fix
        for name in _unused(list(book.config.people), grouped(book, ["person"]).rows):
            fix = "for the names of machines and addresses, run: tokenbook usage --by machine"
            yield f"no response so far is from the person {name}", fix
        _check_rates(by_group)


def _unused(names: list[str], rows: list[Row]) -> list[str]:
    used = {row.key[0] for row in rows}
    return [name for name in names if name not in used]


def _check_rates(usage: Grouped) -> None:
    for measures in (usage.totals, *(row.measures for row in usage.rows)):
        if measures.bill:
            measures.bill.money.check()
