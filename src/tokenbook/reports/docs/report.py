"""`docs`: the size of the memory and documentation files that a session loads."""

import os
from collections.abc import Sequence

import click

from tokenbook.engine.lookup import find_session, newest_here
from tokenbook.frontends.cli.options import (
    claude_roots,
    default_options,
    directory_options,
    format_options,
)
from tokenbook.frontends.cli.reports import show_report, synced_book
from tokenbook.ledger.coverage import Named
from tokenbook.reports.docs.compute import memory
from tokenbook.reports.docs.view import memory_output


@click.command()
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False),
    default=".",
    help="Default: the current directory.",
)
@click.option(
    "--session", metavar="ID", help="Whose first request to show. Default: the newest here."
)
@directory_options
@format_options()
def docs(project: str, session: str | None, named: Sequence[Named], form: str) -> None:
    """The size of the memory and documentation files in use."""
    options, directory = (
        default_options()._replace(roots=claude_roots(named)),
        os.path.realpath(project),
    )
    with synced_book(options) as (book, problems):
        newest, is_here = newest_here(book.view, directory)
        chosen = (
            find_session(book.view, session) if session is not None else newest if is_here else None
        )
        found = memory(book, options.roots[0].path, directory, chosen)
    show_report(memory_output(found), problems, form)
