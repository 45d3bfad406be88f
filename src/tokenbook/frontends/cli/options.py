"""The options that reports share."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from functools import wraps
from typing import Any, NamedTuple

import click

from tokenbook.engine.periods import parse_limit, parse_zone, span_between
from tokenbook.ledger.coverage import Named, every_root, roots_in_force
from tokenbook.ledger.database import Root
from tokenbook.ledger.view import Span
from tokenbook.present.media import FORMATS
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.times import now_ms

Command = Callable[..., None]
_DIRECTORY = click.Path(file_okay=False, readable=False)


class ReportOptions(NamedTuple):
    roots: list[Root]
    span: Span | None
    zone: tzinfo | None
    now: int
    project: str | None
    session: str | None
    form: str
    sources: Sequence[str] = ()  # as named by --source or --dir


def default_options() -> ReportOptions:
    return ReportOptions(roots_in_force(), None, None, now_ms(), None, None, "table")


def _named_directories(
    context: click.Context, option: click.Parameter, values: Sequence[str]
) -> list[Named]:
    named = []
    for value in values:
        source, _, path = value.partition("=")
        if source.lower() not in SOURCES or not path:
            raise click.BadParameter(
                f"{value!r} is not SOURCE=PATH. The sources are {', '.join(SOURCES)}."
            )
        _DIRECTORY.convert(path, option, context)
        named.append((source.lower(), path))
    return named


def directory_options(command: Command) -> Command:
    """Adds --dir and --claude-dir, and passes what they name as `named`."""

    @click.option(
        "--dir",
        "dirs",
        multiple=True,
        metavar="SOURCE=PATH",
        callback=_named_directories,
        help="Use this directory of an agent's, as in codex=/mnt/old/.codex. Repeatable.",
    )
    @click.option(
        "--claude-dir",
        "claude_dirs",
        multiple=True,
        type=_DIRECTORY,
        help="Use this directory, not $CLAUDE_CONFIG_DIR or ~/.claude. Repeatable.",
    )
    @wraps(command)
    def run(dirs: Sequence[Named], claude_dirs: Sequence[str], **others: Any) -> None:
        command(named=[*((CLAUDE.name, path) for path in claude_dirs), *dirs], **others)

    return run


def claude_roots(named: Sequence[Named]) -> list[Root]:
    """For a command that is about Claude Code alone."""
    if any(source != CLAUDE.name for source, _ in named):
        raise click.UsageError("This command is about Claude Code alone: give --dir claude=PATH.")
    return roots_in_force(named)


def source_option(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--source",
        "sources",
        multiple=True,
        type=click.Choice(list(SOURCES), case_sensitive=False),
        help=f"Only this agent's logs. Repeatable. Default: {default}.",
    )


def format_options(*extra_formats: str) -> Callable[[Command], Command]:
    """Adds --format and --json, and passes the choice as `form`."""

    def decorate(command: Command) -> Command:
        @click.option(
            "--format",
            "form",
            type=click.Choice([*FORMATS, *extra_formats], case_sensitive=False),
            help="Default: table.",
        )
        @click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
        @wraps(command)
        def run(form: str | None, as_json: bool, **others: Any) -> None:
            if as_json and form not in (None, "json"):
                raise click.UsageError(f"--json contradicts --format {form}.")
            command(form="json" if as_json else form or "table", **others)

        return run

    return decorate


def scope_options(command: Command) -> Command:
    """Adds the options that say what to look at, and passes them as one `ReportOptions`.

    It takes in `span_options`, `format_options` and `source_option` too, if they stand above it.
    Without the last, a command is about Claude Code alone.
    """

    @click.option("--timezone", metavar="ZONE", help="Such as Europe/Paris. Default: local.")
    @click.option("--project", metavar="PATH", help="Only this project, by path or name.")
    @click.option("--session", metavar="ID", help="Only this session, by id or a prefix.")
    @directory_options
    @wraps(command)
    def run(
        timezone: str | None,
        project: str | None,
        session: str | None,
        named: Sequence[Named],
        since: str | None = None,
        until: str | None = None,
        form: str = "table",
        sources: Sequence[str] | None = None,
        **others: Any,
    ) -> None:
        zone, now = _zone(timezone), now_ms()
        span = _span(since, until, zone, now)
        roots = claude_roots(named) if sources is None else every_root(named, sources)
        if not sources and any(source != CLAUDE.name for source, _ in named):
            sources = list(dict.fromkeys(root.source for root in roots))
        options = ReportOptions(roots, span, zone, now, project, session, form, sources or ())
        command(options, **others)

    return run


def span_options(command: Command) -> Command:
    since = click.option(
        "--since", metavar="WHEN", help="From this date (2026-12-01), or 7d, 12h ago."
    )
    until = click.option("--until", metavar="WHEN", help="Through this date, or up to 7d, 12h ago.")
    return since(until(command))


def report_options(*extra_formats: str) -> Callable[[Command], Command]:
    return lambda command: span_options(format_options(*extra_formats)(scope_options(command)))


def limit(option: str, text: str, zone: tzinfo | None, now: int) -> int:
    try:
        return parse_limit(text, zone, now, is_end=option == "--until")
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=option) from error


def _span(since: str | None, until: str | None, zone: tzinfo | None, now: int) -> Span | None:
    span = span_between(
        None if since is None else limit("--since", since, zone, now),
        None if until is None else limit("--until", until, zone, now),
    )
    if span and span.start >= span.end:
        raise click.UsageError(f"--since {since} is after --until {until}.")
    return span


def _zone(name: str | None) -> tzinfo | None:
    try:
        return parse_zone(name)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--timezone") from error
