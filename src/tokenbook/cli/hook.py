"""`hook`, for the help page. `entry` runs it without Click."""

import click

from tokenbook.cli.entry import run_hook


@click.command()
@click.option("--plugin", is_flag=True, help="Stay silent if `install` has set up the same hooks.")
def hook(plugin: bool) -> None:
    """Answer any Claude Code hook's JSON on stdin. Always exits 0."""
    run_hook(plugin)
