"""`sync`: read what is new, without a report."""

from collections.abc import Sequence

import click

from tokenbook.core.numbers import counted
from tokenbook.frontends.cli.console import warn
from tokenbook.frontends.cli.options import directory_options, source_option
from tokenbook.frontends.cli.reports import Problems, leave_summary, synced_ledger, where_we_looked
from tokenbook.ledger.coverage import Named, every_root
from tokenbook.ledger.view import open_view
from tokenbook.present.data import json_text


@click.command()
@source_option("all")
@directory_options
@click.option("--json", "as_json", is_flag=True, help="Print what was read as JSON.")
def sync(sources: Sequence[str], named: Sequence[Named], as_json: bool) -> None:
    """Read new transcript lines into the ledger.

    Every report does this first. Run it on a schedule if you may go 30 days without one, since
    Claude Code then deletes its transcripts.
    """
    roots = every_root(named, sources)
    with synced_ledger(roots) as (ledger, synced):
        with open_view(ledger, roots) as view:
            problems = Problems.of(view, synced)
            is_empty = not (view.sessions() or view.sampled_sessions())
        leave_summary(ledger, roots)
    if as_json:
        read = {key: getattr(synced, key) for key in ("files_read", "bytes_read", "new_responses")}
        click.echo(json_text(read | problems.data()), nl=False)
    else:
        click.echo(
            f"Read {counted(synced.bytes_read, 'byte')} of {counted(synced.files_read, 'file')}:"
            f" {counted(synced.new_responses, 'new response')}."
        )
    problems.warn()
    if is_empty:
        warn(f"found no sessions. {where_we_looked(roots)}")
