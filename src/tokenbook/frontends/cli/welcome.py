"""`tokenbook` with no command."""

import os

import click

from tokenbook.core.errors import NotFound
from tokenbook.core.text import printable
from tokenbook.engine.book.workspace import Workspace
from tokenbook.frontends.cli import console
from tokenbook.reports.answer import ask
from tokenbook.reports.overview import first_screen
from tokenbook.setup import hooks

_NO_SESSIONS = """\
tokenbook reads your coding agent's logs, so try again after your next prompt.

  tokenbook demo     See what it shows, on a made-up history
  tokenbook doctor   Check the set-up
  tokenbook help     List the commands"""


def welcome() -> None:
    workspace = console.workspace()
    try:
        answer = ask(workspace, first_screen.REPORT, {})
    except NotFound as error:
        raise click.ClickException(f"{printable(str(error))}\n\n{_NO_SESSIONS}") from error
    more = "`tokenbook help` lists the commands."
    if _could_install(workspace):
        more += " `tokenbook install` adds the status line."
    console.echo(f"{answer.text('table', console.terminal_width())}{click.style(more, dim=True)}\n")
    console.warn(*answer.warnings("table"))


def _could_install(workspace: Workspace) -> bool:
    is_set_up = hooks.are_installed(workspace) or hooks.has_plugin(workspace, "tokenbook")
    return os.path.isdir(workspace.settings_dir) and not is_set_up
