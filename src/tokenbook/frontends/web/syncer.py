"""The one thread that brings the ledger up to date. Requests only read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.frontends.changes import changes

_RETRY_SECONDS = 2.0
_STOP_SECONDS = 1.0
_OF_THE_USER = ("*.toml", "*.json")  # prices, billing, budgets and the changes that were made


class Syncer:
    def __init__(self, workspace: Workspace) -> None:
        # No worker processes: starting them from a process with threads is not safe.
        self._workspace = workspace.changed(
            syncing=Syncing(asks_git=True, progress=lambda: nullcontext(self._advance))
        )
        self._stop = threading.Event()
        self._syncs = 0
        self.has_started = threading.Event()  # the first sync has ended, well or badly
        self.progress: float | None = None  # the share of its bytes that it has read
        self.unreadable: dict[str, str] = {}
        self.failure = ""

    @contextmanager
    def running(self) -> Iterator["Syncer"]:
        thread = threading.Thread(target=self._follow, name="sync", daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self._stop.set()
            thread.join(_STOP_SECONDS)  # a long sync is one transaction, and is safe to abandon

    @property
    def version(self) -> str:
        """Changes whenever an answer may have: by a sync, another command, or the user's edit."""
        home, stamps = self._workspace.home, [self._workspace.last_write()]
        settings = paths.settings_file(self._workspace.settings_dir)
        own = [path for kind in _OF_THE_USER for path in sorted(Path(home).glob(kind))]
        for path in (*own, Path(settings)):
            with suppress(OSError):
                stamps.append(path.stat().st_mtime_ns)
        return f"{self._syncs}-{hash(tuple(stamps)) % 2**32:x}"

    def _follow(self) -> None:
        try:
            self._sync()
            for _ in changes(self._workspace, self._workspace.roots(), self._stop):
                self._sync()
        except Exception as error:  # pages must not look up to date once this thread has ended
            self.failure = f"Reading the logs stopped with {error!r}. Start tokenbook serve again."
            self._syncs += 1
            self.has_started.set()
            raise

    def _sync(self) -> None:
        while not (self._synced_whole() or self._stop.wait(_RETRY_SECONDS)):
            pass

    def _synced_whole(self) -> bool:
        failure, is_whole = "", False
        try:
            with self._workspace.synced(self._workspace.roots()) as (_, synced):
                self.unreadable, is_whole = synced.unreadable, not synced.is_cut_short
            if not is_whole:
                failure = "Another program is writing to the ledger."
        except (TokenbookError, OSError) as error:
            failure = str(error)
        self._syncs += is_whole or failure != self.failure
        self.failure = failure
        self.has_started.set()
        return is_whole

    def _advance(self, read: int, to_read: int) -> None:
        self.progress = min(read / to_read, 1) if to_read else None
