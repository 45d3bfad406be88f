"""From a path or a name that a user types to the work that it means. Every command asks here.

A path means the work at or below it, with the worktrees of the projects there. A name means one
project, as it stands in a table.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

from tokenbook.core.errors import NotFound, TokenbookError
from tokenbook.core.folders import checkout_on_disk, folder, is_home, is_within, project_folder
from tokenbook.core.paths import path_parts
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.places import places
from tokenbook.engine.book.threads import ALONE, MAIN, UNKNOWN, NamedThread
from tokenbook.engine.keys.key import some_of, the_only
from tokenbook.ledger.read.view import View
from tokenbook.model.records import Session

_FOLDS: tuple[Callable[[str], str], ...] = (str, str.casefold)  # as typed, then in any case


def find_project(book: Book, typed: str) -> str:
    """A value for `NamedThread.is_chosen_by`. Finding that value again gives the same."""
    if typed == UNKNOWN:
        return typed
    work, bare = _Work(book), typed.removesuffix(ALONE)
    path, is_name = work.find(bare)
    if is_name or bare != typed:
        return work.alone(path)
    in_home = is_home(path) or path == book.workspace.path("~")
    if in_home and path in work.places and (others := work.others_below(path)):
        raise TokenbookError(
            f"{typed!r} could mean the sessions that began in that folder, or also the work below"
            f" it: {some_of(others)}. Give '{path}{ALONE}', or one of those."
        )
    return path


def find_directory(book: Book, typed: str) -> str:
    if typed == UNKNOWN:
        return typed
    work = _Work(book)
    if (path := work.find(typed)[0]) not in work.places:
        raise NotFound(f"no session began in {path}. For the work below it, give project={path}")
    return path


def enclosing_project(book: Book, directory: str) -> str | None:
    """The innermost project or worktree with sessions that holds `directory`."""
    work = _Work(book)
    by_cwd = {one.cwd: one.worktree or one.directory for one in work.threads if one.cwd}
    by_cwd |= {place: place for place in work.places}
    around = [cwd for cwd in by_cwd if is_within(directory, cwd)]
    if tops := checkout_on_disk(directory):
        top, main = tops
        if not any(is_within(cwd, top) for cwd in around):  # a worktree with no sessions yet
            around = [cwd for cwd in by_cwd if folder(cwd) == folder(main)] or around
    return work.alone(by_cwd[max(around, key=len)]) if around else None


def known_sessions(view: View) -> list[Session]:
    """Every session that a transcript or a state file was seen for; the sampled ones last."""
    return [*view.sessions(), *view.sampled_sessions()]


def sessions_in(view: View, within: Sequence[str], sessions: Iterable[Session]) -> list[Session]:
    """Those that began in any of these places. With none, all of them."""
    return [
        seen
        for seen in sessions
        if not within or any(map(_beginning(view, seen).is_chosen_by, within))
    ]


def every_place(book: Book) -> list[NamedThread]:
    """Where each session began, since one with no responses has no thread; then every thread."""
    begun = (_beginning(book.view, seen) for seen in known_sessions(book.view))
    return [*begun, *book.threads.of_sessions()]


def _beginning(view: View, seen: Session) -> NamedThread:
    known, begun = places(view), (seen.session, seen.cwd)
    project, worktree, top = known.project(*begun), known.worktree(*begun), known.spelled(seen.cwd)
    return NamedThread(0, seen.session, project, seen.cwd, "", MAIN, MAIN, "", "", top, worktree)


class _Work:
    """The folders that a book's sessions worked in."""

    def __init__(self, book: Book) -> None:
        self._workspace = book.workspace
        distinct = {(t.directory, t.project, t.worktree, t.cwd): t for t in every_place(book)}
        self.threads = [distinct[paths] for paths in sorted(distinct)]
        self.places = {path for paths in distinct for path in paths[:3] if path}

    def find(self, typed: str) -> tuple[str, bool]:
        """A path, and whether it was found by its name."""
        path = next(filter(self._has_work, self._spellings(typed)), None) if typed else None
        if path:
            path = next((one for one in self.places if folder(one) == folder(path)), path)
        is_word = path_parts(typed) == (typed,) and typed not in ("~", ".", "..")
        if path and not is_word:
            return path, False
        if not (named := self._named(typed)):
            if path:
                return path, False
            if alike := sorted({t.cwd for t in self.threads if path_parts(t.cwd)[-1:] == (typed,)}):
                raise TokenbookError(
                    f"no project is called {typed!r}. For the work in a folder of that name, give"
                    f" its path: {some_of(alike)}"
                )
            raise NotFound(f"no sessions in the project {typed!r}")
        if path in named:
            return str(path), True
        return the_only({*named, path} if path else named, typed, "projects", "Give its path"), True

    def alone(self, place: str) -> str:
        return place + ALONE if self.others_below(place) else place

    def others_below(self, place: str) -> list[str]:
        """Where the work is that this path means, and that is not the project's own."""
        others = (t for t in self.threads if t.is_chosen_by(place) and not t.is_in(place))
        return sorted({t.project if is_within(t.project, place) else t.cwd for t in others})

    def _has_work(self, path: str) -> bool:
        return any(thread.is_chosen_by(path) for thread in self.threads)

    def _spellings(self, typed: str) -> Iterator[str]:
        yield (whole := self._workspace.path(typed))
        yield os.path.realpath(whole)
        if _is_whole(typed):  # it may be from another operating system
            yield typed

    def _named(self, typed: str) -> set[str]:
        """The projects or worktrees whose path ends so."""
        if (ending := path_parts(typed)) and not _is_whole(os.path.expanduser(typed)):
            # A worktree may have its project's name, which then means the project.
            worktrees = {t.worktree for t in self.threads} - {t.project for t in self.threads}
            for fold, among in product(_FOLDS, (self.places - worktrees, self.places)):
                wanted = list(map(fold, ending))
                if found := {
                    place
                    for place in among
                    if list(map(fold, path_parts(place)[-len(wanted) :])) == wanted
                }:
                    return found
        # ccusage names a project as Claude Code names the folder of its transcripts.
        return {place for place in self.places if project_folder(place) == typed}


def _is_whole(path: str) -> bool:
    return path.startswith(("/", "\\")) or path[1:2] == ":"
