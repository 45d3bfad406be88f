"""`hook`, for the help page. `__main__` runs it without Click."""

import click

from tokenbook.__main__ import run_hook


@click.command()
@click.option("--plugin", is_flag=True, help="Stay silent if `install` has set up the same hooks.")
def hook(plugin: bool) -> None:
    """Answer any Claude Code hook's JSON on stdin. Always exits 0."""
    run_hook(plugin)
