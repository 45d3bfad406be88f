"""The agents whose logs are here or in the ledger: their periods, and what they do not log."""

import os

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.engine.book.periods import moment
from tokenbook.engine.book.workspace import Workspace
from tokenbook.ledger.directories import stored_directories
from tokenbook.ledger.roots.coverage import with_other_places
from tokenbook.setup.checks import OK, WARNING, Findings
from tokenbook.sources.discovery import find_files
from tokenbook.sources.registry import SOURCES

_MAX_UNREADABLE = 5


class Found(Struct):
    files: int = 0
    folders: list[str] = []
    unreadable: list[str] = []
    times: list[int] = []  # of the first and last stored response of each directory
    is_ledger_read: bool = True


def found_agents(workspace: Workspace) -> dict[str, Found]:
    """By source. It reads no log."""
    agents = {name: Found() for name in SOURCES}
    for root in with_other_places(workspace.roots()):
        _look_in(root.source, root.path, agents[root.source])
    is_ledger_read = True
    if os.path.exists(paths.ledger_file(workspace.home)):
        try:
            with workspace.ledger() as ledger:
                for one in stored_directories(ledger, workspace.roots()):
                    if one.is_covered:
                        agents[one.source].times += filter(None, (one.first_time, one.last_time))
        except TokenbookError:
            is_ledger_read = False  # the check of the ledger names the cause
    found = {name: one for name, one in agents.items() if one != Found()}
    return {name: replace(one, is_ledger_read=is_ledger_read) for name, one in found.items()}


def _look_in(source: str, directory: str, found: Found) -> None:
    logs = find_files(SOURCES[source], directory, lambda path, _: found.unreadable.append(path))
    if files := sum(1 for _ in logs):
        found.files += files
        found.folders.append(os.path.normpath(os.path.join(directory, SOURCES[source].folder)))


def agent_findings(agents: dict[str, Found]) -> Findings:
    for name, found in agents.items():
        source, where = SOURCES[name], "no logs in its usual folders"
        if found.files:
            where = f"{counted(found.files, 'file')} in {', '.join(found.folders)}"
        period = "None of its responses is stored yet: `tokenbook sync` reads them."
        if not found.is_ledger_read:
            period = "What is stored is not known, since the ledger cannot be read."
        if found.times:
            first, last = (moment(end(found.times), None).date() for end in (min, max))
            period = f"The ledger has its responses from {first} to {last}."
        yield OK, f"{source.title or name}: {where}. {period}"
        for sentence in source.blind_spots:
            yield OK, f"Note on {source.title or name}: {sentence}"
        for path in found.unreadable[:_MAX_UNREADABLE]:
            yield WARNING, f"cannot read {path}", "change its permissions"
