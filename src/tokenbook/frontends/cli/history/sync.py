"""`sync`: read what is new, without a report."""

from typing import Any

import click

from tokenbook.actions.sync import sync_history
from tokenbook.core.numbers import counted
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import query_of, with_options
from tokenbook.present.data import json_text
from tokenbook.reports.options import PLACES, SOURCE


@with_options(SOURCE, *PLACES)
@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print what was read as JSON.")
def sync(as_json: bool, **given: Any) -> None:
    """Read what is new in the logs into the ledger, tokenbook's database.

    Every report does this first. Claude Code deletes its transcripts after 30 days, so run this
    on a schedule if you may not run a report for that long.
    """
    workspace = console.workspace()
    synced = sync_history(workspace, query_of(workspace, given))
    if as_json:
        read = {key: getattr(synced, key) for key in ("files_read", "bytes_read", "new_responses")}
        click.echo(json_text(read | synced.problems.data()), nl=False)
    else:
        click.echo(
            f"Read {counted(synced.bytes_read, 'byte')} of {counted(synced.files_read, 'file')}:"
            f" {counted(synced.new_responses, 'new response')}."
        )
    console.warn(*synced.problems.warnings())
    if synced.looked_in:
        console.warn(f"found no sessions. {synced.looked_in}")
