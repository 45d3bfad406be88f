"""`watch`: the live dashboard."""

import os

import click

from tokenbook.core.errors import TokenbookError
from tokenbook.engine.lookup import enclosing_project, find_project, find_session
from tokenbook.engine.one_session import typed_id
from tokenbook.frontends.cli.console import has_terminal
from tokenbook.frontends.cli.options import ReportOptions, scope_options
from tokenbook.frontends.cli.reports import own_settings, synced_book
from tokenbook.frontends.dashboard.feed import Feed
from tokenbook.reports.graph.chart_option import chart_option


@click.command()
@click.argument("session_id", metavar="[ID]", required=False)
@chart_option("cumulative")
@click.option("--all-projects", is_flag=True, help="Follow the newest session of any project.")
@scope_options
def watch(options: ReportOptions, session_id: str | None, kind: str, all_projects: bool) -> None:
    """A live dashboard, with a session picker and history.

    With no ID it follows the newest session of the current project, or else of all.
    """
    typed = typed_id(options, session_id)
    if not has_terminal():
        raise TokenbookError("the dashboard needs a terminal. For a pipe, use: tokenbook graph")
    # The first sync may be long, so it runs here, with a progress bar and on every core.
    with synced_book(options) as (book, problems):
        session = None if typed is None else find_session(book.view, typed)
        if options.project is not None:
            project: str | None = find_project(book.view, options.project)
        else:
            project = None if all_projects else enclosing_project(book.view, os.getcwd())
        feed = Feed(options.roots, options.zone, own_settings(), project)
        first = feed.detail_in(book, session)
    # Textual is slow to import, and `tokenbook --help` loads this module.
    from tokenbook.frontends.dashboard.app import Dashboard

    Dashboard(feed, first, session, kind).run()
    problems.warn()
