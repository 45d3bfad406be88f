"""Data goes to stdout; progress and warnings go to stderr."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from tokenbook.core.text import printable
from tokenbook.engine.book.workspace import Progress, Syncing, Workspace, user_workspace

_BAR_BYTES = 24 * 2**20  # less is read before a bar could be seen


def workspace() -> Workspace:
    """The user's own, unless the command that is running was given another, as `demo` does."""
    context = click.get_current_context(silent=True)
    given = context.find_object(Workspace) if context else None
    syncing = Syncing(is_parallel=True, asks_git=True, progress=_progress_bar, say=warn)
    return (given or user_workspace()).changed(syncing=syncing)


def terminal_width() -> int:
    return max(shutil.get_terminal_size().columns, 20)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def wants_ascii() -> bool:
    """We always write UTF-8, so this asks what the environment expects."""
    environ = os.environ
    locale = environ.get("LC_ALL") or environ.get("LC_CTYPE") or environ.get("LANG") or "UTF-8"
    encoding = environ.get("PYTHONIOENCODING") or locale
    is_named = "." in locale or locale in ("C", "POSIX") or encoding != locale
    return environ.get("TERM") == "dumb" or (is_named and "utf" not in encoding.lower())


def echo(text: str, plain: bool = False) -> None:
    """Print text that may have colours, which stay only where they are wanted."""
    plain = plain or bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"
    click.echo(text, nl=False, color=False if plain else None)


def warn(*messages: str) -> None:
    for message in messages:
        click.echo(f"tokenbook: {printable(message)}", err=True)


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    """A bar that appears on a terminal, once there turns out to be much to read."""
    if not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as stack:
        bar: Any = None

        def advance(read: int, to_read: int) -> None:
            nonlocal bar
            if bar is None and to_read >= _BAR_BYTES:
                label = "Reading the logs"
                bar = stack.enter_context(
                    click.progressbar(
                        length=to_read, label=label, file=sys.stderr, fill_char="█", empty_char="░"
                    )
                )
            if bar is not None:
                bar.length = max(read, to_read)
                bar.update(read - bar.pos)

        yield advance
