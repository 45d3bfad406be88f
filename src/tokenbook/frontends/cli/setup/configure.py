"""`configure`: the status line's editor."""

import click

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.book.workspace import Workspace
from tokenbook.frontends.cli import console
from tokenbook.frontends.configure.conf_file import ConfFile
from tokenbook.setup.client_settings import user_settings
from tokenbook.setup.install import has_our_status_line
from tokenbook.statusline.registry import SEGMENTS


@click.command()
def configure() -> None:
    """Choose what the status line shows, with a live preview.

    A segment is one part of the line, such as the cost. The editor saves the segments and the
    style in statusline.conf, and keeps the file's other lines.
    """
    workspace = console.workspace()
    path = paths.settings_file(workspace.settings_dir)
    if not console.has_terminal():
        raise TokenbookError(
            f"the editor needs a terminal. Run `tokenbook configure` in one, or edit {path}"
            " yourself. A line such as `segments = context cost / cache today` chooses what is"
            " shown. `style = labelled` or `style = context-stats` chooses the words."
            f" The segments are: {', '.join(SEGMENTS)}."
        )
    # Textual is slow to import, and `tokenbook --help` loads this module.
    from tokenbook.frontends.configure.app import Editor

    editor = Editor(ConfFile(path), workspace.clock)
    editor.run()
    if not editor.has_saved:
        click.echo("Nothing was changed.")
    elif _is_installed(workspace):
        click.echo(f"Saved in {printable(path)}. Claude Code shows it with the next message.")
    else:
        click.echo(f"Saved in {printable(path)}. To see it in Claude Code, run: tokenbook install")


def _is_installed(workspace: Workspace) -> bool:
    try:
        return has_our_status_line(workspace, user_settings(workspace).document)
    except (TokenbookError, OSError):
        return False  # `install` explains that
