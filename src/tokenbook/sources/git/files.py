"""What git's own files tell of a clone: its repository, its default branch, and if that moved."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from tokenbook.core import files
from tokenbook.core.folders import LONGEST_PATH, is_home, is_on_this_disk
from tokenbook.core.remotes import repo_at

_LARGEST_CONFIG = 2**22
_FIRST_REMOTES = ("origin", "upstream")
_OF_ALL_BRANCHES = ("packed-refs", "reftable/tables.list", "shallow")
_SECTION = re.compile(r'\s*\[\s*([\w-]+)(?:\s+"((?:[^"\\]|\\.)*)"|\.([^\]]*))?\s*\]')
_SETTING = re.compile(r'\s*([\w-]+)\s*=((?:"[^"]*"|[^"#;])*)')


class Remote(NamedTuple):
    repository: str
    default_branch: str  # empty if the clone does not know it


def remote_of(path: str) -> Remote | None:
    """That of the nearest checkout around `path`: origin, else upstream, else the first."""
    return _remote(git, _FIRST_REMOTES) if (git := git_folder(path)) else None


def pull_request_repo(git: str) -> str:
    """The numbers in a fork's history are those of its original."""
    return remote.repository if (remote := _remote(git, _FIRST_REMOTES[::-1])) else ""


def default_branches(git: str) -> list[str]:
    """The whole names that the default branch may have: the remotes', then the local one."""
    heads = [_head_of(git, remote) for remote in _FIRST_REMOTES]
    names = list(filter(None, heads)) or ["main", "master", "trunk"]
    places = [*(f"remotes/{remote}" for remote in _FIRST_REMOTES), "heads"]
    return list(dict.fromkeys(f"refs/{place}/{name}" for place in places for name in names))


def stamp_of(git: str) -> str:
    """It changes when the default branch may have. Empty if there is no clone."""
    if not os.path.isdir(git):
        return ""
    tips = [_text(os.path.join(git, name)) for name in default_branches(git)]
    times = [files.modified(os.path.join(git, name)) for name in _OF_ALL_BRANCHES]
    return f"{' '.join(tips)} {times}"


def _head_of(git: str, remote: str) -> str:
    head = _text(os.path.join(git, "refs", "remotes", remote, "HEAD"))
    return head.partition(f"ref: refs/remotes/{remote}/")[2]


def _remote(git: str, preferred: tuple[str, ...]) -> Remote | None:
    settings = list(_settings(_text(os.path.join(git, "config"), _LARGEST_CONFIG)))
    aliases = {value: of for kind, of, value in settings if kind == "url.insteadof"}
    remotes = [(of, value) for kind, of, value in settings if kind == "remote.url"]
    in_order = [one for name in preferred for one in remotes if one[0] == name] + remotes
    for name, address in in_order:
        if alias := max(filter(address.startswith, aliases), key=len, default=""):
            address = aliases[alias] + address.removeprefix(alias)
        if repository := repo_at(address):
            return Remote(repository, _head_of(git, name))
    return None


def git_folder(path: str) -> str | None:
    """The one with the settings, which worktrees share. A submodule has its own."""
    if not (is_on_this_disk(path) and (found := files.checkout_around(path))):
        return None
    top, git = found
    if is_home(top) and not os.path.isdir(path):
        return None  # it was more likely a clone of its own than a part of the user's dotfiles
    if is_on_this_disk(git):
        git = os.path.normpath(os.path.join(git, _text(os.path.join(git, "commondir"))))
    return git if is_on_this_disk(git) else None


def _text(path: str, most: int = LONGEST_PATH) -> str:
    return (files.read(path, most) or b"").decode("utf-8-sig", "replace").strip()


def _settings(config: str) -> Iterator[tuple[str, str, str]]:
    """As in ("remote.url", "origin", ADDRESS)."""
    section = of = ""
    for line in config.splitlines():
        if header := _SECTION.match(line):
            section, of, line = header[1], header[2] or header[3] or "", line[header.end() :]
        if setting := _SETTING.match(line):
            yield f"{section}.{setting[1]}".lower(), of, setting[2].strip().replace('"', "")
