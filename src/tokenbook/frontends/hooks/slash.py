"""`/tokenbook ARGS`: any report of the registry, as text. No shell is involved."""

import os
import shlex
import textwrap
from contextlib import suppress
from typing import NamedTuple

import click

from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.frontends.cli.commands import (
    ACTIONS,
    HELP,
    VERSION,
    command_first,
    no_such_command,
    usage_error,
)
from tokenbook.frontends.cli.console import terminal_width
from tokenbook.frontends.cli.parameters import STDOUT, chosen_format, format_parameters
from tokenbook.frontends.cli.report_command import report_command, terminal_text
from tokenbook.reports.answer import ask
from tokenbook.reports.registry import REPORTS, report_named
from tokenbook.sources.source import STATUS_LINE

_NAME = "/tokenbook"
_ABOUT = (
    "What your coding agent used, what it cost, and what to change. With no command, it shows this"
    " session. Commands that change anything work only in a terminal."
)
# Claude Code heads every answer with "operation blocked by hook", which reads as a failure.
_NO_FAILURE = 'This is {}. It cost nothing: "blocked" only means that the model was not called.'
_FORMAT = "table"  # by default for every report, since Claude Code does not draw Markdown
_FOR_PEOPLE = ("table", "markdown")  # any other format is for a program, and must stay whole
_MAX_CHARACTERS = 30_000
_CUT = "\n… too long, so cut here. Try --since."
_MARGIN = 10  # of the COLUMNS that Claude Code gives a hook, it keeps these for itself


class Shown(NamedTuple):
    text: str
    has_failed: bool = False
    is_synced: bool = True  # or else the reading of the logs may have been cut short


def slash_text(workspace: Workspace, arguments: str, report: str | None = None) -> Shown:
    """The output or the real error. `report` is one that is implied."""
    try:
        # On Windows a backslash is part of a path, not an escape.
        words = shlex.split(arguments.replace("\\", "/") if os.sep == "\\" else arguments)
        name, *rest = [report, *words] if report else command_first(words)
        shown = _answer(workspace, name, rest, is_implied=report is not None)
        return shown if words or report else _with_limits(workspace, shown)
    except BadInput as error:
        cause = usage_error(error).format_message()
    except click.ClickException as error:
        cause = error.format_message()
    except Exception as error:  # unanswered, the command would go to the model as a paid prompt
        cause = str(error) or repr(error)
    return Shown(_cut(_said(cause, is_wrapped=report is None)), True, is_synced=False)


def _answer(workspace: Workspace, name: str, words: list[str], is_implied: bool) -> Shown:
    """An implied report keeps another tool's layout, and may be passed to the model."""
    if name in VERSION:
        from importlib.metadata import version

        return Shown(_headed("the version", f"tokenbook {version('tokenbook')}"))
    if name in (*HELP, "help"):
        return Shown(_headed("the help", _help([word for word in words if word not in HELP])))
    _refuse_action(name)
    if name not in REPORTS:
        hint = f"`{_NAME} help` lists the commands."
        raise TokenbookError(f"{no_such_command(name, [*REPORTS, 'help'])} {hint}")
    if set(HELP) & set(words):
        return Shown(_help([name]) if is_implied else _headed("the help", _help([name])))
    given = report_command(name).make_context(name, words, help_option_names=[]).params
    form = chosen_format(given.pop("form"), given.pop("as_json")) or _FORMAT
    if given.pop("output") != STDOUT or form == "html":
        raise TokenbookError(f"{_NAME} writes no files or pages. Run this in a terminal.")
    answer = ask(workspace, report_named(name), given, on_own_screen=not is_implied, form=form)
    text = _cut(click.unstyle(terminal_text(answer, form, given, _width())).rstrip())
    text = "\n".join([text, *(_said(one, not is_implied) for one in answer.warnings(form))])
    is_headed = form in _FOR_PEOPLE and not is_implied
    text = _headed("your tokenbook report", text) if is_headed else text
    return Shown(text, is_synced=not answer.problems.is_incomplete)


def _with_limits(workspace: Workspace, session: Shown) -> Shown:
    """A subscriber's limits, after the session. The status line has just recorded them."""
    from tokenbook.engine.opening.opening import open_book
    from tokenbook.present.formats import plain
    from tokenbook.reports.limits.current import current_limits, short_line

    with suppress(TokenbookError):
        with open_book(
            workspace.changed(syncing=Syncing(is_automatic=False)), needs=STATUS_LINE
        ) as book:
            lines = [_wrapped(printable(plain(short_line(one)))) for one in current_limits(book)]
        if lines:
            return session._replace(text="\n".join([session.text, "", *lines]))
    return session


def _refuse_action(name: str) -> None:
    if name in ACTIONS:
        raise TokenbookError(f"{_NAME} only shows reports. Run `tokenbook {name}` in a terminal.")


def _help(topic: list[str]) -> str:
    from tokenbook.frontends.cli.help import help, pages

    def command(name: str) -> click.Command:
        return help.help if name == "help" else _as_it_works_here(name)

    line = pages.CommandLine(
        _NAME, _ABOUT, [*REPORTS, "help"], command, _width(), writes_files=False
    )
    try:
        return pages.help_text(line, topic)
    except click.UsageError:  # not before: `dump` and `trial` are words of the glossary too
        _refuse_action(topic[0])
        raise


def _as_it_works_here(name: str) -> click.Command:
    """A report's command, without the options that write files and pages."""
    command = report_command(name)
    formats = [one for one in report_named(name).formats if one != "html"]
    replaced = {one.name: one for one in format_parameters(formats, _FORMAT)}
    command.params = [replaced.get(one.name, one) for one in command.params if one.name != "output"]
    return command


def _width() -> int:
    """A longer line would be wrapped a second time, by Claude Code."""
    return max(terminal_width() - _MARGIN, 20)


def _wrapped(sentence: str) -> str:
    return textwrap.fill(sentence, _width(), break_long_words=False, break_on_hyphens=False)


def _headed(what: str, text: str) -> str:
    return f"{_wrapped(_NO_FAILURE.format(what))}\n\n{text}"


def _said(message: str, is_wrapped: bool) -> str:
    line = f"tokenbook: {printable(message)}"
    return _wrapped(line) if is_wrapped else line


def _cut(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS:
        return text
    return text[:_MAX_CHARACTERS].rpartition("\n")[0] + _CUT
