"""`forget`: remove a session, a project, a machine or a directory from the ledger."""

from typing import Any

import click

from tokenbook.actions.forget import Forgetting, forget_directories, forget_machine, forget_part
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import Choosing, query_of, with_options
from tokenbook.reports.options import PLACES


@with_options(*PLACES)
@click.command()
@click.option(
    "--session",
    cls=Choosing,
    metavar="ID",
    help="Forget this session, by its id or the start of it.",
)
@click.option(
    "--project", cls=Choosing, metavar="PATH", help="Forget this project, by path or name."
)
@click.option(
    "--machine", cls=Choosing, metavar="NAME", help="Forget all that was merged from this machine."
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(machine: str | None, yes: bool, **given: Any) -> None:
    """Remove a session, project, machine or directory from your history.

    --dir or --claude-dir alone forgets that whole directory. The agent's logs are never changed. A
    forgotten session or project stays forgotten even if its logs are still on disk, but new
    activity counts. If you forget a part of your own history, it is also removed for anyone who
    merges your next dump.
    """
    workspace = console.workspace()
    query = query_of(workspace, given)
    confirm = (lambda _: None) if yes else _ask
    if len(query.where) > 1:
        raise click.UsageError("Give --session or --project, not both.")
    if machine is not None:
        if query.where or query.directories:
            raise click.UsageError("Give --machine alone.")
        gone = forget_machine(workspace, machine, confirm)
    elif query.where:
        gone = forget_part(workspace, query, confirm)
    elif query.directories:
        gone = forget_directories(workspace, query, confirm)
    else:
        raise click.UsageError(
            "Say what to forget: --session, --project, --machine, --dir or --claude-dir."
        )
    click.echo(printable(" ".join([f"Forgot {_described(gone)}.", *gone.remarks])))


def _described(going: Forgetting) -> str:
    return f"{counted(going.responses, 'response')} of {printable(going.name)}"


def _ask(going: Forgetting) -> None:
    for remark in going.remarks:
        click.echo(printable(remark), err=True)
    click.confirm(f"Forget {_described(going)}? (--yes skips this question)", abort=True, err=True)
