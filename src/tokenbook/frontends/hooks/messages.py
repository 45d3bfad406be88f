"""What hooks tell the user by themselves. Each imports its reports only when it needs them."""

from tokenbook.core import budgets, files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import BUDGETS, Workspace
from tokenbook.engine.keys.lookup import newest_here
from tokenbook.engine.opening.opening import book_of, open_book
from tokenbook.frontends.hooks.warned import is_news
from tokenbook.sources.source import STATUS_LINE


def budget_warnings(workspace: Workspace) -> list[str]:
    from tokenbook.analysis.budgets import set_aside_bad_config, whose
    from tokenbook.reports.budget.compute import budget_states
    from tokenbook.reports.budget.view import budget_warning

    settings, roots = workspace.settings(), workspace.roots(needs=BUDGETS)
    is_in_config = budgets.config_may_have_budgets(workspace.home)
    needs_all = is_in_config or any(settings[f"budget_{period}"] for period in budgets.CALENDAR)
    session = (workspace.caller and workspace.caller.session) or None
    with (
        workspace.synced(roots, is_callers_enough=not needs_all) as (ledger, synced),
        book_of(workspace, ledger, Query(), roots, synced) as book,
    ):
        mistake = set_aside_bad_config(book)
        states = budget_states(book, session)
    live, lines = paths.live_dir(workspace.settings_dir, workspace.home), []
    for one in states:
        # A session that it does not concern must not use up the one warning.
        if not one.exceeded or budgets.concerns(one.audience, session or "", workspace.cwd):
            subject = f"{one.name} {one.subject} {one.limit} {whose(one.where)}".rstrip()
            lines += [budget_warning(one)] if is_news(live, subject, one.exceeded) else []
    if mistake and is_in_config:
        saved = files.modified(paths.config_file(workspace.home))
        if is_news(live, f"config {saved}", True):
            lines.append(f"the budgets in config.toml are not being checked. {mistake}")
    return [f"tokenbook: {line}" for line in lines]


def start_summary(workspace: Workspace) -> list[str]:
    from tokenbook.analysis.budgets import set_aside_bad_config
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
            return lines
    except TokenbookError as error:
        return [f"tokenbook: {error}"]
