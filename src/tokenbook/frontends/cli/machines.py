"""`dump` and `merge`: the ledger written out, and other machines' folded in."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

import click

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.engine.itemised import Item, items
from tokenbook.engine.opening import book_of
from tokenbook.engine.redaction.redactor import Redactor, redaction_key
from tokenbook.engine.status_summary import leave_summary
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.output_file import OUTPUT, STDOUT, output_file
from tokenbook.frontends.cli.parameters import query_of, with_options
from tokenbook.ledger import transfer
from tokenbook.ledger.coverage import bare_name
from tokenbook.ledger.directories import stored_directories
from tokenbook.ledger.dump import read_dump, write_dump
from tokenbook.ledger.event_files import EventFiles, holds_events
from tokenbook.ledger.identity import MACHINE_VARIABLE
from tokenbook.present.data import json_text
from tokenbook.reports.options import PLACES, SOURCE

_NAMED = 20  # machines, in a sentence


@with_options(SOURCE, *PLACES)
@click.command()
@click.option(
    "-o",
    "--output",
    required=True,
    type=OUTPUT,
    metavar="FILE",
    help="Where to write; - for stdout. FILE.parquet gets one priced row per response.",
)
@click.option("--redact", is_flag=True, help="Replace machine, project, branch and other names.")
@click.option(
    "--machine",
    metavar="NAME",
    help=f"This machine's name. Default: ${MACHINE_VARIABLE}, else its host name.",
)
def dump(output: str, redact: bool, machine: str | None, **given: Any) -> None:
    """Write the ledger out, for backup, `merge` or a team.

    A dump holds what reports cover, merged machines included, and no text of a conversation.
    """
    write_rows = _parquet_writer() if output.lower().endswith(".parquet") else None
    workspace = console.workspace()
    query = query_of(workspace, given)
    roots = workspace.roots(query)
    with workspace.synced(roots) as (ledger, synced):
        left_out = [] if query.where or query.directories else stored_directories(ledger, roots)
        with book_of(workspace, ledger, query, roots, synced) as book, output_file(output) as file:
            redactor = None
            if redact:
                key = redaction_key(paths.redaction_key_file(workspace.home))
                redactor = Redactor(key, book.threads.of_sessions())
            if write_rows:
                write_rows(file, items(book, machine, redactor))
            else:
                entries = transfer.entries(ledger, book.view.roots, machine)
                write_dump(file, map(redactor.entry, entries) if redactor else entries)
            written = book.view.count()
    if output != STDOUT:
        click.echo(f"Wrote {counted(written, 'response')} to {printable(output)}.")
    console.warn(*book.problems.warnings())
    for one in left_out:
        if one.left_out:
            option = shlex.quote(f"{one.source}={one.path}")
            console.warn(
                f"left out, as in reports: {counted(one.left_out, 'response')} from {one.path}."
                f" Dump them with --dir {option}."
            )


def _parquet_writer() -> Callable[[BinaryIO, Iterator[Item]], None]:
    try:
        from tokenbook.frontends.cli.parquet import write_parquet
    except ImportError as error:
        raise TokenbookError(
            f"Parquet needs the `parquet` extra ({error}). In a clone: pip install '.[parquet]';"
            " or: pipx inject tokenbook pyarrow"
        ) from error
    return write_parquet


@click.command()
@click.argument(
    "dumps", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option("--json", "as_json", is_flag=True, help="Print what was merged as JSON.")
def merge(dumps: Sequence[str], as_json: bool) -> None:
    """Fold in other machines' dumps, a backup, or Claude Code's telemetry as OTLP JSON Lines.

    A response counts once, however often and in whatever order it arrives. If any dump is damaged
    or too new, nothing changes. What a dump's machine forgot of its own history is removed here
    too. To take out what a merge added: tokenbook forget --machine NAME
    """
    given = [os.path.expanduser(path) for path in dumps]
    telemetry = EventFiles(list(filter(holds_events, given)))
    given = [path for path in given if path not in telemetry.paths]
    named = {name for path in given for name in _machines_in(path)}
    workspace = console.workspace()
    roots = workspace.roots()
    with workspace.for_writing().synced(roots) as (ledger, _):
        dumped = chain.from_iterable(map(read_dump, given))
        merged = transfer.merge(ledger, dumped, roots, telemetry.events())
        leave_summary(workspace, ledger, roots)
    if merged.removed:
        files.remove(paths.audit_file(workspace.home))
    machines = sorted(named | telemetry.machines)
    if as_json:
        read = {"events": telemetry.count, "unreadable": telemetry.unreadable}
        data = {"machines": machines, **_merged_data(merged)} | (read if telemetry.paths else {})
        click.echo(json_text(data), nl=False)
    else:
        empty = "an empty dump" if given else "no event of Claude Code's requests"
        click.echo("\n".join(map(printable, _merged_lines(machines or [empty], merged))))
    console.warn(*telemetry.warnings())


def _merged_data(merged: transfer.Merged) -> dict[str, object]:
    return {
        "new_responses": merged.new,
        "responses": merged.responses,
        "removed_responses": merged.removed,
        "removed_local_responses": merged.removed_here,
        "removed_from_sessions": merged.removed_sessions,
        "kept_forgotten_responses": merged.kept,
    }


def _merged_lines(machines: list[str], merged: transfer.Merged) -> Iterator[str]:
    more = f" and {len(machines) - _NAMED:,} more" * (len(machines) > _NAMED)
    yield (
        f"Merged {', '.join(machines[:_NAMED])}{more}:"
        f" {counted(merged.new, 'new response')}, {merged.responses:,} in all."
    )
    if merged.removed:
        here = f" This machine had read {merged.removed_here:,} of them from its own logs."
        yield (
            f"Removed {counted(merged.removed, 'response')} of"
            f" {counted(len(merged.removed_sessions), 'session')}, forgotten on the machine that"
            f" they came from.{here if merged.removed_here else ''}"
        )
    if merged.kept:
        yield (
            f"Kept {counted(merged.kept, 'response')} that a dump of format 1 calls forgotten,"
            " since it does not say whose it is. `tokenbook forget` removes them."
        )


def _machines_in(path: str) -> set[str]:
    """Reads it to its end, so that a bad dump is refused before the ledger is opened."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise TokenbookError(f"{path} is not a file. Nothing was merged.")
    return {bare_name(entry.directory.machine) for entry in read_dump(path) if entry.directory}
