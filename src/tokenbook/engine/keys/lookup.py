"""From what a user types to the projects and sessions that it means."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import product

from tokenbook.core.errors import NotFound, TokenbookError
from tokenbook.core.folders import checkout_on_disk, folder, is_within
from tokenbook.core.paths import path_parts
from tokenbook.core.text import encodable
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import future_start
from tokenbook.engine.book.places import places
from tokenbook.engine.book.threads import HIDDEN, MAIN, is_among
from tokenbook.engine.keys.project_folder import project_folder
from tokenbook.engine.keys.registry import KEYS, UNKNOWN
from tokenbook.ledger.read.view import View
from tokenbook.model.records import NEVER, Session

_LISTED = 5
_FOLDS: tuple[Callable[[str], str], ...] = (str, str.casefold)  # as typed, then in any case


def find_session(view: View, typed: str) -> str:
    """The session with this id, or the only one whose id starts so."""
    prefix = encodable(typed.strip())
    found = prefix and (view.sessions_starting(prefix) or view.sessions_starting(prefix.lower()))
    if not found:
        raise NotFound(f"no session's id starts with {typed!r}")
    return prefix if prefix in found else the_only(found, typed, "sessions", "Type more of its id")


def find_project(book: Book, typed: str) -> str:
    """The project or worktree at this path, or the only one whose path ends so."""
    threads, by_cwd = book.threads.of_sessions(), _places_by_cwd(book)
    by_folder = {folder(cwd): place for cwd, place in by_cwd.items()}
    path = os.path.expanduser(typed)
    # A whole path is also tried as typed, since it may be from another operating system.
    as_typed = [typed] if typed.startswith(("/", "\\")) or typed[1:2] == ":" else []
    for spelling in (whole := book.workspace.path(typed), os.path.realpath(whole), *as_typed):
        if folder(spelling) in by_folder:
            return by_folder[folder(spelling)]
    if (ending := path_parts(typed)) and not os.path.isabs(path):
        # A worktree may have its project's name, which then means the project.
        every = set(by_cwd.values())
        worktrees = {t.worktree for t in threads} - {t.project for t in threads}
        for fold, among in product(_FOLDS, (every - worktrees, every)):
            wanted = list(map(fold, ending))
            if found := {
                place
                for place in among
                if list(map(fold, path_parts(place)[-len(wanted) :])) == wanted
            }:
                return the_only(found, typed, "projects", "Give its path")
    # ccusage names a project as Claude Code names the folder of its transcripts.
    if found := {place for cwd, place in by_cwd.items() if project_folder(cwd) == typed}:
        return the_only(found, typed, "projects", "Give its path")
    raise NotFound(f"no sessions in the project {typed!r}")


def enclosing_project(book: Book, directory: str) -> str | None:
    """The innermost project or worktree with sessions that holds `directory`."""
    by_cwd = _places_by_cwd(book)
    around = [cwd for cwd in by_cwd if is_within(directory, cwd)]
    if tops := checkout_on_disk(directory):
        top, main = tops
        if not any(is_within(cwd, top) for cwd in around):  # a worktree with no sessions yet
            around = [cwd for cwd in by_cwd if folder(cwd) == folder(main)] or around
    return by_cwd[max(around, key=len)] if around else None


def shell_session(book: Book) -> str | None:
    """The session whose shell ran this command, if the book has it."""
    session = book.workspace.shell_session
    return session if session and knows_session(book, session) else None


def knows_session(book: Book, session: str) -> bool:
    return session in book.view.sessions_starting(session)


def newest_here(book: Book, directory: str | None = None) -> tuple[str | None, bool]:
    """The newest session of the project around `directory`, else of all; and whether it is here."""
    project = enclosing_project(book, directory or book.workspace.cwd)
    return newest_session(book, [project] if project else ()), project is not None


def newest_session(book: Book, within: Sequence[str] = ()) -> str | None:
    """The session that replied last, in any of these projects or worktrees, or anywhere.

    One without a main thread, or dated in the future, counts only if there is no other.
    """
    view = book.view
    threads, has = book.threads.of_sessions(), KEYS["project"].has
    if within and has:
        threads = [t for t in threads if any(has(t, place) for place in within)]
    main, every = (
        [t.id for t in threads if t.role == MAIN],
        [t.id for t in threads if t.role != HIDDEN],
    )
    sampled = sessions_in(view, within, view.sampled_sessions())
    for end in (future_start(book.now), NEVER + 1):
        latest = view.latest(main, end) or view.latest(every, end)
        active = [(latest.time, latest.session)] if latest else []
        active += [(s.started, s.session) for s in sampled if s.started < end]
        if active:
            return max(active)[1]
        seen = sessions_in(view, within, view.sessions())
        if silent := [(s.started, s.session) for s in seen if s.started < end]:
            return max(silent)[1]
    latest = view.latest([t.id for t in threads])
    return latest.session if latest else None


def known_sessions(view: View) -> list[Session]:
    """Every session that a transcript or a state file was seen for; the sampled ones last."""
    return [*view.sessions(), *view.sampled_sessions()]


def sessions_in(view: View, within: Sequence[str], sessions: Iterable[Session]) -> list[Session]:
    """Those that began in any of these projects or worktrees. With none, all of them."""

    def is_within_one(seen: Session) -> bool:
        known, begun = places(view), (seen.session, seen.cwd)
        paths = (seen.cwd, known.project(*begun), known.worktree(*begun))
        return any(is_among(place, *paths) if seen.cwd else place == UNKNOWN for place in within)

    return list(filter(is_within_one if within else None, sessions))


def _places_by_cwd(book: Book) -> dict[str, str]:
    """The project, directory or worktree that each known path stands for."""
    threads, known, begun = book.threads.of_sessions(), places(book.view), known_sessions(book.view)
    projects = (known.project(seen.session, seen.cwd) for seen in begun)
    found = {path: path for path in (*projects, *(known.spelled(seen.cwd) for seen in begun))}
    found |= {t.cwd: t.worktree or t.directory for t in sorted(threads, key=lambda t: t.directory)}
    found |= {path: path for t in threads for path in (t.project, t.directory, t.worktree)}
    return {cwd: place for cwd, place in found.items() if cwd}


def the_only(candidates: Iterable[str], typed: str, kind: str, fix: str) -> str:
    first, *others = sorted(candidates)
    if others:
        listed = ", ".join([first, *others][:_LISTED]) + (", ..." if len(others) >= _LISTED else "")
        raise TokenbookError(f"{typed!r} matches {len(others) + 1} {kind}: {listed}. {fix}.")
    return first
