"""Everything that the dashboard reads. Its methods block, so workers call them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from typing import TypeVar

from tokenbook.core import paths
from tokenbook.core.settings import Settings
from tokenbook.engine.book import Book, Selection
from tokenbook.engine.grouping import UsageReport, usage_report
from tokenbook.engine.lookup import newest_session
from tokenbook.engine.sampled import SampledSession, sampled_sessions
from tokenbook.engine.steps import Scope
from tokenbook.ledger.database import Root, open_ledger
from tokenbook.ledger.sync import sync
from tokenbook.ledger.view import open_view
from tokenbook.pricing.load import load_prices
from tokenbook.reports.graph.detail import SessionDetail, session_detail
from tokenbook.reports.parts.why import Why
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.times import now_ms

_DATA_ENDINGS = (".jsonl", ".record", ".state")
_POLL_SECONDS = 1.0
_Answer = TypeVar("_Answer")


class Feed:
    def __init__(
        self, roots: Sequence[Root], zone: tzinfo | None, settings: Settings, project: str | None
    ) -> None:
        """`project` limits the sessions that are followed; None follows all."""
        self.roots, self.settings, self.project = roots, settings, project
        self._zone = zone

    def detail(self, session: str | None) -> SessionDetail | None:
        """After a sync: that session, or with None the newest."""
        with self._book(syncs=True) as book:
            return self.detail_in(book, session)

    def detail_in(self, book: Book, session: str | None) -> SessionDetail | None:
        chosen = session or newest_session(book.view, self.project)
        return session_detail(book, chosen) if chosen else None

    def usage(self, keys: Sequence[str]) -> UsageReport:
        with self._book() as book:
            return usage_report(book, Selection(), keys)

    def sampled(self) -> list[SampledSession]:
        with self._book() as book:
            return sampled_sessions(book, None, None, None)

    def why(self, session: str, ask: Callable[[Why], _Answer]) -> _Answer:
        with self._book() as book:
            return ask(Why(book, Scope(session=session)))

    def changes(self, stop: threading.Event) -> Iterator[None]:
        """Yields whenever there may be something new, and sleeps in the kernel in between."""
        import watchfiles  # here, in a worker, so that it does not delay the first paint

        def is_data(change: watchfiles.Change, path: str) -> bool:
            return change != watchfiles.Change.deleted and (
                path.endswith(_DATA_ENDINGS) or os.path.isdir(path)
            )

        while not stop.is_set():
            if not (folders := self._folders()):
                stop.wait(_POLL_SECONDS)
                continue
            batches = watchfiles.watch(
                *folders,
                watch_filter=is_data,
                stop_event=stop,
                debounce=400,
                step=100,
                rust_timeout=500,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            try:
                # The first batch stands for whatever changed before the watch was in place.
                for number, batch in enumerate(batches):
                    if batch or number == 0:
                        yield
                    if self._folders() != folders:
                        break
            except OSError:  # a folder went, or the system has no more watches to give
                if not stop.wait(_POLL_SECONDS):
                    yield

    def _folders(self) -> list[str]:
        wanted = [
            folder
            for root in self.roots
            for folder in (
                os.path.join(root.path, SOURCES[root.source].folder),
                paths.state_dir(root.path),
                paths.live_dir(root.path),
            )
        ]
        return list(filter(os.path.isdir, wanted))

    @contextmanager
    def _book(self, syncs: bool = False) -> Iterator[Book]:
        prices = load_prices(paths.prices_file())
        with open_ledger(paths.ledger_file()) as ledger:
            if syncs:
                # Worker processes cannot be started from under Textual's captured streams.
                sync(ledger, self.roots, parallel=False)
            with open_view(ledger, self.roots) as view:
                yield Book(view, prices, self._zone, now_ms(), self.settings)
