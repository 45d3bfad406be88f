"""`watch`: the live dashboard."""

import os
from typing import Any

import click

from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.engine.book.query import typed_query
from tokenbook.engine.keys.projects import enclosing_project
from tokenbook.engine.opening.opening import open_book
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import with_options
from tokenbook.frontends.dashboard.feed import SCOPE, Feed
from tokenbook.reports.graph.charts import chart_option
from tokenbook.reports.options import ID, PLACES, PROJECT, SESSION, SOURCE, TIMEZONE, read_options

_OPTIONS = (ID, chart_option("cumulative"), TIMEZONE, PROJECT, SESSION, SOURCE, *PLACES)


@with_options(*_OPTIONS)
@click.command()
@click.option("--all-projects", is_flag=True, help="Follow the newest session of any project.")
def watch(all_projects: bool, **given: Any) -> None:
    """A live dashboard, with a session picker and history.

    With no ID, it follows the newest session of the current project. Outside a project, it
    follows the newest session of all.
    """
    workspace, values = console.workspace(), read_options(_OPTIONS, given)
    kind = values.pop("type")
    query = typed_query(workspace.clock(), **values)
    if len(query.where.keys() - {"source"}) > 1:
        raise BadInput("Give only one of ID, --session and --project.")
    if not console.has_terminal():
        raise TokenbookError(
            "the dashboard needs a terminal. To print the charts instead, run: tokenbook graph"
        )
    # The first sync may be long, so it runs here, with a progress bar and on every core.
    with open_book(workspace, query) as book:
        session, projects = book.query.session, book.query.where.get("project", ())
        if not (projects or all_projects) and (here := enclosing_project(book, workspace.cwd)):
            projects = (here,)
    feed = Feed(workspace, {one.name: given.get(one.name) for one in SCOPE}, projects)
    first = feed.detail(session)
    # Textual is slow to import, and `tokenbook --help` loads this module.
    from tokenbook.frontends.dashboard.app import Dashboard

    if click.get_current_context().color is False:
        os.environ["NO_COLOR"] = "1"  # Textual has no other switch for it
    Dashboard(feed, first, session, kind).run()
    for warning in book.problems.warnings():
        console.warn(warning)
