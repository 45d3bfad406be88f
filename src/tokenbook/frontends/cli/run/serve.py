"""`serve`: the site."""

import gc
import sys

import click

from tokenbook.frontends.cli import console

_COLLECT_AFTER = 10_000  # objects
_TURN_SECONDS = 0.0001


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port; 0 picks a free one. Default: 8642, or a free one if that is in use.",
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.option(
    "--otlp", is_flag=True, help="Also receive Claude Code's telemetry: see `install --telemetry`."
)
def serve(port: int | None, no_open: bool, otlp: bool) -> None:
    """Explore your usage in the browser, as it happens.

    Prints its address, and runs until Ctrl-C. It listens on this machine only, and nobody can
    open it without that address.
    """
    from tokenbook.frontends.web.server import run

    def announce(address: str) -> None:
        click.echo(address)
        console.warn("serving on this machine only. Keep the address private. Ctrl-C stops it.")

    gc.set_threshold(_COLLECT_AFTER)  # unlike other commands, this one runs for days
    # A thread gives up its turn at every row that it reads. At Python's usual 5 ms a turn, a
    # request would crawl while the advice is being worked out.
    sys.setswitchinterval(_TURN_SECONDS)
    workspace = console.workspace().outside_any_shell()
    run(workspace, port, not no_open, announce, console.warn if otlp else None)
