"""`mode`: records a mode of one's own."""

import re

import click

from tokenbook.core.errors import BadInput, NotFound
from tokenbook.engine.book.problems import where_we_looked
from tokenbook.engine.keys.lookup import find_session
from tokenbook.engine.keys.modes import UNKNOWN_MODE
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import Choosing
from tokenbook.ledger.read.view import open_view
from tokenbook.ledger.sync.own_modes import record_mode
from tokenbook.sources.source import MODES

_NAME = re.compile(r"\w[\w.+-]{0,63}")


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
    name, workspace = name.lower(), console.workspace()
    if not _NAME.fullmatch(name) or name == UNKNOWN_MODE:
        raise BadInput(
            "use up to 64 letters, digits and .+-_ for the name. It cannot be `unknown`.", "NAME"
        )
    roots, now = workspace.roots(needs=MODES), workspace.clock()
    with workspace.for_writing().synced(roots) as (ledger, _):
        try:
            with open_view(ledger, roots) as view:
                chosen = "" if session is None else find_session(view, session)
        except NotFound as error:
            raise NotFound(f"{error}. {where_we_looked(roots)}") from error
        record_mode(ledger, roots[0], chosen, now, name)
    whose = "that session" if chosen else "every session"
    click.echo(f"From now on, the mode of {whose} is {name}.")
