"""What an answer could not take into account."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from tokenbook.core.numbers import counted
from tokenbook.ledger.db.database import Root
from tokenbook.ledger.read.view import Located as Located
from tokenbook.ledger.read.view import View
from tokenbook.ledger.sync.sync import Synced
from tokenbook.sources.registry import SOURCES

INCOMPLETE = "Older history is still being read, so these figures are incomplete. Ask again soon."


class EventGap(NamedTuple):
    """Logged responses whose telemetry never came."""

    responses: int
    first: datetime
    last: datetime

    def __str__(self) -> str:
        return (
            f"no event came for {counted(self.responses, 'response')} between"
            f" {self.first:%Y-%m-%d %H:%M} and {self.last:%Y-%m-%d %H:%M}. Totals for that time"
            " lack any request that only telemetry tells of"
        )


class Problems(NamedTuple):
    located: Sequence[Located] = ()
    skipped_lines: int = 0
    unreadable_files: int = 0
    is_incomplete: bool = False  # the sync ran out of time, or another one was in its way
    event_gap: EventGap | None = None

    @classmethod
    def of(cls, view: View, synced: Synced) -> "Problems":
        unreadable = len(synced.unreadable)
        return cls(synced.problems(view), view.skipped_lines(), unreadable, synced.is_cut_short)

    def with_unreadable_files(self, reasons: Mapping[str, str]) -> "Problems":
        """For an answer that ran no sync of its own, since only a sync finds them."""
        files = [Located(path, None, reason) for path, reason in sorted(reasons.items())]
        return self._replace(located=[*files, *self.located], unreadable_files=len(files))

    def warnings(self) -> list[str]:
        found = [INCOMPLETE] if self.is_incomplete else []
        if self.located:
            counts = ((self.skipped_lines, "line"), (self.unreadable_files, "file"))
            what = " and ".join(counted(n, f"unreadable {noun}") for n, noun in counts if n)
            file, line, reason = self.located[0]
            more = "; a report with --json lists the others" if len(self.located) > 1 else ""
            found.insert(0, f"skipped {what}: {file}{f':{line}' if line else ''} ({reason}){more}")
        return [*found, f"{self.event_gap}. See: tokenbook doctor"] if self.event_gap else found

    def data(self) -> dict[str, object]:
        return {
            "problems": [
                {"file": file, "line": line, "reason": reason}
                for file, line, reason in self.located
            ],
            "skipped_lines": self.skipped_lines,
            "is_sync_incomplete": self.is_incomplete,
            **({"responses_without_event": self.event_gap.responses} if self.event_gap else {}),
        }


def where_we_looked(roots: Sequence[Root]) -> str:
    """It names the folders that exist. If none does, it names the first source's."""
    folders = {root: os.path.join(root.path, SOURCES[root.source].folder) for root in roots}
    folders = {root: os.path.normpath(folder) for root, folder in folders.items()}
    there = [root for root in roots if os.path.exists(folders[root])]
    source = SOURCES[(there or roots)[0].source]
    named = [root for root in roots if root in there or root.source == source.name]
    places = [
        folders[root] if root in there else f"{folders[root]} (no such folder)" for root in named
    ]
    absent = len({root.source for root in roots} - {root.source for root in named})
    others = f" Found no logs of {counted(absent, 'other agent')}." if absent else ""
    holds = f" Name the one that contains `{source.folder}`." if source.folder else ""
    variable = f" or set {source.variable}" if source.variable else ""
    return (
        f"Looked in {', '.join(places)}.{others}"
        f" To read another directory, give --dir {source.name}=PATH{variable}.{holds}"
    )
