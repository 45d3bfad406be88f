"""Notices that an agent's logs or the status line's files have changed."""

import os
import threading
from collections.abc import Iterator, Sequence

from tokenbook.engine.book.workspace import Root, Workspace
from tokenbook.sources.registry import SOURCES

_SIDE_ENDINGS = (".jsonl", ".record", ".state")
_JOURNAL = "-wal"  # where SQLite writes first
_POLL_SECONDS = 1.0


def changes(workspace: Workspace, roots: Sequence[Root], stop: threading.Event) -> Iterator[None]:
    """Yields whenever there may be something new, and sleeps in the kernel in between."""
    import watchfiles  # here, in a worker, so that it does not delay the first paint

    formats = (one for root in roots for one in SOURCES[root.source].formats)
    of_logs = [
        ending + more for one in formats for ending in one.endings for more in ("", _JOURNAL)
    ]
    endings = (*_SIDE_ENDINGS, *of_logs)

    def is_data(change: watchfiles.Change, path: str) -> bool:
        if change == watchfiles.Change.deleted:
            return False
        if path.endswith(_JOURNAL):  # a reader makes an empty one, and only a writer fills it
            return change == watchfiles.Change.modified and path.endswith(endings)
        return path.endswith(endings) or os.path.isdir(path)

    while not stop.is_set():
        if not (folders := workspace.folders_to_watch(roots)):
            stop.wait(_POLL_SECONDS)
            continue
        batches = watchfiles.watch(
            *folders,
            watch_filter=is_data,
            stop_event=stop,
            debounce=400,
            step=100,
            rust_timeout=500,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            # The first batch stands for whatever changed before the watch was in place.
            for number, batch in enumerate(batches):
                if batch or number == 0:
                    yield
                if workspace.folders_to_watch(roots) != folders:
                    break
        except OSError:  # a folder went, or the system has no more watches to give
            if not stop.wait(_POLL_SECONDS):
                yield
