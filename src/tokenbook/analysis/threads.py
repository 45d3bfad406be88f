"""Names a thread's project and agent, which takes the rest of its session."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec import Struct

from tokenbook.core.paths import comparable, is_within, path_parts, with_capital_drive
from tokenbook.ledger.view import StoredThread, View
from tokenbook.sources.records import COMPACTION, MAIN_THREAD

MAIN = "main"
UNTYPED_SUBAGENT = "subagent"


class NamedThread(Struct, frozen=True):
    id: int
    session: str
    project: str
    cwd: str
    branch: str
    role: str  # MAIN, COMPACTION or UNTYPED_SUBAGENT, whatever a subagent's type is called
    agent: str  # the role, or the subagent's type
    agent_id: str
    kind: str
    directory: str  # where the session began: the project, or one of its worktrees

    def is_in(self, place: str | None) -> bool:
        """Whether it ran in this project or this worktree. None is anywhere."""
        return place in (None, self.project, self.directory)


def named_threads(view: View, sessions: Collection[str] | None = None) -> list[NamedThread]:
    stored = view.threads(sessions)
    cwds: dict[str, set[str]] = defaultdict(set)
    for one in stored:
        cwds[one.session].add(one.thread.cwd)
    projects = {session: _projects(visited) for session, visited in cwds.items()}
    return [_named(one, projects[one.session][one.thread.cwd]) for one in stored]


def _projects(cwds: set[str]) -> dict[str, str]:
    """An agent that steps into a subdirectory is still in the session's project."""
    if len(cwds) == 1:
        return {cwd: with_capital_drive(cwd) for cwd in cwds}
    tops: list[str] = []
    projects = {}
    for cwd in sorted(cwds, key=lambda path: (comparable(path), path)):
        if not (tops and is_within(cwd, tops[-1])):
            tops.append(cwd)
        projects[cwd] = with_capital_drive(tops[-1])
    return projects


def _named(stored: StoredThread, project: str) -> NamedThread:
    thread = stored.thread
    if thread.kind == COMPACTION:
        role = agent = COMPACTION
    elif thread.agent == MAIN_THREAD:
        role = agent = MAIN
    else:
        role, agent = UNTYPED_SUBAGENT, thread.agent_type or stored.noted_type or UNTYPED_SUBAGENT
    return NamedThread(
        stored.id,
        stored.session,
        project,
        thread.cwd,
        thread.branch,
        role,
        agent,
        thread.agent,
        thread.kind,
        project,
    )


def short_names(projects: Iterable[str]) -> dict[str, str]:
    """For each path, the fewest trailing names that tell it from the others."""
    names: dict[str, str] = {}
    unnamed = {project: path_parts(project) for project in projects}
    depth = 1
    while unnamed:
        sharing: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for project, parts in unnamed.items():
            sharing[parts[-depth:]].append(project)
        for ending, paths in sharing.items():
            if len(paths) == 1 or len(ending) < depth:
                for path in paths:
                    names[path] = "/".join(ending) if len(ending) == depth else path
                    del unnamed[path]
        depth += 1
    return names
