"""The `tokenbook` executable: finds the command, and turns failures into exit codes."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.text import printable
from tokenbook.frontends.cli.commands import (
    ACTIONS,
    COMMANDS,
    HELP,
    VERSION,
    command_first,
    no_such_command,
    usage_error,
)
from tokenbook.reports.registry import REPORTS


def _help_text(ctx: click.Context) -> str:
    from tokenbook.frontends.cli.help.help import command_line
    from tokenbook.frontends.cli.help.pages import help_text

    topic = [ctx.info_name] if ctx.parent and ctx.info_name else []
    return help_text(command_line(ctx.find_root()), topic)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in REPORTS:
            from tokenbook.frontends.cli.report_command import report_command

            return report_command(cmd_name)
        if cmd_name not in ACTIONS:
            return None
        module = import_module(f"tokenbook.frontends.cli.{ACTIONS[cmd_name].place}")
        command: click.Command = getattr(module, cmd_name.replace(" ", "_"))
        command.hidden = ACTIONS[cmd_name].topic is None or " " in cmd_name  # from tab completion
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_as_typed = ctx.resilient_parsing or not args
        return super().parse_args(ctx, args if is_as_typed else command_first(args))

    def get_help(self, ctx: click.Context) -> str:
        return _help_text(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            ctx.fail(no_such_command(args[0], self.list_commands(ctx)))
        name, command, rest = super().resolve_command(ctx, args)
        if command:  # so that `-h` gives the same page as `help`
            command.get_help = _help_text  # type: ignore[method-assign]
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects
        except BadInput as error:
            raise usage_error(error) from error
        except (TokenbookError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": list(HELP)}
)
@click.version_option(None, *VERSION, package_name="tokenbook", message="tokenbook %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    if context.invoked_subcommand is None:
        from tokenbook.frontends.cli.welcome import welcome

        welcome()


def prepare_process() -> None:
    # Imports and syncs make many objects and no cycles, so collecting often only takes time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # spares the last collection
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def main() -> None:
    prepare_process()
    try:
        cli(prog_name="tokenbook")
    except OSError as error:  # from printing the help or the version, before any command runs
        sys.exit(f"Error: {printable(str(error))}")
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """Otherwise Python tries it again as it exits, and reports the same failure a second time."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        ending = sys.exception()
        if isinstance(ending, SystemExit) and not ending.code:
            sys.exit(f"Error: {printable(str(error))}")
