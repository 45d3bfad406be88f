"""Small files that several short-lived processes share."""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BINARY = getattr(os, "O_BINARY", 0)
_NO_WAIT = getattr(os, "O_NONBLOCK", 0)  # a named pipe in a file's place must not hang us
_BUSY_WAITS = (0.002, 0.01, 0.04, 0.15, 0.5)


def read(path: str, limit: int = 2**20, *, from_end: bool = False) -> bytes | None:
    """The first `limit` bytes, or the last. None if the file cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY | _BINARY | _NO_WAIT), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if from_end and size > limit:
                file.seek(size - limit)
            return file.read(min(limit, size))
    except (OSError, ValueError):
        return None


def open_private(path: str, flags: int) -> int:
    """A descriptor for a file that, like any folder made for it, is for this user alone."""
    flags |= os.O_CREAT | _BINARY | _NO_WAIT
    try:
        return os.open(path, flags, 0o600)
    except FileNotFoundError:
        _make_private_folder(os.path.dirname(path))
        return os.open(path, flags, 0o600)


def _make_private_folder(path: str) -> None:
    if not os.path.exists(parent := os.path.dirname(os.path.abspath(path))):
        _make_private_folder(parent)
    os.makedirs(path, 0o700, exist_ok=True)


def replace(path: str, data: bytes, mode: int | None = None) -> None:
    """Readers see the old content or the new, whenever this process dies."""
    temporary = f"{path}.{os.getpid()}.tmp"
    with Uninterrupted():
        try:
            with open(open_private(temporary, os.O_WRONLY | os.O_TRUNC), "wb") as file:
                file.write(data)
            if mode is not None:
                os.chmod(temporary, mode)
            move(temporary, path)
        finally:
            remove(temporary)


def write_at(descriptor: int, offset: int, data: bytes) -> None:
    """Write all of `data`, or on a full disk leave the file ending at `offset`."""
    os.lseek(descriptor, offset, os.SEEK_SET)
    if os.write(descriptor, data) < len(data):
        os.ftruncate(descriptor, offset)
        raise OSError(28, "No space left on device")


def remove(path: str) -> None:
    try:
        _when_free(os.remove, path)
    except OSError:
        if os.path.lexists(path):  # else another process was first, or it was never there
            raise


def _when_free(change: "Callable[..., None]", *paths: str) -> None:
    """Windows will not move or remove a file that is open. Readers and scanners soon let go."""
    for seconds in _BUSY_WAITS if sys.platform == "win32" else ():
        try:
            return change(*paths)
        except PermissionError:
            time.sleep(seconds)
    return change(*paths)


def move(source: str, target: str) -> None:
    _when_free(os.replace, source, target)


def prune(folder: str, before: float) -> None:
    """Remove the files that were last changed before that time."""
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if (modified(path := os.path.join(folder, name)) or before) < before:
            remove(path)


def modified(path: str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except (OSError, ValueError):
        return None


def touch(path: str) -> None:
    os.close(open_private(path, os.O_WRONLY))
    os.utime(path)


class Uninterrupted:
    """Holds back SIGTERM, which is how the client cancels a status line, until the block ends."""

    def __enter__(self) -> None:
        if sys.platform != "win32":
            import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`

            self._mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGTERM])

    def __exit__(self, *_: object) -> None:
        if sys.platform != "win32":
            import _signal

            _signal.pthread_sigmask(_signal.SIG_SETMASK, self._mask)


class Lock:
    """An exclusive lock that ends with its process. Raises TimeoutError after `wait` seconds.

    The filelock package takes several times the status line's budget to import.
    """

    def __init__(self, path: str, wait: float) -> None:
        self._path, self._wait = path, wait

    def __enter__(self) -> None:
        self._descriptor = open_private(self._path, os.O_RDWR)
        deadline = time.monotonic() + self._wait
        while not self._acquire():
            if time.monotonic() >= deadline:
                os.close(self._descriptor)
                raise TimeoutError(f"{self._path} is held by another process")
            time.sleep(0.003)

    def __exit__(self, *_: object) -> None:
        try:
            if sys.platform == "win32":  # where closing frees a lock only eventually
                import msvcrt

                msvcrt.locking(self._descriptor, msvcrt.LK_UNLCK, 1)
        finally:
            os.close(self._descriptor)

    def _acquire(self) -> bool:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(self._descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Wine gives no error number for a lock that is held
            if error.errno and not isinstance(error, BlockingIOError | PermissionError):
                raise
            return False
        return True


def is_locked(path: str) -> bool:
    try:
        with Lock(path, 0):
            return False
    except TimeoutError:
        return True


def checkout_around(path: str) -> tuple[str, str] | None:
    """The top of the nearest git checkout around an absolute path, and git's folder for it."""
    while not os.path.isdir(git := os.path.join(path, ".git")):
        if (link := read(git, 4096) or b"").startswith(b"gitdir:"):  # a worktree or a submodule
            return path, os.path.join(path, os.fsdecode(link.removeprefix(b"gitdir:").strip()))
        if path == (parent := os.path.dirname(path)):
            return None
        path = parent
    return path, git
