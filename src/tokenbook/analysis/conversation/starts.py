"""How each thread began: the lists in its log, and its first request."""

import sys
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from tokenbook.analysis.conversation.context_items import IMAGE_BYTES
from tokenbook.analysis.conversation.lineage import decode_inputs
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import NamedThread
from tokenbook.engine.totals.filters import sessions_with_other_work
from tokenbook.engine.totals.pieces import response_sums
from tokenbook.model.records import MAIN_THREAD, NEVER, REPLY

_RECENT_SESSIONS = 64


class ThreadKey(NamedTuple):
    session: str
    agent_id: str  # MAIN_THREAD, or the subagent's id


class Start(NamedTuple):
    listed_in: ThreadKey  # whose listings it has: its own, or those of a session that it forked
    digest: tuple[int, int]  # of their texts
    context: int
    time: int | None
    input_bytes: int  # of its messages, among which are all lists but the prompt and tools


_OfSession = list[tuple[ThreadKey, Start | None]]


class Starts:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._texts = lru_cache(_RECENT_SESSIONS)(self._read_texts)
        self._in_session = lru_cache(_RECENT_SESSIONS)(self._read)

    def selected(
        self, threads: Iterable[NamedThread] | None = None
    ) -> dict[ThreadKey, Start | None]:
        """Of the threads that have a response in the book.

        None if a log has no listings, or if they may name work that the filters leave out.
        """
        starts = self._selected(threads)
        if not (mixed := sessions_with_other_work(self._book)):
            return starts
        return {
            thread: None if start and start.listed_in.session in mixed else start
            for thread, start in starts.items()
        }

    def _selected(self, threads: Iterable[NamedThread] | None) -> dict[ThreadKey, Start | None]:
        query = self._book.query
        if query.redact or "session" in query.where:
            return {thread: self._of(thread) for thread in self._chosen(threads)}
        stored = self._book.view.results.by_session("starts", None, _OfSession)
        every = dict(pair for of_session in stored.of_all(self._work_out) for pair in of_session)
        return (
            {one: every[one] for one in self._chosen(threads)}
            if query.where or query.span
            else every
        )

    def texts(self, thread: ThreadKey) -> tuple[str, ...]:
        """Of its own listings. Each text is held once."""
        return tuple(self._texts(thread.session).get(thread.agent_id, ()))

    def _chosen(self, threads: Iterable[NamedThread] | None) -> list[ThreadKey]:
        if threads is None:
            book = self._book
            threads = (book.threads[sums.thread] for sums in response_sums(book, ["agent"]))
        return sorted(
            {ThreadKey(one.session, one.agent_id) for one in threads if one.kind == REPLY}
        )

    def _work_out(self, sessions: Collection[str] | None) -> dict[str, tuple[_OfSession, int]]:
        replies = (one for one in self._book.view.threads(sessions) if one.thread.kind == REPLY)
        found: dict[str, _OfSession] = defaultdict(list)
        for thread in sorted({ThreadKey(one.session, one.thread.agent) for one in replies}):
            found[thread.session].append((thread, self._of(thread)))
        return {session: (starts, NEVER) for session, starts in found.items()}

    def _of(self, thread: ThreadKey) -> Start | None:
        """A fork's main thread began as its oldest ancestor did. None if that is not known."""
        sessions = [thread.session]
        if thread.agent_id == MAIN_THREAD:
            sessions += [fork.parent for fork in self._book.view.facts.ancestry(thread.session)]
        if not any(map(self._texts, sessions)):
            return None
        starts = [self._in_session(session).get(thread.agent_id) for session in sessions]
        known = [one for one in starts if one]
        listed = [one for one in known if self.texts(one.listed_in)]
        if not (listed and (oldest := starts[-1])):
            return None
        context = min(one.context for one in known)
        return Start(
            listed[-1].listed_in, listed[-1].digest, context, oldest.time, oldest.input_bytes
        )

    def _read_texts(self, session: str) -> dict[str, dict[str, None]]:
        texts: dict[str, dict[str, None]] = defaultdict(dict)
        for listing in self._book.view.facts.listings(session):
            texts[listing.agent][sys.intern(listing.listed)] = None
        return texts

    def _read(self, session: str) -> dict[str, Start]:
        view = self._book.view
        replies = (one for one in view.threads([session]) if one.thread.kind == REPLY)
        agents = {one.id: one.thread.agent for one in replies}
        starts: dict[str, Start] = {}
        for first in view.first_requests(agents):
            if (agent := agents[first.thread]) not in starts:
                thread = ThreadKey(session, agent)
                text = "".join(self.texts(thread)).encode()
                inputs = decode_inputs(first.inputs or "[]")
                size = sum(one.size + one.images * IMAGE_BYTES for one in inputs)
                digest = zlib.crc32(text), zlib.adler32(text)
                starts[agent] = Start(thread, digest, first.context, first.time, size)
        return starts
