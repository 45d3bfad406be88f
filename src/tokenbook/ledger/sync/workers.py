"""Reads pending files in batches: in this process, or on every core when there is much to read."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from tokenbook.core.errors import TokenbookError
from tokenbook.ledger.sync.file_index import Pending
from tokenbook.sources.reader import Cursor, Slice, read_slice
from tokenbook.sources.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from concurrent.futures import Executor

BATCH_BYTES = 8 * 2**20
PARALLEL_BYTES = 24 * 2**20  # below this, starting workers costs more than they save
_BATCH_FILES = 256
_BATCHES_PER_WORKER = 4  # enough that none runs dry while the ledger commits

Batch = list[tuple[str, Cursor]]
Outcome = tuple[str, Slice | str]  # a path, with what was read or why nothing could be


class _Queue:
    """Largest file first: one file's slices cannot be read at once, so it must start early."""

    def __init__(self, pending: list[Pending], cursor_of: Callable[[str], Cursor]) -> None:
        self._files = deque(sorted(pending, key=lambda file: -file.unread))
        self._cursor_of = cursor_of

    def __bool__(self) -> bool:
        return bool(self._files)

    def take(self) -> Batch:
        batch: Batch = []
        size = 0
        while self._files and size < BATCH_BYTES and len(batch) < _BATCH_FILES:
            file = self._files.popleft()
            batch.append((file.path, self._cursor_of(file.path)))
            size += file.unread
        return batch

    def put_back_unfinished(self, outcomes: list[Outcome]) -> None:
        for path, read in outcomes:
            if isinstance(read, Slice) and not read.cursor.stamp:
                self._files.appendleft(Pending(path, read.cursor.size - read.cursor.offset))


def read_pending(
    source: Source, pending: list[Pending], cursor_of: Callable[[str], Cursor], parallel: bool
) -> Iterator[Outcome]:
    """Each file's slices, in order. `cursor_of` must know of a slice before the next is asked."""
    queue = _Queue(pending, cursor_of)
    unread = sum(file.unread for file in pending)
    workers = min(workers_for(unread), len(pending))
    if parallel and workers > 1:
        batches = _in_workers(source, queue, workers)
    else:
        batches = _in_this_process(source, queue)
    for outcomes in batches:
        yield from outcomes
        queue.put_back_unfinished(outcomes)


def _in_this_process(source: Source, queue: _Queue) -> Iterator[list[Outcome]]:
    while queue:
        yield _read_batch(source, queue.take())


def _in_workers(source: Source, queue: _Queue, workers: int) -> Iterator[list[Outcome]]:
    from concurrent import futures

    decode = msgspec.msgpack.Decoder(list[Slice | str]).decode
    with worker_pool(workers) as pool:
        running: dict[futures.Future[bytes], list[str]] = {}
        while queue or running:
            while queue and len(running) < _BATCHES_PER_WORKER * workers:
                batch = queue.take()
                running[pool.submit(_read_encoded, source, batch)] = [path for path, _ in batch]
            done = futures.wait(running, return_when=futures.FIRST_COMPLETED).done.pop()
            yield list(zip(running.pop(done), decode(done.result()), strict=True))


def workers_for(unread: int) -> int:
    """How many processes are worth starting for that many bytes. One means this process alone."""
    return max(min(_cores(), unread // BATCH_BYTES), 1) if unread >= PARALLEL_BYTES else 1


@contextmanager
def worker_pool(workers: int) -> Iterator["Executor"]:
    # Imported here: most syncs read a few lines, and these would double their start-up time.
    import multiprocessing
    import threading
    from concurrent import futures

    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    with _safe_path(), futures.ProcessPoolExecutor(workers, context, _start_worker) as pool:
        try:
            yield pool
        except futures.BrokenExecutor as error:
            raise TokenbookError(
                "a process that was reading the logs was killed. Run this again."
            ) from error


@contextmanager
def _safe_path() -> Iterator[None]:
    """A spawned Python would import the current folder's `random.py` in the place of its own."""
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("PYTHONSAFEPATH", None)
        else:
            os.environ["PYTHONSAFEPATH"] = before


def _start_worker() -> None:
    import multiprocessing
    import signal
    import threading

    def exit_with_parent() -> None:
        # A pool's workers would otherwise wait for ever after their parent is killed.
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _read_encoded(source: Source, batch: Batch) -> bytes:
    """MessagePack crosses between processes several times faster than a pickle."""
    return msgspec.msgpack.encode([read for _, read in _read_batch(source, batch)])


def _read_batch(source: Source, batch: Batch) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for path, cursor in batch:
        try:
            outcomes.append((path, read_slice(source, path, cursor, BATCH_BYTES)))
        except OSError as error:
            outcomes.append((path, error.strerror or str(error)))
    return outcomes


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 60)  # Windows cannot wait on more
