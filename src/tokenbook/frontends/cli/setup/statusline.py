"""`statusline`: the same as `claude-statusline`, which starts sooner."""

import click

from tokenbook.statusline.main import main


@click.command()
@click.option(
    "--segments",
    metavar="NAMES",
    multiple=True,
    help="Print only these, such as cache,today, for use in another tool's line.",
)
def statusline(segments: tuple[str, ...]) -> None:
    """Print the status line for Claude Code's JSON on stdin."""
    main([f"--segments={names}" for names in segments])
