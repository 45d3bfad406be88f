"""`statusline` and `hook`, for their help pages. `__main__` mostly runs them without Click."""

import click

from tokenbook.frontends.hooks.event import CLAUDE
from tokenbook.frontends.hooks.main import respond
from tokenbook.statusline.main import main


@click.command()
@click.option(
    "--segments",
    metavar="NAMES",
    multiple=True,
    help="Print only these, such as cache,today, for use in another tool's line.",
)
@click.option("--agent", type=click.Choice(["codex"]), help="Serve the line to Codex instead.")
def statusline(segments: tuple[str, ...], agent: str | None) -> None:
    """Print the status line for Claude Code's JSON on stdin."""
    if agent:
        from tokenbook.frontends.hooks.codex_line import serve

        serve()
    else:
        main([f"--segments={names}" for names in segments])


@click.command()
@click.option("--plugin", is_flag=True, help="Stay silent if `install` has set up the same hooks.")
@click.option(
    "--agent",
    type=click.Choice([CLAUDE, "codex", "opencode"]),
    default=CLAUDE,
    help="Whose hook it is. Default: claude.",
)
def hook(plugin: bool, agent: str) -> None:
    """Answer any hook's JSON on stdin. Always exits 0."""
    respond(plugin, agent)
