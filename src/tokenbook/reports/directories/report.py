"""`directories`: where the ledger's history came from."""

import click

from tokenbook.frontends.cli.options import format_options
from tokenbook.frontends.cli.reports import Problems, show_report, synced_ledger
from tokenbook.ledger.coverage import every_root
from tokenbook.ledger.directories import stored_directories
from tokenbook.ledger.view import open_view
from tokenbook.reports.directories.view import directories_output


@click.command()
@format_options()
def directories(form: str) -> None:
    """The directories that the ledger has history from.

    Shows which of them reports cover. Reach any other with --dir SOURCE=PATH.
    """
    roots = every_root()
    with synced_ledger(roots) as (ledger, synced):
        stored = stored_directories(ledger, roots)
        with open_view(ledger, roots) as view:
            problems = Problems.of(view, synced)
    show_report(directories_output(stored), problems, form)
