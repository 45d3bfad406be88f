"""Names a thread's project and agent, which takes the rest of its session."""

from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from tokenbook.core.folders import folder, ignores_case, is_within
from tokenbook.engine.book.places import Places, places
from tokenbook.ledger.read.view import StoredThread, View
from tokenbook.model.events import HIDDEN_KINDS
from tokenbook.model.records import COMPACTION, MAIN_THREAD

MAIN = "main"
UNTYPED_SUBAGENT = "subagent"
HIDDEN = "hidden"  # a call that is no part of any conversation
ROLES = (MAIN, UNTYPED_SUBAGENT, COMPACTION, HIDDEN)
UNKNOWN = "(unknown)"
ALONE = " (alone)"  # after a project's path: without the other work below it


class NamedThread(Struct, frozen=True):
    id: int
    session: str
    project: str
    cwd: str
    branch: str
    role: str  # one of ROLES, whatever a subagent's type is called
    agent: str  # the role, or the subagent's type
    agent_id: str
    kind: str
    directory: str  # where the session began: the project, or one of its worktrees
    worktree: str = ""  # the top of the one that it ran in, wherever the session began
    is_event: bool = False  # only telemetry tells of its responses

    @property
    def purpose(self) -> str:
        return self.kind or "reply"

    def is_in(self, place: str | None) -> bool:
        """Whether it is of this very project, directory or worktree. None is anywhere."""
        paths = self.project, self.directory, self.worktree
        return place is None or is_among(place.removesuffix(ALONE), *paths)

    def is_chosen_by(self, place: str) -> bool:
        """Whether it ran at or below this path, or in a worktree of a project there."""
        if place == UNKNOWN or not self.project:
            return place == UNKNOWN and not self.project
        if place.endswith(ALONE):
            return self.is_in(place)
        return is_within(self.cwd, place) or is_within(self.project, place)

    def began_in(self, place: str) -> bool:
        return is_among("" if place == UNKNOWN else place, self.directory)


def is_among(place: str, *paths: str) -> bool:
    """Views may differ in how they spell it."""
    return folder(place) in map(folder, paths) if ignores_case(place) else place in paths


def named_threads(view: View, sessions: Collection[str] | None = None) -> list[NamedThread]:
    stored = view.threads(sessions)
    cwds: dict[str, set[str]] = defaultdict(set)
    for one in stored:
        cwds[one.session].add(one.thread.cwd)
    tops = {session: _directories(visited) for session, visited in cwds.items()}
    known = places(view)
    return [_named(one, tops[one.session][one.thread.cwd], known) for one in stored]


class ThreadNames(dict[int, NamedThread]):
    """A view's threads by id, named when they are first needed."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._all: list[NamedThread] | None = None

    def __missing__(self, thread: int) -> NamedThread:
        of_session = self.of_sessions(self._view.sessions_of([thread]))
        return {one.id: one for one in of_session}[thread]

    def load(self, threads: Collection[int]) -> None:
        """Name these at once, which is quicker than one by one."""
        if missing := [thread for thread in threads if thread not in self]:
            view = self._view
            self.of_sessions(None if view.are_most_threads(missing) else view.sessions_of(missing))

    def of_sessions(self, sessions: Collection[str] | None = None) -> list[NamedThread]:
        """Those of these sessions, or of all."""
        if sessions is None and self._all is not None:
            return self._all
        found = named_threads(self._view, sessions)
        self.update((thread.id, thread) for thread in found)
        if sessions is None:
            self._all = found
        return found


def _directories(cwds: set[str]) -> dict[str, str]:
    """An agent that steps into a subdirectory is still in the session's directory."""
    if len(cwds) == 1:
        return {cwd: cwd for cwd in cwds}
    tops: list[str] = []
    directories = {}
    for cwd in sorted(cwds, key=lambda path: (folder(path), path)):
        if not (tops and is_within(cwd, tops[-1])):
            tops.append(cwd)
        directories[cwd] = tops[-1]
    return directories


def _named(stored: StoredThread, directory: str, known: Places) -> NamedThread:
    thread = stored.thread
    if thread.kind == COMPACTION:
        role = agent = COMPACTION
    elif thread.kind in HIDDEN_KINDS:
        role = agent = HIDDEN
    elif thread.agent == MAIN_THREAD:
        role = agent = MAIN
    else:
        role, agent = UNTYPED_SUBAGENT, thread.agent_type or stored.noted_type or UNTYPED_SUBAGENT
    return NamedThread(
        stored.id,
        stored.session,
        known.project(stored.session, directory),
        thread.cwd,
        thread.branch,
        role,
        agent,
        thread.agent,
        thread.kind,
        known.spelled(directory),
        known.worktree(stored.session, thread.cwd),
        stored.is_event,
    )
