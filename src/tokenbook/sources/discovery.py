"""Finds a source's files."""

import glob
import os
import stat
from collections.abc import Callable, Iterator

from tokenbook.sources.source import Source


def find_files(
    source: Source, directory: str, on_error: Callable[[str, OSError], None]
) -> Iterator[tuple[str, os.stat_result]]:
    """Every regular file of the source, at any depth. Links are followed, each target once."""
    folders = [os.path.join(directory, name) for name in (source.folder, *source.archives)]
    if not os.path.isdir(folders[0]):
        for pattern in source.nested:
            folders += glob.glob(os.path.join(glob.escape(directory), pattern, source.folder))
    linked = set(map(os.path.realpath, folders))
    while folders:
        path = folders.pop()
        try:
            with os.scandir(path) as listing:
                entries = list(listing)
        except FileNotFoundError:
            continue
        except OSError as error:
            on_error(path, error)
            continue
        for entry in entries:
            try:
                if entry.is_dir():
                    if not entry.is_symlink() or _is_new_target(entry.path, linked):
                        folders.append(entry.path)
                elif source.is_log(entry.path):
                    # Not `entry.stat()`, which on Windows has no inode and may be stale.
                    status = os.stat(entry.path)
                    if stat.S_ISREG(status.st_mode):
                        yield entry.path, status
            except FileNotFoundError:
                continue
            except OSError as error:
                on_error(entry.path, error)


def _is_new_target(link: str, linked: set[str]) -> bool:
    target = os.path.realpath(link)
    is_new = target not in linked
    linked.add(target)
    return is_new
