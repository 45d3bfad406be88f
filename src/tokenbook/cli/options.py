"""The options that reports share."""

import os
import time
from collections.abc import Callable, Sequence
from datetime import UTC, tzinfo
from functools import wraps
from typing import Any, NamedTuple

import click

from tokenbook.analysis.periods import parse_limit
from tokenbook.core import paths
from tokenbook.ledger.database import Root
from tokenbook.ledger.view import Span
from tokenbook.render.output import FORMATS
from tokenbook.sources.claude.parser import CLAUDE

Command = Callable[..., None]


class ReportOptions(NamedTuple):
    roots: list[Root]
    span: Span | None
    zone: tzinfo | None
    now: int
    project: str | None
    session: str | None
    form: str


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def roots_in_force(claude_dirs: Sequence[str]) -> list[Root]:
    typed = [os.path.expanduser(directory) for directory in claude_dirs] or [paths.claude_dir()]
    return [Root(CLAUDE.name, path) for path in dict.fromkeys(map(os.path.realpath, typed))]


def default_options() -> ReportOptions:
    return ReportOptions(roots_in_force([]), None, None, now_ms(), None, None, "table")


claude_dir_option = click.option(
    "--claude-dir",
    "claude_dirs",
    multiple=True,
    type=click.Path(file_okay=False, readable=False),
    help="Use this directory, not $CLAUDE_CONFIG_DIR or ~/.claude. Repeatable.",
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

    It takes in `span_options` and `format_options` too, if they stand above it.
    """

    @click.option("--timezone", metavar="ZONE", help="Such as Europe/Paris. Default: local.")
    @click.option("--project", metavar="PATH", help="Only this project, by path or name.")
    @click.option("--session", metavar="ID", help="Only this session, by id or a prefix.")
    @claude_dir_option
    @wraps(command)
    def run(
        timezone: str | None,
        project: str | None,
        session: str | None,
        claude_dirs: Sequence[str],
        since: str | None = None,
        until: str | None = None,
        form: str = "table",
        **others: Any,
    ) -> None:
        zone, now = _zone(timezone), now_ms()
        span, roots = _span(since, until, zone, now), roots_in_force(claude_dirs)
        command(ReportOptions(roots, span, zone, now, project, session, form), **others)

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
    if since is None and until is None:
        return None
    span = Span()
    if since is not None:
        span = span._replace(start=max(limit("--since", since, zone, now), 0))
    if until is not None:
        span = span._replace(end=max(limit("--until", until, zone, now), 1))
    if span.start >= span.end:
        raise click.UsageError(f"--since {since} is after --until {until}.")
    return span


def _zone(name: str | None) -> tzinfo | None:
    if name is None or name.lower() == "local":
        return None
    if name.upper() == "UTC":
        return UTC
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        for known in zoneinfo.available_timezones():
            if known.lower() == name.lower():
                return zoneinfo.ZoneInfo(known)
        message = f"{name!r} is not a time zone. Use a name such as UTC or Europe/Paris."
        raise click.BadParameter(message, param_hint="--timezone") from error
