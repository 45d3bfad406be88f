"""`budget`: each budget, against what has been used."""

import os

import click

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.lookup import find_project, find_session, newest_here, newest_session
from tokenbook.frontends.cli.hook_call import hook_call
from tokenbook.frontends.cli.options import ReportOptions, format_options, scope_options
from tokenbook.frontends.cli.reports import own_settings, show_report, synced_book
from tokenbook.reports.budget.compute import budget_states
from tokenbook.reports.budget.view import budget_output


@click.command()
@click.option("--check", is_flag=True, help="Exit 1 if a budget is exceeded.")
@format_options()
@scope_options
def budget(options: ReportOptions, check: bool) -> None:
    """Each budget in statusline.conf, against what has been used.

    --session and --project choose the session; a day and a month always cover every session.
    """
    path, call = paths.settings_file(paths.claude_dir()), hook_call()
    for line, key, what in own_settings().mistakes:
        if key.startswith("budget"):  # a mistyped budget must not pass for one that is kept
            raise TokenbookError(f"{path}:{line}: {what}")
    with synced_book(options) as (book, problems):
        if options.session is not None:
            session: str | None = find_session(book.view, options.session)
        elif options.project is not None:
            session = newest_session(book.view, find_project(book.view, options.project))
        else:
            session = (
                call.session if call and call.session else newest_here(book.view, os.getcwd())[0]
            )
        states = budget_states(book, session)
    show_report(budget_output(states, path), problems, options.form)
    click.get_current_context().exit(int(check and any(one.exceeded for one in states)))
