"""Everything that the dashboard reads. Its methods block, so workers call them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from tokenbook.analysis.conversation.steps import session_logs
from tokenbook.analysis.readings.sampled import SampledSession, sampled_sessions
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.abilities import why_not
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.engine.keys.lookup import newest_session
from tokenbook.engine.opening.one_session import book_of_session
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import Grouped, grouped
from tokenbook.frontends.changes import changes
from tokenbook.ledger.read.view import Span
from tokenbook.present.blocks import Block
from tokenbook.reports.graph.detail import SessionDetail, session_detail
from tokenbook.reports.options import OF_THE_QUERY, OF_THE_TERMINAL, read_options
from tokenbook.reports.registry import report_named
from tokenbook.sources.registry import sources_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenbook.reports.prompts.compute import Prompts


class Feed:
    def __init__(self, workspace: Workspace, query: Query, projects: Sequence[str] = ()) -> None:
        """`projects` limits the sessions that are followed, but not the lists."""
        self.workspace, self.query, self.projects = workspace, query, projects
        self.roots = workspace.roots(query)

    def detail(self, session: str | None) -> SessionDetail | None:
        """After a sync: that session, or with None the newest."""
        with self._book(syncs=True) as book:
            return self.detail_in(book, session)

    def detail_in(self, book: Book, session: str | None) -> SessionDetail | None:
        chosen = session or newest_session(book, self.projects)
        return (
            session_detail(book_of_session(book, chosen).only("session", chosen))
            if chosen
            else None
        )

    def usage(self, keys: Sequence[str]) -> Grouped:
        with self._book() as book:
            return grouped(book, keys)

    def sampled(self) -> list[SampledSession]:
        with self._book() as book:
            return sampled_sessions(book)

    def prompts(self, session: str, sort: str | None) -> "Prompts":
        """With their words, since the dashboard runs only on a terminal."""
        from tokenbook.reports.prompts.compute import prompt_list

        with self._book() as book:
            return prompt_list(book.only("session", session), sort, on_own_screen=True)

    def prompt(self, session: str, prompt: str) -> Sequence[Block]:
        report = report_named("prompts")
        with self._book() as book:
            asked = book.only("session", session).only("prompt", prompt)
            return report.view(report.compute(asked, on_own_screen=True))

    def answer(self, name: str, session: str) -> Sequence[Block]:
        """The report of this name for one session, with its options at their defaults."""
        report, shared = report_named(name), OF_THE_QUERY | OF_THE_TERMINAL
        own = read_options([one for one in report.options if one.name not in shared], {})
        with self._book() as book:
            book = book_of_session(book, session)
            sources = {root.source for root in book.view.roots.values()}
            if report.needs and sources and sources.isdisjoint(sources_with(report.needs)):
                raise TokenbookError(why_not(sources, report.needs))
            asked = book.only("session", session)
            if name == "limits":  # they are the whole account's, so the session gives only a period
                times = [s.request.time for log in session_logs(asked) for s in log.steps]
                known = list(filter(None, times)) or [book.now]
                asked = book.within(Span(known[0], known[-1] + 1))
            return report.view(report.compute(asked, **own))

    def changes(self, stop: threading.Event) -> Iterator[None]:
        return changes(self.workspace, self.roots, stop)

    def _book(self, syncs: bool = False) -> AbstractContextManager[Book]:
        # No worker processes and no progress bar: Textual has captured the streams.
        workspace = self.workspace.changed(syncing=Syncing(is_automatic=syncs))
        return open_book(workspace, self.query)
