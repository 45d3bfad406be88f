"""Which recorded paths are the same folder, and which folders are git worktrees."""

import os
import re
from functools import lru_cache

from tokenbook.core import files, paths
from tokenbook.core.text import encodable

Folder = tuple[str, ...]

LONGEST_PATH = 4096
# A Windows drive, one seen from WSL, or a network share other than WSL's own files.
_IGNORES_CASE = re.compile(r"(?i:[a-z]:[\\/]|\\\\(?!wsl[$.]))|/mnt/[a-z]/")
_CONVENTION = re.compile(r"(.+)[\\/](?:\.claude[\\/]|\.)worktrees[\\/][^\\/]+")
_HOME = re.compile(r"(?i)/root|(?:[a-z]:|/mnt/[a-z])?[\\/](?:home|users)[\\/][^\\/]+")


@lru_cache(maxsize=4096)
def ignores_case(path: str) -> bool:
    return bool(_IGNORES_CASE.match(path))


@lru_cache(maxsize=4096)
def folder(path: str) -> Folder:
    """The same for every spelling of one folder."""
    return paths.path_parts(path.casefold() if ignores_case(path) else path)


def is_within(path: str, top: str) -> bool:
    """Whether `path` is `top` or lies below it."""
    above = folder(top)
    return bool(top) and folder(path)[: len(above)] == above


@lru_cache(maxsize=4096)
def worktree_by_name(path: str) -> tuple[str, str] | None:
    """The worktree around `path` and its project, if it is kept where worktrees usually are."""
    found = _CONVENTION.match(path)
    # Such a folder in a home holds the worktrees of any project.
    return (found[0], found[1]) if found and not is_home(found[1]) else None


def is_home(path: str) -> bool:
    return bool(_HOME.fullmatch(path))


def is_on_this_disk(path: str) -> bool:
    """Whether it may be looked at. Looking at a network share would open a connection."""
    is_plain = len(path) <= LONGEST_PATH and "\0" not in path
    return is_plain and os.path.isabs(path) and not path.startswith(("\\\\", "//"))


def checkout_on_disk(path: str) -> tuple[str, str] | None:
    """The top of the git checkout around `path`, and of the main one, which may be the same."""
    while is_on_this_disk(path) and (found := files.checkout_around(path)):
        top, git = found
        if git == os.path.join(top, ".git"):
            return top, top
        if main := _main_checkout(git):
            return top, main
        if (path := os.path.dirname(top)) == top:
            break
    return None


def _main_checkout(git: str) -> str | None:
    """Git's folder for a worktree is `REPOSITORY/worktrees/NAME`."""
    repository, kind = os.path.split(os.path.dirname(os.path.normpath(git)))
    above, name = os.path.split(repository)
    if kind != "worktrees" or ".git" in paths.path_parts(above):  # a submodule
        return None
    # A bare repository stands for itself, unless it is hidden in the project's folder.
    return encodable(above if name.startswith(".") else repository)


def project_folder(directory: str) -> str:
    """The name under which Claude Code keeps a directory's transcripts and memory."""
    return re.sub(r"[^A-Za-z0-9]", "-", directory)
