"""Which of the user's groups a thread is in."""

import os
from collections.abc import Callable
from functools import cache

from tokenbook.core import globs
from tokenbook.core.folders import ignores_case, is_within
from tokenbook.engine.book import Book
from tokenbook.engine.config.records import Group


def group_finder(book: Book) -> Callable[[int], Group | None]:
    """For a thread's id, the first group that matches."""
    groups = [(group, _with_real_paths(group.paths)) for group in book.config.groups]

    @cache
    def first_match(places: frozenset[str]) -> Group | None:
        for group, paths in groups:
            if any(_covers(path, place) for path in paths for place in places):
                return group
        return None

    def of_thread(number: int) -> Group | None:
        thread = book.threads[number]
        return first_match(frozenset(filter(None, (thread.cwd, thread.directory, thread.project))))

    return of_thread


def _with_real_paths(paths: tuple[str, ...]) -> set[str]:
    """Agents log where a link leads. Looking at a network share would open a connection."""
    local = (path for path in paths if os.path.isabs(path) and path[:2] not in ("//", "\\\\"))
    return {*paths, *map(os.path.realpath, local)}


def _covers(path: str, place: str) -> bool:
    """Whether the place is in or below a folder, or one that fits a pattern."""
    if is_within(place, path):
        return True
    if ignores_case(place):
        path, place = path.casefold(), place.casefold()
    return globs.matches(place, f"{path}/**")
