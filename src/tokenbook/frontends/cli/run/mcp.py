"""`mcp`: the reports, as tools that an agent can call."""

import gc

import click

from tokenbook.frontends.cli import console

_COLLECT_AFTER = 10_000  # objects


@click.command()
def mcp() -> None:
    """Let your agent ask for its own usage, as an MCP server.

    The agent starts this command, and talks to it on stdin and stdout. To set that up in Claude
    Code, run `tokenbook install --mcp`.
    """
    from tokenbook.frontends.mcp.caller import CallerFinder

    workspace = console.workspace()
    callers = CallerFinder(workspace)  # before the slow import, while the session is still the same

    from tokenbook.frontends.mcp.server import run

    if console.has_terminal():
        console.warn(
            "an agent should start this server: see `tokenbook install --mcp`. Ctrl-D stops it."
        )
    gc.set_threshold(_COLLECT_AFTER)  # it runs for as long as the agent does
    run(workspace, callers)
