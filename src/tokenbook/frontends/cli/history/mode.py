"""`mode`: records a mode of one's own."""

import click

from tokenbook.actions.mode import start_mode
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import Choosing


@click.command()
@click.argument("name", metavar="NAME|off")
@click.option(
    "--session", cls=Choosing, metavar="ID", help="Only for this session. Default: for all."
)
def mode(name: str, session: str | None) -> None:
    """Record that a mode of your own starts now.

    A mode is any way of working, such as asking for short answers. `tokenbook usage --by mode`
    then shows what each mode used.
    """
    start_mode(console.workspace(), name.lower(), session)
    whose = "every session" if session is None else "that session"
    click.echo(f"From now on, the mode of {whose} is {name.lower()}.")
