"""`dump` and `merge`: the ledger written out, and other machines' folded in."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import BinaryIO

import click

from tokenbook.analysis.book import Book
from tokenbook.analysis.itemised import Item, items
from tokenbook.analysis.redaction import Redactor, redaction_key
from tokenbook.analysis.threads import named_threads
from tokenbook.cli.console import warn
from tokenbook.cli.options import claude_dir_option, source_option
from tokenbook.cli.output_file import OUTPUT, STDOUT, output_file
from tokenbook.cli.reports import Problems, leave_summary, synced_ledger
from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.ledger import transfer
from tokenbook.ledger.coverage import MACHINE_VARIABLE, bare_name, every_root
from tokenbook.ledger.database import Ledger
from tokenbook.ledger.view import open_view
from tokenbook.pricing.load import load_prices
from tokenbook.render.data import json_text
from tokenbook.sources.dump import read_dump, write_dump
from tokenbook.sources.times import now_ms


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
@source_option("all")
@claude_dir_option
def dump(
    output: str,
    redact: bool,
    machine: str | None,
    sources: Sequence[str],
    claude_dirs: Sequence[str],
) -> None:
    """Write the ledger out, for backup, `merge` or a team.

    A dump holds what reports cover, merged machines included, and no text of a conversation.
    """
    write_rows = _parquet_writer() if output.lower().endswith(".parquet") else None
    roots = every_root(claude_dirs, sources)
    with synced_ledger(roots) as (ledger, synced), open_view(ledger, roots) as view:
        redactor = None
        if redact:
            redactor = Redactor(redaction_key(paths.redaction_key_file()), named_threads(view))
        with output_file(output) as file:
            if write_rows:
                book = Book(view, load_prices(paths.prices_file()), None, now_ms())
                write_rows(file, items(book, machine, redactor))
            else:
                entries = transfer.entries(ledger, view.roots, machine)
                write_dump(file, map(redactor.entry, entries) if redactor else entries)
        written, problems = view.count(), Problems.of(view, synced)
        others = [root.path for number, root in ledger.roots().items() if number not in view.roots]
    if output != STDOUT:
        click.echo(f"Wrote {counted(written, 'response')} to {printable(output)}.")
    problems.warn()
    if others and not (sources or claude_dirs):
        warn(f"left out, as in reports: {', '.join(others)}. Dump them with --claude-dir.")


def _parquet_writer() -> Callable[[BinaryIO, Iterator[Item]], None]:
    try:
        from tokenbook.render.parquet import write_parquet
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
    """Fold in other machines' dumps, or a backup.

    A response counts once, however often and in whatever order it arrives. If any dump is damaged
    or too new, nothing changes. To undo it: tokenbook forget --machine NAME
    """
    files = [os.path.expanduser(path) for path in dumps]
    machines = sorted({name for path in files for name in _machines_in(path)})
    roots = every_root()
    with synced_ledger(roots) as (ledger, _):
        before = _count(ledger)
        transfer.merge(ledger, chain.from_iterable(map(read_dump, files)), roots)
        after = _count(ledger)
        leave_summary(ledger, roots)
    new = max(after - before, 0)
    if as_json:
        merged = {"machines": machines, "new_responses": new, "responses": after}
        click.echo(json_text(merged), nl=False)
    else:
        click.echo(
            f"Merged {printable(', '.join(machines)) or 'an empty dump'}:"
            f" {counted(new, 'new response')}, {after:,} in all."
        )


def _machines_in(path: str) -> set[str]:
    """Reads it to its end, so that a bad dump is refused before the ledger is opened."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise TokenbookError(f"{path} is not a file. Nothing was merged.")
    return {bare_name(entry.directory.machine) for entry in read_dump(path) if entry.directory}


def _count(ledger: Ledger) -> int:
    with open_view(ledger, every_root()) as view:
        return view.count()
