"""`dump`: writes the ledger to a file, for a backup, another machine or a team."""

from functools import partial
from typing import Any

import click

from tokenbook.actions.dump import MACHINE_VARIABLE, DumpRequest, dump_history
from tokenbook.actions.replaced_dump import PLAIN, REDACTED, TEAM
from tokenbook.core.errors import BadInput
from tokenbook.core.numbers import counted
from tokenbook.core.text import encodable, printable
from tokenbook.engine.totals.filters import WHOSE_WORK
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.output_file import output_file
from tokenbook.frontends.cli.parameters import OUTPUT, STDOUT, query_of, with_options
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
    help=f"With --team: only this {', '.join(WHOSE_WORK[:-1])} or {WHOSE_WORK[-1]}."
    " Repeat it for more.",
)
@click.option(
    "--replace", is_flag=True, help="Drop whatever the dump that is already in FILE holds."
)
def dump(
    output: str,
    redact: bool,
    machine: str | None,
    team: bool,
    person: str | None,
    replace: bool,
    **given: Any,
) -> None:
    """Save your history to a file, as a backup or for `merge` on another machine.

    This file, a dump, holds all that reports cover, with the machines that you have merged. It
    holds no text of a conversation. If FILE is an earlier dump, none of its responses is lost,
    unless you forgot it.
    """
    if team and redact:
        raise BadInput("--team keeps people and repos, and --redact hides them. Give one.")
    if not team and (given["since"] or given["where"]):
        raise BadInput("--since and --where need --team. Any other dump has the whole history.")
    if person is not None and not person.strip():
        raise BadInput("The name is empty.", "--person")
    workspace = console.workspace()
    request = DumpRequest(
        None if output == STDOUT else output,
        query_of(workspace, given),
        TEAM if team else REDACTED if redact else PLAIN,
        machine or "",
        encodable(person or "").strip(),
        may_drop=replace,
    )
    dumped = dump_history(workspace, request, partial(output_file, is_shared=team))
    if dumped.output:
        owner = f" of {dumped.owner}" if team else ""
        written = counted(dumped.responses, "response")
        click.echo(printable(f"Wrote {written}{owner} to {dumped.output}."))
    console.warn(*dumped.warnings)
