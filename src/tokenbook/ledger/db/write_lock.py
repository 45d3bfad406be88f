"""Lets one process write at a time. The others wait for as long as it is seen to be working."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError

SUFFIX = ".lock"
STALLED_SECONDS = 5.0
_QUIET_SECONDS = 1.0  # a shorter wait is not worth a message
_POLL_SECONDS = 0.02

Say = Callable[[str], None]


class Busy(TokenbookError):
    """Another process is writing."""


@contextmanager
def held(path: str, wait: float, say: Say | None) -> Iterator[None]:
    """The lock of the ledger at `path`."""
    with ExitStack() as stack:
        _acquire(stack, path, wait, say)
        try:
            yield
        finally:
            show_work(path)  # after its last commit, for `last_work`


def _acquire(stack: ExitStack, path: str, wait: float, say: Say | None) -> None:
    began = worked = time.monotonic()
    last_signs = None
    while not _try(stack, path):
        now, signs = time.monotonic(), _signs_of_work(path)
        if signs != last_signs:
            worked, last_signs = now, signs
        if now - worked >= STALLED_SECONDS:
            raise stalled(path)
        if now - began >= wait:
            raise Busy(f"another tokenbook is writing to {path}. Try again when it has finished.")
        if say and now - began >= _QUIET_SECONDS:
            say("Waiting for another tokenbook to finish writing to the ledger.")
            say = None
        time.sleep(_POLL_SECONDS)
    show_work(path)


def show_work(path: str) -> None:
    """Tell those who wait that the holder is getting on, even if it has written nothing."""
    with suppress(OSError):
        os.utime(path + SUFFIX)


def last_work(path: str) -> int:
    """When a writer last worked. Unlike the ledger's own time, storing results leaves it alone."""
    try:
        return os.stat(path + SUFFIX).st_mtime_ns
    except OSError:
        return 0


def stalled(path: str | None) -> Busy:
    return Busy(
        f"another tokenbook has locked {path}, and seems to be suspended or stuck."
        " Resume it (`fg`, if it was stopped with Ctrl-Z) or end it, and try again."
    )


def is_busy(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _try(stack: ExitStack, path: str) -> bool:
    try:
        stack.enter_context(files.Lock(path + SUFFIX, 0))
    except TimeoutError:
        return False
    except OSError as error:
        raise TokenbookError(
            f"cannot use the ledger {path}: {error.strerror}. Check the folder's permissions and"
            " free space, or set TOKENBOOK_HOME."
        ) from error
    return True


def _signs_of_work(path: str) -> list[int]:
    times = []
    for suffix in (SUFFIX, "", "-wal"):
        with suppress(OSError):
            times.append(os.stat(path + suffix).st_mtime_ns)
    return times
