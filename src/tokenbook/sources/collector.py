"""Turns the requests in a log into findings, for a source that needs no more than that."""

import os
import zlib
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from tokenbook.model import records
from tokenbook.model.records import COMPACTION, MAIN_THREAD, NEVER, REPLY
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.times import milliseconds, usable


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


class Tokens(NamedTuple):
    """As most providers count: `prompt` includes the cache's reads and writes."""

    prompt: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


def origin_of(path: str) -> int:
    return zlib.crc32(os.fsencode(os.path.basename(path)))


class Collector:
    def __init__(self, source: str, path: str) -> None:
        self.findings = records.Findings()
        self._source, self._origin = source, origin_of(path)
        self._version = SOURCES[source].version

    def begin(self, where: Conversation) -> None:
        self.findings.sessions.append(records.Session(where.session, _start(where), where.cwd))

    def add(
        self,
        where: Conversation,
        key: str,
        time: datetime | None,
        line: int,
        tokens: Tokens,
        request_id: str = "",
        kind: str = REPLY,
    ) -> str | None:
        """`key` is the same for every copy of a request. Returns the reason if it is unusable."""
        prompt, read, write, output = tokens
        if read + write > prompt:
            return "unusable usage: more cached tokens than input tokens"
        thread = records.Thread(where.agent, where.agent_type, kind, where.cwd, where.branch)
        # A log may say only later that a request was a compaction. That copy must then win.
        rank = -1 if kind == COMPACTION else 0
        setting = records.Setting(
            records.Tariff(where.model, where.service_tier, ""),
            records.Claim(0, _start(where), where.session),
            records.Place(rank, _start(where), self._version, thread),
            records.Labels(where.client_version, where.effort, "", "", "", "", ""),
            self._version,
            self._origin,
        )
        groups = self.findings.responses
        if not (groups and groups[-1].setting == setting):
            groups.append(records.Group(setting, []))
        groups[-1].usages.append(
            records.Usage(
                key=self._qualified(key),
                time=milliseconds(usable(time)),
                finished=1,
                line=line,
                inputs="",
                output=output,
                input=prompt - read - write,
                cache_write=write,
                cache_read=read,
                cache_write_1h=0,
                web_searches=0,
                context=prompt,
                request_id=request_id,
                prompt_id=where.prompt_id,
            )
        )
        return None

    def replace(self, old_key: str, key: str) -> None:
        """An earlier parser stored this request under `old_key`. An empty `key`: it was none."""
        if old_key != key:
            self.findings.old_keys.append(
                records.OldKey(self._qualified(old_key), key and self._qualified(key))
            )

    def _qualified(self, key: str) -> str:
        return f"{self._source}/{key}"  # so that no two sources share a key


def _start(where: Conversation) -> int:
    return milliseconds(where.started) or NEVER
