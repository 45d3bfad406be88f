"""`help`: the list of commands, one command's help, or the glossary."""

from collections.abc import Sequence

import click

from tokenbook.frontends.cli.help.pages import CommandLine, help_text

_ABOUT = (
    "What your coding agent used, what it cost, and what to change. With no command, it shows"
    " your limits, what you have spent, and one thing to do."
)


@click.command()
@click.argument("topic", nargs=-1, metavar="[COMMAND|WORD]")
@click.pass_context
def help(context: click.Context, topic: Sequence[str]) -> None:
    """List the commands, or explain one command or word.

    `help all` lists every command. `help glossary` explains the words and marks of reports.
    """
    click.echo(help_text(command_line(context.find_root()), topic))


def command_line(root: click.Context) -> CommandLine:
    group = root.command
    assert isinstance(group, click.Group)

    def command(name: str) -> click.Command:
        found = group.get_command(root, name)
        assert found
        return found

    width = root.make_formatter().width
    return CommandLine("tokenbook", _ABOUT, group.list_commands(root), command, width)
