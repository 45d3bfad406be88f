"""`demo`: any report, on a made-up history in a temporary directory."""

import os
import tempfile
from collections.abc import Sequence

import click

from tokenbook.agent_settings.claude import MANAGED_VARIABLE
from tokenbook.demo.commits import add_commits
from tokenbook.demo.history import write_history
from tokenbook.engine.book.workspace import Root, Workspace
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.commands import COMMANDS, command_first
from tokenbook.sources.registry import CLAUDE, SOURCES, variables

_TOUR = (["session", "--project", "shop"], ["daily", "--since", "7d"], ["projects"])


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def demo(context: click.Context, command: Sequence[str]) -> None:
    """Try tokenbook on a made-up history.

    Shows a few reports, or runs COMMAND, as in `tokenbook demo usage --by agent`. None of your
    data is read or written, so commands such as `install` and `doctor` do not work here.
    """
    tokenbook = context.find_root().command
    name = command_first(list(command))[0] if command else ""
    if name in COMMANDS and COMMANDS[name].uses_own_setup:
        raise click.UsageError(f"`{name}` uses your own set-up. Run it without `demo`.")
    with tempfile.TemporaryDirectory(prefix="tokenbook-demo-") as scratch:
        workspace = _moved(console.workspace(), os.path.realpath(scratch))
        console.warn("this history is made up; none of your data is read or written.")
        write_history(workspace.settings_dir, workspace.home, workspace.clock())
        add_commits(workspace)
        for args in [list(command)] if command else _TOUR:
            if not command:
                click.echo(f"\n$ tokenbook {' '.join(args)}\n")
            with tokenbook.make_context("tokenbook", list(args), obj=workspace) as inner:
                tokenbook.invoke(inner)


def _moved(own: Workspace, scratch: str) -> Workspace:
    """With every folder of the user's replaced by one in `scratch`."""
    data = os.path.join(scratch, "data")
    roots = {name: Root(name, os.path.join(scratch, name), with_merged=True) for name in SOURCES}
    moved = dict.fromkeys(variables(), os.path.join(scratch, "home"))
    moved |= {SOURCES[name].variable: root.path for name, root in roots.items()}
    moved[MANAGED_VARIABLE] = os.path.join(scratch, "managed")
    os.mkdir(os.path.join(scratch, ".git"))  # so that `apply --project` looks no further up
    return own.changed(
        home=data,
        settings_dir=roots[CLAUDE.name].path,
        own_roots=roots,
        cwd=scratch,
        environ={
            **own.environ,
            **moved,
            "TOKENBOOK_HOME": data,
            "GITHUB_ACTIONS": "",
            "GITLAB_CI": "",
        },
    ).outside_any_shell()
