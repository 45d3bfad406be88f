"""What hooks tell the user unasked. Each imports its reports only when it has work to do."""

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.lookup import newest_here
from tokenbook.engine.opening import book_of, open_book
from tokenbook.engine.query import Query
from tokenbook.engine.workspace import BUDGETS, Workspace
from tokenbook.frontends.hooks.warned import is_news
from tokenbook.sources.source import STATUS_LINE


def budget_warnings(workspace: Workspace) -> list[str]:
    from tokenbook.reports.budget.compute import budget_states
    from tokenbook.reports.budget.view import budget_warning

    settings, roots = workspace.settings(), workspace.roots(needs=BUDGETS)
    is_callers_enough = not (settings["budget_day"] or settings["budget_month"])
    with (
        workspace.synced(roots, is_callers_enough) as (ledger, synced),
        book_of(workspace, ledger, Query(), roots, synced) as book,
    ):
        states = budget_states(book, (workspace.caller and workspace.caller.session) or None)
    live = paths.live_dir(workspace.settings_dir, workspace.home)
    return [
        f"tokenbook: {budget_warning(one)}"
        for one in states
        if is_news(live, f"{one.name} {one.subject} {one.limit}", one.exceeded)
    ]


def start_summary(workspace: Workspace) -> list[str]:
    from tokenbook.reports.docs.compute import memory
    from tokenbook.reports.docs.view import memory_line
    from tokenbook.reports.session.compute import session_report
    from tokenbook.reports.session.view import session_line

    try:
        with open_book(workspace, needs=STATUS_LINE) as book:
            newest, is_here = newest_here(book)
            last = newest if is_here else None
            found = memory(book, workspace.settings_dir, workspace.cwd, last)
            lines = [memory_line(found)]
            if last:
                report = session_report(book.only("session", last))
                lines.append(session_line(report, found.start_up))
            return lines
    except TokenbookError as error:
        return [f"tokenbook: {error}"]
