"""`/tokenbook ARGS`: any report of the registry, as text. No shell is involved."""

import os
import shlex

import click

from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.workspace import Workspace
from tokenbook.frontends.cli.console import terminal_width
from tokenbook.frontends.cli.parameters import chosen_format
from tokenbook.frontends.cli.report_command import STDOUT, report_command, terminal_text
from tokenbook.frontends.cli.words import (
    ACTIONS,
    HELP,
    VERSION,
    command_first,
    no_such_command,
    usage_error,
)
from tokenbook.reports.answer import ask
from tokenbook.reports.registry import REPORTS, report_named

_NAME = "/tokenbook"
_MAX_CHARACTERS = 30_000
_CLIENT_MARGIN = 6  # columns that Claude Code keeps for itself


def slash_text(workspace: Workspace, arguments: str, report: str | None = None) -> tuple[str, bool]:
    """The output or the real error, and whether it succeeded. `report` is one that is implied."""
    try:
        # On Windows a backslash is part of a path, not an escape.
        words = shlex.split(arguments.replace("\\", "/") if os.sep == "\\" else arguments)
        name, *rest = [report, *words] if report else command_first(words)
        # The answer of an implied report may be passed to the model.
        return _answer(workspace, name, rest, on_own_screen=report is None), True
    except BadInput as error:
        cause = usage_error(error).format_message()
    except click.ClickException as error:
        cause = error.format_message()
    except Exception as error:  # unanswered, the command would go to the model as a paid prompt
        cause = str(error) or repr(error)
    return _cut(f"tokenbook: {printable(cause)}"), False


def _answer(workspace: Workspace, name: str, words: list[str], on_own_screen: bool) -> str:
    width = max(terminal_width() - _CLIENT_MARGIN * ("COLUMNS" in workspace.environ), 20)
    if name in VERSION:
        from importlib.metadata import version

        return f"tokenbook {version('tokenbook')}"
    if name in HELP:
        reports = {one: report_command(one) for one in REPORTS}
        return _help(click.Group(commands=reports, help="Alone, shows this session."), _NAME, width)
    if name in ACTIONS:
        raise TokenbookError(f"{_NAME} only shows reports. Run `tokenbook {name}` in a terminal.")
    if name not in REPORTS:
        raise TokenbookError(no_such_command(name, REPORTS))
    report, command = report_named(name), report_command(name)
    if set(HELP) & set(words):
        command.params = [one for one in command.params if one.name != "output"]
        return _help(command, f"{_NAME} {name}", width)
    given = command.make_context(name, words, help_option_names=[]).params
    form = chosen_format(given.pop("form"), given.pop("as_json")) or report.default_format
    if given.pop("output") != STDOUT or form == "html":
        raise TokenbookError(f"{_NAME} writes no files or pages. Run this in a terminal.")
    answer = ask(workspace, report, given, on_own_screen=on_own_screen)
    text = _cut(click.unstyle(terminal_text(answer, form, given, width)).rstrip())
    return "\n".join([text, *(f"tokenbook: {printable(one)}" for one in answer.warnings(form))])


def _help(command: click.Command, name: str, width: int) -> str:
    return click.Context(
        command, info_name=name, help_option_names=list(HELP), terminal_width=width
    ).get_help()


def _cut(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS:
        return text
    return text[:_MAX_CHARACTERS].rpartition("\n")[0] + "\n… cut here. Narrow it with --since."
