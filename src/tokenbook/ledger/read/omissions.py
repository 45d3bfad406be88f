"""The one rule for what is known to be missing: work that a log shows without its usage.

Each omission is placed at the response that it follows, so that it has a day, a model, a project
and every other key. One that another log makes good, such as a subagent's, is not missing.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.read.facts import SessionFacts
from tokenbook.ledger.read.parts import PartsReader
from tokenbook.ledger.read.results import Results
from tokenbook.model.events import EVENT_RANK, SEARCH
from tokenbook.model.records import (
    COMPACTION,
    NEVER,
    REPLY,
    SEARCH_FEE,
    SUBAGENT,
    WEB_SEARCH,
    Omission,
)

_SHORTEST_RANDOM_ID = 7


class Missing(Struct, frozen=True, array_like=True):
    reason: str
    key: str
    session: str
    agent: str  # like `agent_type`, that of the thread which did the work
    agent_type: str
    time: int | None  # like all that follows, that of the response where it is placed
    root: int
    thread: int = 0  # 0 if its session has no response
    tariff: int = 0
    labels: int = 0
    prompt_id: str = ""
    may_be_copy: bool = False  # a compaction before all of its session's own responses


class _Response(NamedTuple):
    order: int
    line: int
    key: str
    agent: str
    kind: str
    is_event: bool
    web_searches: int
    time: int | None
    root: int
    thread: int
    tariff: int
    labels: int
    prompt_id: str


class OmissionsReader(PartsReader):
    facts: SessionFacts
    results: Results

    def missing(self) -> list[Missing]:
        """Of all sessions."""
        stored = self.results.by_session("missing", None, list[Missing])
        found = list(chain.from_iterable(stored.of_all(self._by_session)))
        # A subagent that is running during `/clear` is logged under the new session.
        launched = [one.agent for one in found if one.reason == SUBAGENT]
        unique = json_list(agent for agent in launched if len(agent) >= _SHORTEST_RANDOM_ID)
        elsewhere = self._agents(f"agent != '' AND agent IN {JSON_LIST}", unique)
        others = [
            one
            for one in found
            if one.reason != COMPACTION and not (one.reason == SUBAGENT and one.agent in elsewhere)
        ]
        return [*others, *self._each_once([one for one in found if one.reason == COMPACTION])]

    def _each_once(self, compactions: list[Missing]) -> list[Missing]:
        """A fork's copy counts only if no session has the compaction as its own."""
        copies = {(one.key, one.session): one for one in compactions if one.may_be_copy}
        by_session = sorted(compactions, key=lambda one: one.session)
        own = {one.key: one for one in by_session if not one.may_be_copy}
        # Copies are known by their time, since a redacted dump may give one another key.
        rows = self._db.execute(
            "SELECT DISTINCT coalesce(time, key), key, session FROM compactions"
            f" WHERE {self._among_roots} AND coalesce(time, key) IN"
            f" (SELECT coalesce(time, key) FROM compactions WHERE key IN {JSON_LIST})",
            (json_list(key for key, _ in copies),),
        )
        holders = defaultdict(list)
        for moment, key, session in rows:
            holders[moment].append((key, session))
        orphans = (min(held) for held in holders.values() if all(one in copies for one in held))
        return [*own.values(), *(copies[one] for one in orphans)]

    def _by_session(self, among: Collection[str] | None) -> dict[str, tuple[list[Missing], int]]:
        sessions = among
        if sessions is None:
            rows = self._db.execute(
                f"SELECT session FROM omissions WHERE {self._among_roots}"
                f" UNION SELECT session FROM compactions WHERE {self._among_roots}"
                f" UNION SELECT session FROM threads WHERE kind = '{SEARCH}'"
            )
            sessions = [session for (session,) in rows]
        return {
            session: (found, NEVER)
            for session in sessions
            if (found := list(self._missing_in(session)))
        }

    def _missing_in(self, session: str) -> Iterator[Missing]:
        calls = self._responses(session, f"kind IN ('{COMPACTION}', '{SEARCH}')")
        searches = [one for one in calls if one.kind == SEARCH]
        for search in searches:
            if not search.web_searches:  # its tokens are known, and its fee is not
                yield _placed(Omission(session, search.key, search.time, SEARCH_FEE), search)
        told = self.facts.omissions(session)
        compactions = [
            Omission(session, one.key, one.time, COMPACTION, agent=one.agent)
            for one in self.facts.compactions(session, None)
        ]
        agents = self._agents("session = ?", session)
        waiting = [
            *_without_calls(compactions, [one for one in calls if one.kind == COMPACTION]),
            *_without_calls([one for one in told if one.reason == WEB_SEARCH], searches),
            *(one for one in told if one.reason == SUBAGENT and one.agent not in agents),
            *(one for one in told if one.reason not in (SUBAGENT, WEB_SEARCH)),
        ]
        if waiting:
            yield from self._place(session, waiting)

    def _place(self, session: str, waiting: list[Omission]) -> Iterator[Missing]:
        keys = json_list({one.after_response for one in waiting})
        wanted = f"(key IN {JSON_LIST} OR (claim_rank = {EVENT_RANK} AND agent != ''))"
        replies = self._responses(session, f"kind = '{REPLY}' AND {wanted}", keys)
        by_key = {one.key: one for one in replies}
        # Telemetry counts a subagent whose log is gone, though under no id that we know.
        heard = {one.prompt_id for one in replies if one.is_event and one.agent}
        by_time = []
        for one in waiting:
            if place := by_key.get(one.after_response):
                if not (one.reason == SUBAGENT and place.prompt_id in heard):
                    yield _placed(one, place)
            elif not self._has_response(one.after_response):  # or else a fork has copied it
                by_time.append(one)
        if by_time:
            yield from self._place_by_time(session, by_time)

    def _place_by_time(self, session: str, waiting: list[Omission]) -> Iterator[Missing]:
        """At its thread's last reply before it, or else at the session's."""
        replies = sorted(
            row
            for part in self._joined
            for row in self._db.execute(
                f"SELECT coalesce(time, 0), key, agent FROM threads CROSS JOIN {part}"
                f" AND thread = threads.id AND session = ? AND kind = '{REPLY}'",
                (session,),
            )
        )
        by_agent = defaultdict(list)
        for reply in replies:
            by_agent[reply[2]].append(reply)
        keys: dict[Omission, str] = {}
        early = set()
        for one in waiting:
            own = by_agent.get(one.agent, replies)
            earlier = bisect_right(own, one.time or NEVER, key=itemgetter(0))
            keys[one] = own[max(earlier - 1, 0)][1] if own else ""
            if one.reason == COMPACTION and not earlier:
                early.add(one)
        places = self._responses(session, f"key IN {JSON_LIST}", json_list(keys.values()))
        by_key = {one.key: one for one in places}
        for one, key in keys.items():
            placed = _placed(one, by_key[key]) if key else self._unplaced(session, one)
            yield replace(placed, may_be_copy=one in early)

    def _unplaced(self, session: str, one: Omission) -> Missing:
        table = "compactions" if one.reason == COMPACTION else "omissions"
        query = f"SELECT min(root) FROM {table} WHERE session = ? AND {self._among_roots}"
        [(root,)] = self._db.execute(query, (session,))
        return Missing(one.reason, one.key, session, one.agent, one.agent_type, one.time, root)

    def _responses(self, session: str, condition: str, *values: str) -> list[_Response]:
        """Oldest first."""
        return sorted(
            _Response._make(row)
            for part in self._joined
            for row in self._db.execute(
                f"SELECT coalesce(time, 0), line, key, agent, kind, claim_rank = {EVENT_RANK},"
                " web_searches, time, root, thread, tariff, labels, prompt_id FROM threads"
                f" CROSS JOIN {part} AND thread = threads.id AND session = ? AND {condition}",
                (session, *values),
            )
        )

    def _agents(self, condition: str, value: str) -> set[str]:
        """Those that have a response."""
        used = [f"EXISTS (SELECT 1 FROM {part} AND thread = threads.id)" for part in self._joined]
        query = f"SELECT agent FROM threads WHERE {condition} AND ({' OR '.join(used) or 0})"
        return {agent for (agent,) in self._db.execute(query, (value,))}

    def _has_response(self, key: str) -> bool:
        """A forgotten or retired one counts, since what followed it is gone too."""
        query = " UNION ALL ".join(
            f"SELECT 1 FROM {table} WHERE key = ?1 AND {self._among_roots}"
            for table in ("responses", "forgotten_responses")
        )
        query += " UNION ALL SELECT 1 FROM old_keys WHERE key = ?1"
        return bool(self._db.execute(query, (key,)).fetchall())


def _without_calls(omissions: list[Omission], calls: list[_Response]) -> list[Omission]:
    """Each call makes good the omission that is nearest to it in time."""
    left = sorted(omissions, key=lambda one: one.time or 0)
    for call in calls[: len(left)]:
        at = bisect_left(left, call.order, key=lambda one: one.time or 0)
        near = range(max(at - 1, 0), min(at + 1, len(left)))
        del left[min((abs((left[n].time or 0) - call.order), n) for n in near)[1]]
    return left


def _placed(one: Omission, at: _Response) -> Missing:
    where = (at.time, at.root, at.thread, at.tariff, at.labels, at.prompt_id)
    return Missing(one.reason, one.key, one.session, one.agent, one.agent_type, *where)
