"""Where an agent keeps its files, given an environment and a home folder."""

import os
from collections.abc import Mapping

# Paths that start with `$VARIABLE` or `~`. The first whose variable is set is the place.
# A name in one of a source's `other_places` may hold a `*`.
Place = tuple[str, ...]

HOME_VARIABLES = ("HOME", "USERPROFILE")


def home_in(environ: Mapping[str, str]) -> str:
    """Without the variable, the account's own."""
    return environ.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")


def variables_in(place: Place) -> list[str]:
    return [path[1:].partition("/")[0] for path in place if path.startswith("$")]


def locate(place: Place, environ: Mapping[str, str], home: str) -> list[str]:
    """One path, which need not exist; or one for each match of its `*`. Empty if none applies."""
    for path in place:
        start, *names = path.split("/")
        if top := home if start == "~" else environ.get(start.removeprefix("$")):
            # What lies below the `*` may be gone, and its history must still be covered.
            end = max((n for n, name in enumerate(names, 1) if "*" in name), default=0)
            tops = matches(top, "/".join(names[:end])) if end else [top]
            return [os.path.join(one, *names[end:]) for one in tops]
    return []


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
