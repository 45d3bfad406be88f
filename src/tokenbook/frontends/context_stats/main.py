"""The `context-stats` executable: that tool's grammar, as a thin layer over our commands."""

import difflib
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import click

from tokenbook.core import numbers
from tokenbook.core.errors import NotFound, TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.lookup import find_session, newest_session, shell_session
from tokenbook.engine.opening.one_session import shell_remarks
from tokenbook.engine.opening.opening import open_book
from tokenbook.frontends.cli.console import has_terminal, warn, workspace
from tokenbook.frontends.cli.main import cli, prepare_process
from tokenbook.reports.answer import ask
from tokenbook.reports.graph import recent
from tokenbook.reports.graph.charts import TYPES
from tokenbook.setup.client_settings import user_settings
from tokenbook.setup.install import configured_command
from tokenbook.sources.source import STATUS_LINE
from tokenbook.statusline.payload import is_session_id

_HELP = """\
Usage: context-stats [ID] [ACTION] [OPTIONS]

context-stats' commands, served by tokenbook. ID defaults to the newest session.

  graph     The live dashboard (the default); with --no-watch or in a pipe, charts once
            --type delta|cumulative|io|cache|mi|tps|both|all  --minutes N  -w [SECS]
  export    One session as Markdown         -o FILE
  report    All sessions as Markdown        -o FILE  --since-days N
  sessions  Recently active sessions        --minutes N
  explain   How the status line input on stdin becomes each segment
  doctor    Check the set-up                --fix  --force

Every action takes --no-color. For much more, see: tokenbook --help
"""
_CACHE_WARM = (
    "cache-warm is gone, and never warmed anything: it wrote a timestamp to a file and made no"
    " request, so no cache was kept alive. The status line's `cache` segment shows when yours"
    " expires."
)
_TAKE_VALUES = ("--type", "--minutes", "--since-days", "-o", "--output")
_WATCH = ("-w", "--watch")


def _action(name: str, *options: Any) -> Callable[[Callable[..., int]], click.Command]:
    """An action's command, which gets the id as its context's object."""

    def decorate(function: Any) -> click.Command:
        for option in (*options, click.option("--no-color", is_flag=True, expose_value=False)):
            function = option(function)
        return click.command(name)(click.pass_obj(function))

    return decorate


_output = click.option("-o", "--output")


@_action(
    "graph",
    click.option("--type", "kind", type=click.Choice(list(TYPES), False), default="delta"),
    click.option(*_WATCH, "seconds", type=click.FloatRange(0, min_open=True), expose_value=False),
    click.option("--no-watch", is_flag=True),
    click.option("--minutes", type=click.IntRange(1)),
)
def _graph(typed: str | None, kind: str, no_watch: bool, minutes: int | None) -> int:
    is_live = not no_watch and has_terminal()
    try:
        session, requests = _resolve(typed)
    except NotFound as error:
        if typed is None and is_live:
            return _run("watch", "--all-projects", "--type", kind)
        click.echo(printable(f"No data yet: {error}"))
        return 0
    if is_live:
        return _run("watch", "--type", kind, f"--session={session}" if typed else "--all-projects")
    since = ["--minutes", str(minutes)] if minutes and kind == "tps" else []
    code = _run("graph", f"--session={session}", "--type", kind, *since)
    if no_watch and requests < 2:
        warn("a graph needs at least 2 data points.")
        return 1
    return code


@_action("export", _output)
def _export(typed: str | None, output: str | None) -> int:
    session, _ = _resolve(typed)
    name = "".join(c if c.isalnum() or c in "-_" else "_" for c in session[:8])
    return _run(
        "export", f"--session={session}", f"--output={output or f'context-stats-{name}.md'}"
    )


@_action("report", _output, click.option("--since-days", type=click.IntRange(1, 999_999)))
def _report(_: str | None, output: str | None, since_days: int | None) -> int:
    path = output or time.strftime("context-stats-report-%Y%m%d-%H%M%S.md")
    return _run("report", f"--output={path}", *([f"--since={since_days}d"] if since_days else []))


@_action("sessions", click.option("--minutes", type=click.IntRange(1, 10**8), default=5))
def _sessions(_: None, minutes: int) -> int:
    answer = ask(workspace(), recent.REPORT, {"minutes": minutes})
    if answer.result:
        click.echo(answer.text("table"), nl=False)
    else:
        click.echo(f"No sessions were active in the last {numbers.counted(minutes, 'minute')}.")
    return 0


@_action("explain")
def _explain(_: str | None) -> int:
    return _run("explain")


@_action("doctor", click.option("--fix", is_flag=True), click.option("--force", is_flag=True))
def _doctor(_: None, fix: bool, force: bool) -> int:
    flags = [flag for flag, is_given in (("--fix", fix), ("--force", force)) if is_given]
    return min(_run("doctor", *flags), 1)


_ACTIONS = {str(one.name): one for one in (_graph, _export, _report, _sessions, _explain, _doctor)}
_WORDS = [*_ACTIONS, "cache-warm"]


def run(args: list[str]) -> int:
    if {"-V", "--version"} & set(args):
        click.echo(f"context-stats 2.0.0 (served by tokenbook {version('tokenbook')})")
        return 0
    words, options = _split(args)
    if "cache-warm" in words[:2]:
        warn(_CACHE_WARM)
        return 1
    if {"-h", "--help"} & set(options) or not (args or has_terminal()):
        click.echo(_HELP, nl=False)
        return 0
    color = False if "--no-color" in options else None
    action = ""
    try:
        action, typed = _action_and_id(words)
        if action != "doctor":
            _hint_if_not_wired()
        return int(
            _ACTIONS[action].main(
                options, f"context-stats {action}", standalone_mode=False, obj=typed, color=color
            )
        )
    except click.ClickException as error:
        warn(error.format_message())
        return 1 if action in ("sessions", "doctor") else error.exit_code
    except (TokenbookError, OSError) as error:
        warn(str(error))
        return 1
    except click.Abort:
        return 0


def main() -> None:
    prepare_process()
    sys.exit(run(sys.argv[1:]))


def _split(args: list[str]) -> tuple[list[str], list[str]]:
    """The words, and the options with their values. `-w` has a value only if a number follows."""
    words, options, rest = [], [], args[::-1]
    while rest:
        arg = rest.pop()
        if not arg.startswith("-"):
            words.append(arg)
        elif arg in _WATCH:
            has_value = (
                bool(rest)
                and len(rest[-1]) < 6
                and rest[-1].lstrip("-").replace(".", "", 1).isdecimal()
            )
            options += [arg, rest.pop() if has_value else "2"]
        else:
            options += [arg, rest.pop()] if arg in _TAKE_VALUES and rest else [arg]
    return words, options


def _action_and_id(words: list[str]) -> tuple[str, str | None]:
    actions = [word for word in words[:2] if word in _ACTIONS][:1]
    others = [word for word in words if word not in actions]
    if len(others) > 1:
        raise TokenbookError(f"unknown action {others[1]!r}. The actions: {', '.join(_ACTIONS)}")
    action, typed = next(iter(actions), "graph"), next(iter(others), None)
    if typed is not None:
        if action in ("sessions", "doctor"):
            raise TokenbookError(f"{action} takes no session id")
        if not is_session_id(typed):
            raise TokenbookError(f"{typed!r} is not a valid session id")
        if not actions and (close := difflib.get_close_matches(typed, _WORDS, 1, 0.75)):
            raise TokenbookError(f"unknown action {typed!r}. Did you mean {close[0]}?")
    return action, typed


def _default_session(book: Book) -> str | None:
    """The one whose shell runs the command, else the newest of any project."""
    warn(*shell_remarks(book))
    return shell_session(book) or newest_session(book)


def _resolve(typed: str | None) -> tuple[str, int]:
    """The session, and how many requests it has."""
    with open_book(workspace(), needs=STATUS_LINE) as book:
        view = book.view
        try:
            session = _default_session(book) if typed is None else find_session(view, typed)
        except NotFound:
            session = None
        if session:
            recorded = view.count([thread.id for thread in view.threads([session])])
            return session, recorded or len(view.facts.samples(session))
        raise NotFound("found no sessions" if typed is None else f"found no session {typed!r}")


def _run(*args: str) -> int:
    color = click.get_current_context().color
    is_drawn = args[0] in ("graph", "watch", "export")
    given = workspace().changed(has_context_stats_words=True) if is_drawn else None
    return int(cli.main(args, "tokenbook", standalone_mode=False, color=color, obj=given) or 0)


def _hint_if_not_wired() -> None:
    own = workspace()
    variable = own.environ.get("CONTEXT_STATS_SUPPRESS_SETUP_HINT", "").lower()
    if variable in ("1", "true") or own.settings()["suppress_setup_hint"]:
        return
    try:
        settings = user_settings(own)
    except (TokenbookError, OSError):
        return  # `doctor` explains that
    if settings.data is not None and not configured_command(settings.document):
        warn("no status line is set up. Run: context-stats doctor --fix")
