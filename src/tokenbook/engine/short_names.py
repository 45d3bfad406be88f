"""Short forms of paths and ids, for tables and sentences."""

from collections import defaultdict
from collections.abc import Iterable

from tokenbook.core.paths import path_parts

_SHORT_ID = 8


def short_id(session: str) -> str:
    return session[:_SHORT_ID]


def short_ids(sessions: set[str]) -> dict[str, str]:
    """Prefixes that can be typed back: eight characters, or as many as tell these apart."""
    length = _SHORT_ID
    while len({session[:length] for session in sessions}) < len(sessions):
        length += 1
    return {session: session[:length] for session in sessions}


def short_names(projects: Iterable[str]) -> dict[str, str]:
    """For each path, the fewest trailing names that tell it from the others."""
    names: dict[str, str] = {}
    unnamed = {project: path_parts(project) for project in projects}
    depth = 1
    while unnamed:
        sharing: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for project, parts in unnamed.items():
            sharing[parts[-depth:]].append(project)
        for ending, paths in sharing.items():
            if len(paths) == 1 or len(ending) < depth:
                for path in paths:
                    names[path] = "/".join(ending) if len(ending) == depth else path
                    del unnamed[path]
        depth += 1
    return names
