"""Which of the user's groups a thread is in."""

import os
from collections.abc import Callable
from functools import cache

from tokenbook.core import globs
from tokenbook.core.folders import ignores_case, is_on_this_disk, is_within
from tokenbook.engine.book.book import Book
from tokenbook.engine.config.records import Group
from tokenbook.engine.keys import repos
from tokenbook.engine.keys.key import Keyed, Reader, spellings


def reader(book: Book) -> Reader:
    group_of = book.once(group_finder, lambda: group_finder(book))
    return lambda row: group.name if (group := group_of(row)) else None


def find(book: Book, typed: str) -> str:
    names = [group.name for group in book.config.groups]
    if found := spellings(typed, names):
        return found[0]
    known = f"The groups are {', '.join(names)}." if names else "Add it under [groups.NAME]."
    raise ValueError(f"config.toml has no group {typed!r}. {known}")


def group_finder(book: Book) -> Callable[[Keyed], Group | None]:
    """The first group that matches."""
    groups = [(group, _with_real_paths(group.paths)) for group in book.config.groups]
    repo_of = repos.reader(book) if any(group.repos for group, _ in groups) else None

    @cache
    def first_match(places: frozenset[str], repo: str | None) -> Group | None:
        for group, paths in groups:
            if any(_covers(path, place) for path in paths for place in places):
                return group
            if repo and any(globs.matches(f"/{repo}", f"/{one}/**") for one in group.repos):
                return group
        return None

    def group_of(row: Keyed) -> Group | None:
        thread = book.threads[row.thread]
        places = frozenset(filter(None, (thread.cwd, thread.directory, thread.project)))
        return first_match(places, repo_of(row) if repo_of else None)

    return group_of


def _with_real_paths(paths: tuple[str, ...]) -> set[str]:
    """Agents log where a link leads."""
    return {*paths, *map(os.path.realpath, filter(is_on_this_disk, paths))}


def _covers(path: str, place: str) -> bool:
    """Whether the place is in or below a folder, or one that fits a pattern."""
    if is_within(place, path):
        return True
    if ignores_case(place):
        path, place = path.casefold(), place.casefold()
    return globs.matches(place, f"{path}/**")
