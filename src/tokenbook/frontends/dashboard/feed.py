"""Everything that the dashboard asks. Its methods block, so workers call them."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tokenbook.engine.book.query import typed_query
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.engine.keys.lookup import newest_session
from tokenbook.engine.opening.opening import open_book
from tokenbook.frontends.changes import changes
from tokenbook.present.blocks import Block
from tokenbook.reports.answer import Answer, ask
from tokenbook.reports.graph.detail import SessionDetail
from tokenbook.reports.options import PLACES, SOURCE, TIMEZONE, read_options
from tokenbook.reports.registry import report_named

if TYPE_CHECKING:
    from tokenbook.reports.prompts.compute import Prompts
    from tokenbook.reports.usage.compute import UsageTable

SCOPE = (TIMEZONE, SOURCE, *PLACES)  # the options that hold for every question


class Feed:
    def __init__(
        self, workspace: Workspace, scope: Mapping[str, Any], projects: Sequence[str] = ()
    ) -> None:
        """`projects` limits the sessions that are followed, but not the lists."""
        # No worker processes and no progress bar: Textual has captured the streams.
        self.workspace = workspace.changed(syncing=Syncing(is_automatic=False))
        self.projects, self._scope = projects, scope
        self._query = typed_query(workspace.clock(), **read_options(SCOPE, scope))
        self.roots = workspace.roots(self._query)

    def detail(self, session: str | None) -> SessionDetail | None:
        """After a sync: that session, or with None the newest."""
        with open_book(self.workspace.changed(syncing=Syncing()), self._query) as book:
            chosen = session or newest_session(book, self.projects)
        return self._ask("graph", id=chosen).result.detail if chosen else None

    def usage(self, keys: Sequence[str]) -> "UsageTable":
        found: UsageTable = self._ask("usage", by=keys).result
        return found

    def prompts(self, session: str, sort: str | None) -> "Prompts":
        found: Prompts = self._ask("prompts", session=session, sort=sort).result
        return found

    def prompt(self, session: str, prompt: str) -> Sequence[Block]:
        return self._ask("prompts", session=session, where=f"prompt={prompt}").blocks()

    def answer(self, name: str, session: str) -> Sequence[Block]:
        """The report of this name for one session, with its options at their defaults."""
        return self._ask(name, id=session).blocks()

    def changes(self, stop: threading.Event) -> Iterator[None]:
        return changes(self.workspace, self.roots, stop)

    def _ask(self, name: str, **given: Any) -> Answer:
        """Prompts come with their words, since the dashboard runs only on a terminal."""
        report, asked = report_named(name), {**self._scope, **given}
        return ask(self.workspace, report, asked, on_own_screen=True, form="table")
