"""The `tokenbook` executable: finds the command, and turns failures into exit codes."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.frontends.cli.hook_call import HookCall

# Each command's module is imported only when it runs.
_MODULES = {
    "session": "session",
    "daily": "usage",
    "weekly": "usage",
    "monthly": "usage",
    "sessions": "usage",
    "projects": "usage",
    "models": "usage",
    "usage": "usage",
    "watch": "watch",
    "graph": "graph",
    "export": "documents",
    "report": "documents",
    "audit": "why",
    "cache": "why",
    "context": "why",
    "limits": "why",
    "blocks": "why",
    "modes": "modes",
    "mode": "modes",
    "docs": "docs",
    "budget": "budget",
    "trial": "trial",
    "prices": "prices",
    "sync": "sync",
    "dump": "machines",
    "merge": "machines",
    "forget": "forget",
    "directories": "directories",
    "install": "install",
    "uninstall": "install",
    "doctor": "doctor",
    "explain": "explain",
    "statusline": "statusline",
    "hook": "hook",
    "completion": "completion",
    "demo": "demo",
}
# What a slash command may run. None of these changes anything but the ledger, by syncing it.
_READ_ONLY = (
    *(name for name, module in _MODULES.items() if module in ("usage", "why")),
    *("session", "graph", "export", "report", "modes", "docs", "budget", "prices", "directories"),
)
_DEFAULT_COMMAND = "session"
_OWN_OPTIONS = ("-h", "--help", "-V", "--version")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _MODULES if name in _READ_ONLY or not ctx.find_object(HookCall)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            import_module(f"tokenbook.cli.{_MODULES[cmd_name]}"), cmd_name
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
            if word in _MODULES and args[position - 1] not in take_values:
                return [word, *args[:position], *args[position + 1 :]]
        return [_DEFAULT_COMMAND, *args]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            from difflib import get_close_matches

            hint = "".join(
                f" Did you mean {name}?" for name in get_close_matches(args[0], _MODULES, 1)
            )
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        if args[0] in _MODULES and args[0] not in self.list_commands(ctx):
            ctx.fail(f"/tokenbook only shows reports. Run `tokenbook {args[0]}` in a terminal.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects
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
