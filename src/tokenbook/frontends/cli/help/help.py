"""`help`: the list of commands, one command's help, or the glossary."""

from collections.abc import Sequence

import click

from tokenbook.frontends.cli.help.pages import Door, help_text

_ABOUT = (
    "What your coding agent used, what it cost, and what to change. With no command, it shows the"
    " current session, and the cost of today and of this month."
)


@click.command()
@click.argument("topic", nargs=-1, metavar="[COMMAND|WORD]")
@click.pass_context
def help(context: click.Context, topic: Sequence[str]) -> None:
    """List the commands, or explain one command or word.

    `help glossary` explains all the words and marks that reports use.
    """
    click.echo(help_text(command_line(context.find_root()), topic))


def command_line(root: click.Context) -> Door:
    group = root.command
    assert isinstance(group, click.Group)

    def command(name: str) -> click.Command:
        found = group.get_command(root, name)
        assert found
        return found

    width = root.make_formatter().width
    return Door("tokenbook", _ABOUT, group.list_commands(root), command, width)
