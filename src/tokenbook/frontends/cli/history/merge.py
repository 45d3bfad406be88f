"""`merge`: adds dumps and files of telemetry to the ledger."""

import os
from collections.abc import Sequence

import click

from tokenbook.actions.status_summary import leave_summary
from tokenbook.core import files, paths
from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.history.merge_view import merged_data, merged_lines
from tokenbook.ledger.exchange import merge as merging
from tokenbook.ledger.exchange.dump_format import BadFile, read_dump
from tokenbook.ledger.exchange.event_files import EventFiles, holds_events
from tokenbook.ledger.exchange.shared_folder import SharedFolders
from tokenbook.present.data import json_text


@click.command()
@click.argument(
    "dumps", metavar="FILE|FOLDER...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option("--json", "as_json", is_flag=True, help="Print what was merged as JSON.")
def merge(dumps: Sequence[str], as_json: bool) -> None:
    """Add the history of other machines, or of a backup.

    A FILE is what `tokenbook dump` wrote, or Claude Code's telemetry as OTLP JSON Lines. A response
    counts once, even if you merge it many times. If a dump that you name is damaged or too new,
    nothing changes. If a machine ran `forget` on its own history, that part is removed here too.
    To take out what a merge added, run: tokenbook forget --machine NAME

    In a FOLDER, only the files that have changed are read. If one of them is bad, the others are
    still merged, and the exit code is 1. The next merge tries the bad file again.
    """
    given = [os.path.expanduser(path) for path in dumps]
    places = list(filter(os.path.isdir, given))
    named = [path for path in given if path not in places]
    for path in named:
        _check(path)
    workspace, telemetry = console.workspace(), EventFiles()
    roots = workspace.roots()
    with workspace.for_writing().synced(roots) as (ledger, _):
        folders = SharedFolders(ledger.db, places, workspace.clock())
        merged = merging.merge(ledger, roots, named, telemetry, folders)
        if named or folders.merged:
            leave_summary(workspace, ledger, roots)
    if merged.removed:
        files.remove(paths.audit_file(workspace.home))
    outcome = merged, telemetry, folders if places else None
    if as_json:
        click.echo(json_text(merged_data(*outcome)), nl=False)
    else:
        click.echo("\n".join(map(printable, merged_lines(*outcome))))
    console.warn(*telemetry.warnings())
    if folders.failures:
        console.warn(*(f"{one.reason}. The next merge tries it again." for one in folders.failures))
        raise SystemExit(1)


def _check(path: str) -> None:
    """Reads a dump to its end, so that a bad one is refused before the ledger is opened."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise BadFile(f"{path} is not a file")
    if not holds_events(path):
        for _ in read_dump(path):
            pass
