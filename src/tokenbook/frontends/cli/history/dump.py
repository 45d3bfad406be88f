"""`dump`: writes the ledger to a file, for a backup, another machine or a team."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import click

from tokenbook.actions.dump_contents import Contents
from tokenbook.actions.parquet_rows import Item
from tokenbook.actions.team_dump import FILTERS, own_history
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import encodable, printable
from tokenbook.engine.keys.people import name_own_machine
from tokenbook.engine.opening.opening import book_of
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.output_file import output_file
from tokenbook.frontends.cli.parameters import OUTPUT, STDOUT, query_of, with_options
from tokenbook.ledger.db.database import Ledger
from tokenbook.ledger.directories import stored_directories
from tokenbook.ledger.exchange.dump_format import write_dump
from tokenbook.ledger.roots.coverage import bare_name, this_machine
from tokenbook.ledger.roots.identity import MACHINE_VARIABLE, ledger_id
from tokenbook.reports.options import PLACES, SOURCE, Option

_SINCE = Option(
    "since",
    "--since",
    "With --team: only sessions active since a date, or a time such as 30d.",
    "WHEN",
)


@with_options(_SINCE, SOURCE, *PLACES)
@click.command()
@click.option(
    "-o",
    "--output",
    required=True,
    type=OUTPUT,
    metavar="FILE",
    help="Where to write, or - for stdout. A .parquet file gets one row for each response."
    " With --team, it may be a folder.",
)
@click.option("--redact", is_flag=True, help="Replace machine, project, branch and other names.")
@click.option(
    "--machine",
    metavar="NAME",
    help=f"This machine's name. Default: ${MACHINE_VARIABLE}, or else its host name.",
)
@click.option(
    "--team",
    is_flag=True,
    help="For colleagues: only this machine's usage, with its person, repos and pull requests,"
    " and without titles, paths or other names.",
)
@click.option(
    "--person",
    metavar="NAME",
    help="Who uses this machine. Default: the name under [people] in config.toml.",
)
@click.option(
    "--where",
    metavar="KEY=VALUE",
    multiple=True,
    help=f"With --team: only this {', '.join(FILTERS[:-1])} or {FILTERS[-1]}. Repeat it for more.",
)
def dump(
    output: str, redact: bool, machine: str | None, team: bool, person: str | None, **given: Any
) -> None:
    """Save your history to a file, as a backup or for `merge` on another machine.

    This file, a dump, holds all that reports cover, with the machines that you have merged. It
    holds no text of a conversation.
    """
    if team and redact:
        raise BadInput("--team keeps people and repos, and --redact hides them. Give one.")
    if not team and (given["since"] or given["where"]):
        raise BadInput("--since and --where need --team. Any other dump has the whole history.")
    if person is not None and not person.strip():
        raise BadInput("The name is empty.", "--person")
    write_rows = _parquet_writer() if output.lower().endswith(".parquet") else None
    workspace = console.workspace()
    query = query_of(workspace, given)
    roots = workspace.roots(query)
    with workspace.synced(roots) as (ledger, synced):
        is_narrowed = team or query.where or query.directories
        left_out = [] if is_narrowed else stored_directories(ledger, roots)
        if team:
            roots = own_history(ledger, roots)
        with book_of(workspace, ledger, query, roots, synced) as book:
            # Only now, since the name must not change what is covered.
            ledger.machine = machine or ledger.machine
            output = _team_file(output, ledger) if team else output
            whose = name_own_machine(book, this_machine(ledger), encodable(person or "").strip())
            contents = Contents(book, ledger, whose, redact, team)
            with output_file(output, is_shared=team) as file:
                if write_rows:
                    write_rows(file, contents.rows())
                else:
                    write_dump(file, contents.entries())
            written = contents.count()
        owner = f" of {whose or bare_name(this_machine(ledger))}" * team
    if output != STDOUT:
        click.echo(printable(f"Wrote {counted(written, 'response')}{owner} to {output}."))
    console.warn(*book.problems.warnings())
    for one in left_out:
        if one.left_out:
            option = shlex.quote(f"{one.source}={one.path}")
            console.warn(
                f"left out, as in reports: {counted(one.left_out, 'response')} from {one.path}."
                f" Dump them with --dir {option}."
            )


def _team_file(typed: str, ledger: Ledger) -> str:
    """In a folder, a name that is the same each time, and that no colleague's file has."""
    if typed != STDOUT and os.path.isdir(os.path.expanduser(typed)):
        machine = re.sub(r"\W+", "-", bare_name(this_machine(ledger)))[:40].strip("-")
        return os.path.join(typed, f"{machine or 'machine'}-{ledger_id(ledger)[-6:]}.jsonl")
    if typed.endswith(("/", os.sep)):
        raise TokenbookError(f"cannot write to {typed}: there is no such folder. Is it mounted?")
    return typed


def _parquet_writer() -> Callable[[BinaryIO, Iterator[Item]], None]:
    try:
        from tokenbook.actions.parquet import write_parquet
    except ImportError as error:
        raise TokenbookError(
            f"Parquet needs the `parquet` extra ({error})."
            " In a clone, run: pip install '.[parquet]'."
            " With pipx, run: pipx inject tokenbook pyarrow"
        ) from error
    return write_parquet
