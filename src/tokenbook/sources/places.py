"""Where an agent keeps its files, given an environment and a home folder."""

import os
from collections.abc import Iterator, Mapping
from functools import cache

import msgspec

from tokenbook.core import files

# Paths that start with `$VARIABLE` or `~`. The first whose variables are all set is the place.
# A later `$VARIABLE` is a path below what comes before it, unless it is absolute.
# In a source's `other_places`, a name may hold a `*`, and `FILE#KEY` is the path that a JSON
# file of settings gives. Such a FILE may start with `.`, for a project's own settings.
Place = tuple[str, ...]

HOME_VARIABLES = ("HOME", "USERPROFILE")
_MAX_SETTINGS_BYTES = 2**22


def home_in(environ: Mapping[str, str]) -> str:
    """Without the variable, the account's own."""
    return environ.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")


def variables_in(place: Place) -> list[str]:
    """Of each path, the variable nearest to its end comes first."""
    names = (name for path in place for name in reversed(path.split("/")))
    return [name[1:] for name in names if name.startswith("$")]


def locate(place: Place, environ: Mapping[str, str], home: str, cwd: str = "") -> list[str]:
    """One path, which need not exist; or one for each match of its `*`. Empty if none applies."""
    for entry in place:
        path, _, setting = entry.partition("#")
        written = path.split("/")
        top, *names = (environ.get(name[1:], "") if name[0] == "$" else name for name in written)
        if top and all(names):
            top = home if written[0] == "~" else top
            if setting:
                return list(_configured(os.path.join(top, *names), setting, home, cwd))
            # What lies below the `*` may be gone, and its history must still be covered.
            end = max((n for n, name in enumerate(written) if "*" in name), default=0)
            tops = matches(top, "/".join(names[:end])) if end else [top]
            return [os.path.join(one, *names[end:]) for one in tops]
    return []


def _configured(file: str, setting: str, home: str, cwd: str) -> Iterator[str]:
    """A relative path is below wherever the agent was started: here, above here, or at home."""
    projects = [home, cwd]
    while (above := os.path.dirname(projects[-1])) != projects[-1]:
        projects.append(above)
    read = cache(_path_in)
    for project in projects:
        path = read(os.path.join(project, file), setting)
        if path[:2] in ("~", "~/", "~\\"):
            path = os.path.join(home, path[2:])
        is_certain = os.path.isabs(file) and os.path.isabs(path)
        if is_certain or (path and matches(os.path.join(project, path), "*.jsonl")):
            yield os.path.join(project, path)


def _path_in(file: str, setting: str) -> str:
    try:
        text = (files.read(file, _MAX_SETTINGS_BYTES) or b"{}").decode("utf-8-sig")
        path = msgspec.json.decode(text, type=dict[str, object]).get(setting)
    except (ValueError, RecursionError):
        return ""
    return path if isinstance(path, str) and path.isprintable() else ""


def matches(folder: str, pattern: str) -> list[str]:
    """The paths that exist and fit a pattern. The folder's own name is never taken for one."""
    if "*" not in pattern:
        path = os.path.join(folder, *pattern.split("/"))
        return [path] if os.path.lexists(path) else []
    if not os.path.isdir(os.path.join(folder, os.path.dirname(pattern.partition("*")[0]))):
        return []
    import glob  # few of these folders exist, and every command looks for them

    found = glob.glob(pattern, root_dir=folder)
    return sorted(os.path.join(folder, os.path.normpath(path)) for path in found)
