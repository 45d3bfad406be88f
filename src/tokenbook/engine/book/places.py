"""The project that a directory is a part of, and the one spelling that each is shown in."""

from collections import defaultdict
from weakref import WeakKeyDictionary, proxy

from tokenbook.core.folders import LONGEST_PATH, Folder, folder, ignores_case, worktree_by_name
from tokenbook.core.paths import with_capital_drive
from tokenbook.ledger.read.view import View
from tokenbook.model.records import Worktree

_MOST_NESTED = 8  # worktrees that were made from worktrees; it also ends a loop in the records


class Places:
    def __init__(self, view: View) -> None:
        self._view: View = proxy(view)
        self._spellings: dict[Folder, str] | None = None
        self._stored: dict[Folder, dict[str, Worktree]] = defaultdict(dict)
        for one in view.worktrees():
            if folder(one.cwd) and one.project and len(one.cwd) <= LONGEST_PATH:
                self._stored[folder(one.cwd)][one.session] = one
        self._depths = sorted(set(map(len, self._stored)), reverse=True)

    def project(self, session: str, directory: str) -> str:
        return self.spelled(self._project(session, directory))

    def worktree(self, session: str, directory: str) -> str:
        """The top of the worktree around `directory`; empty if there is none."""
        found = self._around(session, directory)
        return self.spelled(found[0]) if found else ""

    def spelled(self, path: str) -> str:
        """Where letter case means nothing, the first in order of the spellings that were seen."""
        if not ignores_case(path):
            return path
        if self._spellings is None:
            self._spellings = self._first_spellings()
        return self._spellings.setdefault(folder(path), with_capital_drive(path))

    def _first_spellings(self) -> dict[Folder, str]:
        visits = {(one.session, one.thread.cwd) for one in self._view.threads()}
        seen = {path for visit in visits for path in (visit[1], self._project(*visit))}
        in_order = sorted(map(with_capital_drive, filter(ignores_case, seen)), reverse=True)
        return {folder(path): path for path in in_order}

    def _project(self, session: str, directory: str) -> str:
        for _ in range(_MOST_NESTED):
            if not (found := self._around(session, directory)):
                break
            directory = found[1]
        return directory

    def _around(self, session: str, directory: str) -> tuple[str, str] | None:
        """What this session knew, else what another did, else what the path's names suggest."""
        parts = folder(directory) if self._stored else ()
        for depth in self._depths:
            if by_session := self._stored.get(parts[:depth]):
                one = by_session.get(session) or next(iter(by_session.values()))
                if folder(one.project) != folder(one.cwd):
                    return one.cwd, one.project
                break
        return worktree_by_name(directory)


_KNOWN: WeakKeyDictionary[View, Places] = WeakKeyDictionary()


def places(view: View) -> Places:
    """Worked out once for a view, since some reports ask session by session."""
    if view not in _KNOWN:
        _KNOWN[view] = Places(view)
    return _KNOWN[view]
