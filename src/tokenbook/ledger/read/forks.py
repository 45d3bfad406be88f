"""Finds the parent of a fork whose log names none, from the responses that both hold."""

from collections.abc import Sequence
from functools import cached_property

from tokenbook.ledger.read.parts import PartsReader, among_roots
from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import MAIN_THREAD, REPLY, Copy, Fork, Response


def lost_claim(a: Response, b: Response) -> Copy | None:
    """Of two copies of one response, what the session that did not make it has inherited."""
    maker, other = (a, b) if a.setting.claim <= b.setting.claim else (b, a)
    session, thread = other.setting.claim.session, other.setting.place.thread
    if session == maker.setting.claim.session or (thread.agent, thread.kind) != (
        MAIN_THREAD,
        REPLY,
    ):
        return None
    return Copy(session, other.usage.time or 0, other.usage.key)


class UnnamedForks(PartsReader):
    def of(self, session: str, stored: Sequence[Copy]) -> Fork | None:
        """`stored` are the claims that the session lost within a root."""
        for copy in sorted([*stored, *self._lost_to_other_roots(session)], reverse=True):
            if (maker := self._maker(copy.key)) != session:
                return Fork(session, copy.copied_until, maker)
        return None

    @cached_property
    def _last_lost_query(self) -> str | None:
        """None if no response is in several roots."""
        if not any(part.table == "settled" for part in self._parts):
            return None
        return (
            "SELECT own.session, coalesce(responses.time, 0), responses.key FROM threads AS own"
            " CROSS JOIN responses ON responses.thread = own.id"
            " CROSS JOIN settled ON settled.key = responses.key"
            " CROSS JOIN threads AS maker ON maker.id = settled.thread"
            " WHERE (own.session, own.agent, own.kind) = (?, ?, ?) AND maker.session != own.session"
            f" AND own.claim_rank != {EVENT_RANK} AND {among_roots(self._roots, 'responses.root')}"
            f" AND {among_roots(self._roots, 'settled.root')} ORDER BY 2 DESC, 3 DESC LIMIT 1"
        )

    def _lost_to_other_roots(self, session: str) -> list[Copy]:
        query = self._last_lost_query
        rows = self._db.execute(query, (session, MAIN_THREAD, REPLY)) if query else ()
        return [Copy(*row) for row in rows]

    def _maker(self, key: str) -> str:
        """Empty if the response was forgotten."""
        for part in self._joined:
            thread = f"SELECT thread FROM {part} AND key = ?"
            query = f"SELECT session FROM threads WHERE id = ({thread})"
            if row := self._db.execute(query, (key,)).fetchone():
                return str(row[0])
        return ""
