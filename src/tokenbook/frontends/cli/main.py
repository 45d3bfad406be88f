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
from tokenbook.reports.registry import REPORTS

# The commands that are not reports, and their modules. Each is imported only when it runs.
_ACTIONS = {
    "watch": "watch",
    "mode": "modes",
    "trial": "trial",
    "sync": "sync",
    "dump": "machines",
    "merge": "machines",
    "forget": "forget",
    "install": "install",
    "uninstall": "install",
    "doctor": "doctor",
    "explain": "explain",
    "statusline": "statusline",
    "hook": "hook",
    "completion": "completion",
    "demo": "demo",
}
_DEFAULT_COMMAND = "session"
_OWN_OPTIONS = ("-h", "--help", "-V", "--version")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*REPORTS, *_ACTIONS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in REPORTS:
            from tokenbook.frontends.cli.report_command import report_command

            return report_command(cmd_name)
        if cmd_name not in _ACTIONS:
            return None
        command: click.Command = getattr(
            import_module(f"tokenbook.frontends.cli.{_ACTIONS[cmd_name]}"), cmd_name
        )
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        starts_with_option = bool(args) and args[0].startswith("-") and args[0] not in _OWN_OPTIONS
        if (starts_with_option or not args) and not ctx.resilient_parsing:
            args = self._command_first(ctx, args)
        return super().parse_args(ctx, args)

    def _command_first(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--json daily` is `daily --json`, and `--json` alone is `session --json`."""
        default = self.get_command(ctx, _DEFAULT_COMMAND)
        options = [p for p in default.params if isinstance(p, click.Option)] if default else []
        take_values = {name for option in options if not option.is_flag for name in option.opts}
        for position, word in enumerate(args):
            if word in self.list_commands(ctx) and args[position - 1] not in take_values:
                return [word, *args[:position], *args[position + 1 :]]
        return [_DEFAULT_COMMAND, *args]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            from difflib import get_close_matches

            hint = "".join(
                f" Did you mean {name}?"
                for name in get_close_matches(args[0], self.list_commands(ctx), 1)
            )
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects
        except BadInput as error:
            message, option = printable(str(error)), error.option
            if option:
                raise click.BadParameter(message, param_hint=option) from error
            raise click.UsageError(message) from error
        except (TokenbookError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(
    None, "-V", "--version", package_name="tokenbook", message="tokenbook %(version)s"
)
def cli() -> None:
    """What your coding agent used, and what it cost: exact, local and fast.

    With no command, shows the newest session of the current project.
    """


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
