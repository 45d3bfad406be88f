"""The repository that a thread worked on: what its session knew, else what its neighbours did."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from tokenbook.core.folders import Folder, folder, is_within
from tokenbook.core.remotes import repo_at, repo_name
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.places import places
from tokenbook.engine.keys.key import Keyed, Reader, tag_reader
from tokenbook.model.records import INFERRED, NO_BRANCH, ON_DISK, USUAL_DEFAULTS, Checkout
from tokenbook.model.shared_ids import comparable_branch

_Shared = dict[tuple[str, Folder], set[str]]  # by disk and project


def reader(book: Book) -> Reader:
    """A tag's repo comes first. Where none is known, that of a tag's pull request serves."""
    repo_of = repos(book).of_thread
    tagged, of_pull_request = tag_reader(book, "repo"), tag_reader(book, "pr")

    def repo(row: Keyed) -> str | None:
        found = (tagged and tagged(row)) or repo_of(row.thread)
        if not found and of_pull_request and (name := of_pull_request(row)):
            return name.rpartition("#")[0]
        return found or None

    return repo


def find(book: Book, typed: str) -> str:
    return repos(book).find(typed)


def repos(book: Book) -> "Repos":
    """They have their real names, even if the book is redacted."""
    real = book.unredacted
    return real.once(Repos, lambda: Repos(real))


def is_fork(one: str, other: str) -> bool:
    """Whether they may be a fork and its original, or the same."""
    return one.rpartition("/")[2] == other.rpartition("/")[2]


class Repos:
    def __init__(self, book: Book) -> None:
        self._book, self._places = book, places(book.view)
        self._found: dict[tuple[str, str], str | None] = {}
        # By session. A hint, such as a link, may be about a folder other than its own.
        self._remotes: dict[str, dict[Folder, str]] = defaultdict(dict)
        self._hints: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self._told: dict[tuple[str, str], str] = {}
        self._checkouts = book.view.facts.checkouts()
        for one in self._checkouts:
            if one.rank <= ON_DISK:
                self._remotes[one.session].setdefault(folder(one.cwd), one.repository)
            elif one.rank == INFERRED:
                self._told.setdefault((one.session, one.cwd), one.repository)
            else:
                self._hints[one.session].add((one.cwd, one.repository))
        self.links = book.view.facts.pull_requests()
        for link in self.links:
            self._hints[link.session].add((link.cwd, link.repository))

    def of_thread(self, number: int) -> str | None:
        thread = self._book.threads[number]
        return self.at(thread.session, thread.cwd)

    def at(self, session: str, cwd: str) -> str | None:
        if (session, cwd) not in self._found:
            self._found[session, cwd] = self._remote(session, cwd) or self._inferred(session, cwd)
        return self._found[session, cwd]

    def checkout(self, session: str, cwd: str) -> Checkout | None:
        """The answer as a record, for a dump in which paths no longer show how it was found."""
        rank = ON_DISK if self._remote(session, cwd) else INFERRED
        return Checkout(session, cwd, rank, repo) if (repo := self.at(session, cwd)) else None

    def is_default(self, repo: str, branch: str) -> bool:
        return branch in USUAL_DEFAULTS or (repo, comparable_branch(branch)) in self._defaults

    def find(self, typed: str) -> str:
        """From `owner/name`, an address, or a name that only one owner has. Raises ValueError."""
        if whole := repo_name(typed) or repo_at(typed):
            return whole
        if set(typed) & set(":@/"):  # it is not repeated, since an address may hold a password
            raise ValueError("Give a repo as owner/name, or as the address of its remote.")
        known = {one.repository for one in self._checkouts} | {one.repository for one in self.links}
        known |= {tag.value for tag in self._book.tags("repo")}
        known |= {tag.value.rpartition("#")[0] for tag in self._book.tags("pr")}
        named = sorted(repo for repo in known if is_fork(repo, typed.lower()))
        if not named:
            raise ValueError(
                f"No repo is called {typed!r}. List them with: tokenbook usage --by repo"
            )
        if len(named) > 1:
            raise ValueError(f"Several repos are called {typed!r}: {', '.join(named)}. Give one.")
        return named[0]

    def _remote(self, session: str, cwd: str) -> str | None:
        """That of the nearest folder around `cwd`, or around the project of its worktree."""
        if not (known := self._remotes.get(session)):
            return None
        if not cwd:  # telemetry names no folder
            return _only(known.values())
        if found := known.get(folder(cwd)):
            return found
        for parts in map(folder, (cwd, self._places.project(session, cwd))):
            for depth in range(len(parts), 0, -1):
                if found := known.get(parts[:depth]):
                    return found
        return None

    def _inferred(self, session: str, cwd: str) -> str | None:
        if told := self._told.get((session, cwd)):
            return told
        hinted, neighbours = self._hinted(session, cwd), self._among(self._by_remotes, session, cwd)
        if hinted:
            # A pull request from a fork is the original's, and the work was done on the fork.
            return neighbours if neighbours and is_fork(neighbours, hinted) else hinted
        return neighbours or self._among(self._by_hints, session, cwd)

    def _hinted(self, session: str, cwd: str) -> str | None:
        """Hints from this folder, else from those around or below it, if they agree."""
        if not (hints := self._hints.get(session)):
            return None
        project = self._places.project
        here = project(session, cwd)
        placed = [(project(session, path), repo) for path, repo in hints]
        return _only(
            [repo for path, repo in placed if folder(path) == folder(here)]
            or [repo for path, repo in placed if is_within(here, path)]
            or [repo for path, repo in placed if is_within(path, here) or not (path and here)]
        )

    def _among(self, shared: _Shared, session: str, cwd: str) -> str | None:
        return _only(repo for key in self._keys(session, cwd) for repo in shared.get(key, ()))

    def _keys(self, session: str, cwd: str) -> list[tuple[str, Folder]]:
        """One path on two machines may be two repositories."""
        project = folder(self._places.project(session, cwd))
        return [(disk, project) for disk in self._disks.get(session, ()) if cwd]

    @cached_property
    def _defaults(self) -> set[tuple[str, str]]:
        stored = self._book.view.facts.default_branches()
        return {(one.repository, comparable_branch(one.branch)) for one in stored}

    @cached_property
    def _disks(self) -> dict[str, set[str]]:
        return self._book.view.disks()

    @cached_property
    def _by_remotes(self) -> _Shared:
        shared: _Shared = defaultdict(set)
        for one in self._checkouts:
            for key in self._keys(one.session, one.cwd) if one.rank <= ON_DISK else ():
                shared[key].add(one.repository)
        return shared

    @cached_property
    def _by_hints(self) -> _Shared:
        """Only a folder with a branch is a checkout. One that holds many clones has none."""
        shared: _Shared = defaultdict(set)
        shared.update((key, set(names)) for key, names in self._by_remotes.items())
        for thread in self._book.threads.of_sessions(list(self._hints)):
            if thread.branch not in NO_BRANCH and (
                repo := self._hinted(thread.session, thread.cwd)
            ):
                for key in self._keys(thread.session, thread.cwd):
                    shared[key].add(repo)
        return shared


def _only(names: Iterable[str]) -> str | None:
    different = set(names)
    return different.pop() if len(different) == 1 else None
