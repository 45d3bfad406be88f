"""Turns the requests in a log into findings, for a source that needs no more than that."""

import os
import zlib
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct

from tokenbook.model import records
from tokenbook.model.bounds import MAX_COUNT, MAX_RESPONSE_USD, MAX_TOTAL, NANO
from tokenbook.model.facts import Findings
from tokenbook.model.records import COMPACTION, MAIN_THREAD, NEVER, REPLY
from tokenbook.sources.decoding import milliseconds, usable
from tokenbook.sources.registry import SOURCES

MAX_TITLE = 200
# Every session has a log of this name, so it takes this many names of its path to tell it apart.
_TELLING_NAMES = {"events.jsonl": 2, "wire.jsonl": 4}


class Conversation(Struct):
    """What a log has said so far about where its requests are made."""

    session: str = ""
    started: datetime | None = None  # through `times.usable`, or the state may not encode
    agent: str = MAIN_THREAD
    agent_type: str = ""
    cwd: str = ""
    branch: str = ""
    model: str = ""
    effort: str = ""
    client_version: str = ""
    service_tier: str = ""
    prompt_id: str = ""
    provider: str = ""  # as the agent names it


class Tokens(NamedTuple):
    """As most providers count: `prompt` includes the cache's reads and writes."""

    prompt: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


def apart(fresh: int, cache_read: int, cache_write: int, output: int) -> Tokens:
    """From a log whose input leaves the cache out."""
    return Tokens(fresh + cache_read + cache_write, cache_read, cache_write, output)


def origin_of(path: str) -> int:
    names = path.split(os.sep)
    return zlib.crc32(os.fsencode("/".join(names[-_TELLING_NAMES.get(names[-1], 1) :])))


class Collector:
    def __init__(self, source: str, path: str, key_prefix: str = "") -> None:
        self.findings = Findings()
        self._prefix, self.origin = key_prefix or source, origin_of(path)
        self._version = SOURCES[source].version

    def begin(self, where: Conversation) -> None:
        self.findings.sessions.append(records.Session(where.session, _start(where), where.cwd))

    def checked_out(self, where: Conversation, repository: str) -> None:
        if repository:
            found = records.Checkout(where.session, where.cwd, records.LOGGED, repository)
            self.findings.checkouts.append(found)

    def add(
        self,
        where: Conversation,
        key: str,
        time: datetime | None,
        line: int,
        tokens: Tokens,
        request_id: str = "",
        kind: str = REPLY,
        *,
        cost_usd: float | None = None,
        is_billed: bool = False,
        cache_write_1h: int = 0,
        thinking: int = 0,
        inputs: Sequence[records.Input] = (),
        is_average: bool = False,
        is_copy: bool = False,
        made_by: str = "",
    ) -> str | None:
        """`key` is the same for every copy of a request. Returns the reason if it is unusable.

        `cost_usd` is the agent's own figure, if it has one; with `is_billed`, its seller's.
        An average, or a sum of requests, has no context. A copy gives way to the original.
        `made_by` is the session from which a fork copied the request, if its log says so.
        """
        prompt, read, write, output = tokens
        if read + write > prompt:
            return "unusable token counts: more cached tokens than input tokens"
        if prompt - read - write > MAX_COUNT or output > MAX_COUNT:
            return "unusable token counts: more tokens than a request can have"
        moment, distance = milliseconds(usable(time)), int(is_copy or bool(made_by))
        if made_by:
            self.forked(where, time, made_by)
        nanousd = _nanousd(cost_usd)
        geo = records.BILLED if is_billed and nanousd else ""
        thread = records.Thread(where.agent, where.agent_type, kind, where.cwd, where.branch)
        # A log may say only later that a request was a compaction. That copy must then win, so
        # it is placed a moment earlier.
        start = (milliseconds(where.started) or 1) - 1 if kind == COMPACTION else _start(where)
        setting = records.Setting(
            records.Tariff(where.model, where.service_tier, geo, where.provider),
            records.Claim(distance, _start(where), made_by or where.session),
            records.Place(distance, start, self._version, thread),
            records.Labels(where.client_version, where.effort, "", "", "", "", ""),
            self._version,
            self.origin,
        )
        groups = self.findings.responses
        if not (groups and groups[-1].setting == setting):
            groups.append(records.ResponseGroup(setting, []))
        groups[-1].usages.append(
            records.ResponseUsage(
                key=self._qualified(key),
                time=moment,
                finished=1,
                line=line,
                inputs=msgspec.json.encode(inputs).decode() if inputs else "",
                output=output,
                input=prompt - read - write,
                cache_write=write,
                cache_read=read,
                cache_write_1h=min(cache_write_1h, write),
                web_searches=0,
                context=0 if is_average else prompt,
                request_id=request_id,
                prompt_id=where.prompt_id,
                logged_nanousd=nanousd,
                thinking=min(thinking, output),
            )
        )
        return None

    def forked(self, where: Conversation, time: datetime | None, made_by: str) -> None:
        """The session holds a copy of a request that another made at this time."""
        if (moment := milliseconds(usable(time))) and not where.agent:
            self.findings.forks.append(records.Fork(where.session, moment, made_by))

    def omitted(
        self, where: Conversation, key: str, time: datetime | None, reason: str, part_of: str = ""
    ) -> None:
        """The log shows work without its usage. `part_of` is the key of its response, if any."""
        self.findings.omissions.append(
            records.Omission(
                where.session,
                self._qualified(key),
                milliseconds(usable(time)),
                reason,
                part_of and self._qualified(part_of),
                where.agent,
                where.agent_type,
            )
        )

    def edited(
        self, where: Conversation, key: str, time: datetime | None, added: int, removed: int
    ) -> None:
        if added or removed:
            moment = milliseconds(usable(time))
            edit = records.Edit(where.session, self._qualified(key), moment, added, removed)
            self.findings.edits.append(edit)

    def tallied(
        self, where: Conversation, time: datetime | None, tokens: Tokens, cost_usd: float = 0
    ) -> None:
        """The agent's own total for a thread, without what it inherited."""
        prompt, read, write, output = tokens
        counts, tallies = (prompt - read - write, output, write, read), self.findings.tallies
        if min(counts) < 0 or max(counts) > MAX_TOTAL or not (moment := milliseconds(usable(time))):
            return
        if tallies and (tallies[-1].session, tallies[-1].agent) == (where.session, where.agent):
            tallies.pop()
        cost = cost_usd if 0 < cost_usd <= MAX_TOTAL else None
        tallies.append(records.Tally(where.session, where.agent, moment, *counts, cost))

    def title(self, session: str, title: str | None, time: datetime | None, line: int) -> None:
        """Only a name that the user or a model gave: never one that repeats a prompt."""
        if title:
            moment = milliseconds(usable(time)) or 0
            self.findings.titles.append(records.Title(session, 0, moment, line, title[:MAX_TITLE]))

    def compacted(
        self,
        where: Conversation,
        key: str,
        time: datetime | None,
        line: int,
        cause: str | None = None,
        before: int | None = None,
        after: int | None = None,
    ) -> None:
        known_cause = cause if cause in ("auto", "manual") else ""
        self.findings.compactions.append(
            records.Compaction(
                where.session,
                self._qualified(key),
                line,
                where.agent,
                milliseconds(usable(time)),
                known_cause,
                before,
                after,
            )
        )

    def replace(self, old_key: str, key: str) -> None:
        """An earlier parser stored this request under `old_key`. An empty `key`: it was none."""
        if old_key != key:
            self.findings.old_keys.append(
                records.OldKey(self._qualified(old_key), key and self._qualified(key))
            )

    def _qualified(self, key: str) -> str:
        return f"{self._prefix}/{key}"  # so that two sources share no key by chance


def _start(where: Conversation) -> int:
    return milliseconds(where.started) or NEVER


def _nanousd(cost_usd: float | None) -> int:
    """A cost that cannot be true is no cost."""
    return round(cost_usd * NANO) if cost_usd and 0 < cost_usd <= MAX_RESPONSE_USD else 0
