"""From what a user types to the projects and sessions that it means."""

import os
from collections.abc import Iterable

from tokenbook.analysis.book import Selection
from tokenbook.analysis.threads import MAIN, named_threads
from tokenbook.core.errors import TokenbookError
from tokenbook.core.paths import comparable, is_within, path_parts
from tokenbook.core.text import encodable
from tokenbook.ledger.view import Span, View
from tokenbook.sources.records import Session

_LISTED = 5


class NotFound(TokenbookError):
    """Nothing in the directories in force matches."""


def select(view: View, span: Span | None, project: str | None, session: str | None) -> Selection:
    """`project` and `session` are as `find_project` and `find_session` return them."""
    if project is None and session is None:
        return Selection(span)
    threads = named_threads(view, None if session is None else [session])
    return Selection(span, frozenset(t.id for t in threads if project in (None, t.project)))


def filters(view: View, project: str | None, session: str | None) -> tuple[str | None, str | None]:
    """The project and the session that were typed, for `select`."""
    found = None if project is None else find_project(view, project)
    return found, None if session is None else find_session(view, session)


def find_session(view: View, typed: str) -> str:
    """The session with this id, or the only one whose id starts so."""
    prefix = encodable(typed.strip())
    found = prefix and (view.sessions_starting(prefix) or view.sessions_starting(prefix.lower()))
    if not found:
        raise NotFound(f"no session's id starts with {typed!r}")
    return prefix if prefix in found else _only(found, typed, "sessions", "Type more of its id")


def find_project(view: View, typed: str) -> str:
    """The project at this path, or the only one whose path ends so."""
    projects = _projects_by_cwd(view)
    by_parts = {comparable(cwd): project for cwd, project in projects.items()}
    path = os.path.expanduser(typed)
    # A whole path is also tried as typed, since it may be from another operating system.
    as_typed = [typed] if typed.startswith(("/", "\\")) or typed[1:2] == ":" else []
    for spelling in (os.path.abspath(path), os.path.realpath(path), *as_typed):
        if comparable(spelling) in by_parts:
            return by_parts[comparable(spelling)]
    if (ending := path_parts(typed)) and not os.path.isabs(path):
        for fold in (str, str.casefold):
            wanted = list(map(fold, ending))
            if found := {
                project
                for project in projects.values()
                if list(map(fold, path_parts(project)[-len(wanted) :])) == wanted
            }:
                return _only(found, typed, "projects", "Give its path")
    raise NotFound(f"no sessions in the project {typed!r}")


def enclosing_project(view: View, directory: str) -> str | None:
    """The innermost project that holds `directory`."""
    projects = _projects_by_cwd(view)
    around = [cwd for cwd in projects if is_within(directory, cwd)]
    return projects[max(around, key=len)] if around else None


def newest_here(view: View, directory: str) -> tuple[str | None, bool]:
    """The newest session of the project around `directory`, else of all; and whether it is here."""
    project = enclosing_project(view, directory)
    return newest_session(view, project), project is not None


def newest_session(view: View, project: str | None) -> str | None:
    """The session that replied last. One without a main thread counts only if there is no other."""
    threads = [t for t in named_threads(view) if project in (None, t.project)]
    latest = view.latest([t.id for t in threads if t.role == MAIN] or [t.id for t in threads])
    active = [(latest.time, latest.session)] if latest else []
    active += [(s.started, s.session) for s in view.sampled_sessions() if project in (None, s.cwd)]
    silent = [(s.started, s.session) for s in view.sessions() if project in (None, s.cwd)]
    return max(active or silent)[1] if active or silent else None


def known_sessions(view: View) -> list[Session]:
    """Every session that a transcript or a state file was seen for; the sampled ones last."""
    return [*view.sessions(), *view.sampled_sessions()]


def _projects_by_cwd(view: View) -> dict[str, str]:
    threads = named_threads(view)
    projects = {seen.cwd: seen.cwd for seen in known_sessions(view)}
    projects |= {thread.cwd: thread.project for thread in sorted(threads, key=lambda t: t.project)}
    projects |= {thread.project: thread.project for thread in threads}
    return {cwd: project for cwd, project in projects.items() if cwd}


def _only(candidates: Iterable[str], typed: str, kind: str, fix: str) -> str:
    first, *others = sorted(candidates)
    if others:
        listed = ", ".join([first, *others][:_LISTED]) + (", ..." if len(others) >= _LISTED else "")
        raise TokenbookError(f"{typed!r} fits {len(others) + 1} {kind}: {listed}. {fix}.")
    return first
