"""`statusline`: the same as `claude-statusline`, which starts sooner."""

import click

from tokenbook.statusline.main import main


@click.command()
def statusline() -> None:
    """Print the status line for Claude Code's JSON on stdin."""
    main()
