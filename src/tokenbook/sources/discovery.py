"""Finds a source's files."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator

from tokenbook.sources.places import matches
from tokenbook.sources.reader import Status, database_status
from tokenbook.sources.source import DATABASE, Source

OnError = Callable[[str, OSError], None]


def find_files(source: Source, directory: str, on_error: OnError) -> Iterator[tuple[str, Status]]:
    """Every regular file that is a log of the source."""
    folders = [os.path.join(directory, name) for name in (source.folder, *source.archives)]
    if not os.path.isdir(folders[0]):
        for pattern in source.nested:
            folders += matches(directory, f"{pattern}/{source.folder}")
    has_database = any(one.driver == DATABASE for one in source.formats)
    if has_database and os.path.isfile(directory):  # a variable may name the database itself
        paths: Iterable[str] = [directory]
    elif source.patterns:
        paths = (path for top in folders for one in source.patterns for path in matches(top, one))
    else:
        paths = _search(source, folders, on_error)
    for path in paths:
        try:
            # Not a listing's own `stat()`, which on Windows has no inode and may be stale.
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                is_database = has_database and source.format_of(path).driver == DATABASE
                yield path, database_status(path) if is_database else status
        except FileNotFoundError:
            continue
        except OSError as error:
            on_error(path, error)


def _search(source: Source, folders: list[str], on_error: OnError) -> Iterator[str]:
    """At any depth. Links are followed, each target once."""
    endings = tuple(ending for one in source.formats for ending in one.endings)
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
        holds_logs = not source.inside or source.inside in path.split(os.sep)[-2:]
        for entry in entries:
            try:
                if entry.is_dir():
                    if not entry.is_symlink() or _is_new_target(entry.path, linked):
                        folders.append(entry.path)
                elif holds_logs and entry.name.endswith(endings):
                    yield entry.path
            except FileNotFoundError:
                continue
            except OSError as error:
                on_error(entry.path, error)


def _is_new_target(link: str, linked: set[str]) -> bool:
    target = os.path.realpath(link)
    is_new = target not in linked
    linked.add(target)
    return is_new
