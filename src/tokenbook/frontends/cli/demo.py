"""`demo`: any report, on a made-up history in a temporary directory."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from tokenbook.frontends.cli.console import warn
from tokenbook.frontends.cli.demo_history import write_history
from tokenbook.sources import places
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.times import now_ms

_TOUR = (["session", "--project", "shop"], ["daily", "--since", "7d"], ["projects"])


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def demo(context: click.Context, command: Sequence[str]) -> None:
    """Try tokenbook on a made-up history.

    Shows a few reports, or runs COMMAND, as in `tokenbook demo usage --by agent`. None of your
    data is read or written.
    """
    tokenbook = context.find_root().command
    with tempfile.TemporaryDirectory(prefix="tokenbook-demo-") as scratch:
        folders = {one.variable: os.path.join(scratch, one.name) for one in SOURCES.values()}
        folders |= dict.fromkeys(places.VARIABLES, os.path.join(scratch, "home"))
        warn("this history is made up; none of your data is read or written.")
        with _environment(**folders, TOKENBOOK_HOME=os.path.join(scratch, "data")):
            write_history(folders[CLAUDE.variable], now_ms())
            for args in [list(command)] if command else _TOUR:
                if not command:
                    click.echo(f"\n$ tokenbook {' '.join(args)}\n")
                with tokenbook.make_context("tokenbook", list(args)) as inner:
                    tokenbook.invoke(inner)


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
