"""The answers to the hooks that `hooks.event` found to be for us."""

import gc
import io
import os
import shlex
from contextlib import redirect_stderr, redirect_stdout, suppress

import click

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import encodable, printable
from tokenbook.frontends.cli.console import terminal_width
from tokenbook.frontends.cli.hook_call import HookCall
from tokenbook.frontends.cli.main import cli
from tokenbook.frontends.cli.options import default_options
from tokenbook.frontends.cli.reports import leave_summary, own_settings, synced_book, synced_ledger
from tokenbook.frontends.hooks.event import (
    CAVEMAN_STATS,
    SESSION_END,
    SESSION_START,
    TOKENBOOK,
    Event,
)
from tokenbook.frontends.hooks.warned import is_news
from tokenbook.statusline.background import request_sync

Answer = dict[str, object] | None

_REPORT_SECONDS, _BACKGROUND_SECONDS = 3.0, 0.7
_MAX_CHARACTERS = 30_000
_CLIENT_MARGIN = 6
_INCOMPLETE = "Older history is still being read, so these figures are incomplete. Ask again soon."
_VERBATIM = "Print the block below verbatim, inside a code fence, and add nothing to it."


def answer(event: Event, is_plugin: bool) -> Answer:
    gc.set_threshold(100_000)
    for name, folder in (
        ("CLAUDE_CONFIG_DIR", paths.claude_dir()),
        ("TOKENBOOK_HOME", paths.data_dir()),
    ):
        os.environ[name] = os.path.abspath(folder)
    with suppress(OSError, ValueError):
        os.chdir(event.cwd)
    if _is_answered_elsewhere(event, is_plugin):
        return None
    seconds = _REPORT_SECONDS if event.command else _BACKGROUND_SECONDS
    call = HookCall(encodable(event.session), event.transcript, seconds)
    output = _command(event, call) if event.command else _message(event, call)
    # Only now: a forked process must not inherit an open SQLite connection.
    if call.needs_background_sync:
        with suppress(OSError):
            request_sync(paths.live_dir(paths.claude_dir()), paths.claude_dir())
    return output


def _message(event: Event, call: HookCall) -> Answer:
    with call.context():
        if event.name == SESSION_END:
            roots = default_options().roots
            with synced_ledger(roots) as (ledger, _):
                leave_summary(ledger, roots)
            return None
        lines = _start_summary(event) if event.name == SESSION_START else _budget_warnings(event)
    # A system message is shown to the user, and never sent to the model.
    return {"systemMessage": "\n".join(map(printable, lines))} if lines else None


def _is_answered_elsewhere(event: Event, is_plugin: bool) -> bool:
    is_cavemans = event.command == CAVEMAN_STATS and not event.typed.startswith(TOKENBOOK)
    if not (is_plugin or is_cavemans):
        return False
    from tokenbook.setup import hooks

    claude = paths.claude_dir()
    return (is_plugin and hooks.are_installed(claude)) or (
        is_cavemans and hooks.has_caveman(claude)
    )


def _command(event: Event, call: HookCall) -> Answer:
    text, succeeded = _run(event, call)
    if event.command == CAVEMAN_STATS and not own_settings()["caveman_stats_free"]:
        what = _VERBATIM if succeeded else f"The command failed. {_VERBATIM}"
        context = {"hookEventName": event.name, "additionalContext": f"{what}\n\n{text}"}
        return {"hookSpecificOutput": context}
    # Blocking the prompt shows the reason to the user, with no request to the API.
    quiet = {"hookEventName": event.name, "suppressOriginalPrompt": True}
    return {"decision": "block", "reason": text, "hookSpecificOutput": quiet}


def _run(event: Event, call: HookCall) -> tuple[str, bool]:
    """The command's output or its real error, and whether it succeeded. No shell is involved."""
    os.environ["COLUMNS"] = str(terminal_width() - _CLIENT_MARGIN * ("COLUMNS" in os.environ))
    output, succeeded = io.StringIO(), False
    try:
        # On Windows a backslash is part of a path, not an escape.
        args = shlex.split(
            event.arguments.replace("\\", "/") if os.sep == "\\" else event.arguments
        )
        args = ["modes", *args] if event.command == CAVEMAN_STATS else args
        with redirect_stdout(output), redirect_stderr(output):
            cli.main(args, "/tokenbook", standalone_mode=False, obj=call, windows_expand_args=False)
        succeeded = True
    except click.ClickException as error:
        output.write(f"tokenbook: {printable(error.format_message())}")
    except Exception as error:  # unanswered, the command would go to the model as a paid prompt
        output.write(f"tokenbook: {printable(str(error) or repr(error))}")
    text = output.getvalue().rstrip()
    if len(text) > _MAX_CHARACTERS:
        text = text[:_MAX_CHARACTERS].rpartition("\n")[0] + "\n… cut here. Narrow it with --since."
    return text + (f"\n{_INCOMPLETE}" if call.is_incomplete and succeeded else ""), succeeded


def _budget_warnings(event: Event) -> list[str]:
    from tokenbook.reports.budget.compute import budget_states
    from tokenbook.reports.budget.view import budget_warning

    settings = own_settings()
    is_one_session = not (settings["budget_day"] or settings["budget_month"])
    with synced_book(default_options(), is_one_session) as (book, _):
        states = budget_states(book, encodable(event.session) or None)
    return [
        f"tokenbook: {budget_warning(one)}"
        for one in states
        if is_news(paths.claude_dir(), f"{one.name} {one.subject} {one.limit}", one.exceeded)
    ]


def _start_summary(event: Event) -> list[str]:
    from tokenbook.engine.lookup import newest_here
    from tokenbook.reports.docs.compute import memory
    from tokenbook.reports.docs.view import memory_line
    from tokenbook.reports.session.compute import session_report
    from tokenbook.reports.session.view import session_line

    try:
        with synced_book(default_options()) as (book, _):
            last, is_here = newest_here(book.view, os.getcwd())
            last = last if is_here else None
            found = memory(book, paths.claude_dir(), os.getcwd(), last)
            return [
                memory_line(found),
                *([session_line(session_report(book, last), found.start_up)] if last else []),
            ]
    except TokenbookError as error:
        return [f"tokenbook: {error}"]
