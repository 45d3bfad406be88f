"""From OTLP JSON to responses. Of all that the client exports, only `api_request` is read."""

import hashlib
import re
from collections.abc import Callable, Generator, Iterator
from datetime import datetime
from functools import lru_cache
from math import inf
from typing import Annotated, Any, BinaryIO, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct, field

from tokenbook.core.remotes import repo_at, repo_name
from tokenbook.model import events, records
from tokenbook.model.bounds import Count
from tokenbook.model.records import COMPACTION, NEVER, REPLY, Charge, Response
from tokenbook.sources.claude.charged import DAY_MS, FAST, STANDARD, served
from tokenbook.sources.damaged import CROWDED, is_crowded
from tokenbook.sources.decoding import DECODE_ERRORS, milliseconds, usable

MAX_BODY_BYTES = 16 * 2**20
TOO_LONG = "longer than 16 MB"

_BODY_START = re.compile(rb'\{\s*"resource(?:Logs|Metrics|Spans)"\s*:')
_EMPTY = re.compile(rb"\s*\{\s*\}\s*")
_SNIFFED_BYTES = 2**20
_NAME, _FULL_NAME = "api_request", "claude_code.api_request"
_SCOPE, _SERVICE = "com.anthropic.claude_code", "claude-code"
_REPLIES = ("repl_main_thread", "sdk", "agent:")
_KINDS = {
    "compact": COMPACTION,
    "generate_session_title": events.TITLE,
    "prompt_suggestion": events.SUGGESTION,
    "web_search_tool": events.SEARCH,
    "side_question": events.SIDE_QUESTION,
    "away_summary": events.AWAY_SUMMARY,
}
_REMEMBERED = 4096
_UNNAMED_AGENT = "a"

_Name = Annotated[str, Meta(max_length=512)]
Report = Callable[[str], None]  # is told why something could not be read


class Event(NamedTuple):
    address: str  # the user's, or the id that their organisation gave them; empty without either
    response: Response
    charge: Charge
    repository: str = ""
    is_own: bool = False  # it is this machine's, whatever its address


class _Value(Struct, rename="camel", gc=False):
    string_value: str | None = None
    int_value: int | str | None = None
    double_value: float | str | None = None


class _Attribute(Struct, gc=False):
    key: str
    value: _Value | None = None


class _Record(Struct, gc=False):
    body: _Value | None = None
    attributes: list[_Attribute] = []


class _Scope(Struct):
    name: str = ""


class _ScopeLogs(Struct, rename="camel"):
    scope: _Scope = field(default_factory=_Scope)
    log_records: list[Raw] = []  # decoded one by one, so that a bad one costs no other


class _ResourceLogs(Struct, rename="camel"):
    resource: _Record = field(default_factory=_Record)
    scope_logs: list[_ScopeLogs] = []


class _Body(Struct, rename="camel"):
    resource_logs: list[_ResourceLogs] | None = None
    resource_metrics: Raw = Raw()
    resource_spans: Raw = Raw()


class _Request(Struct, gc=False):
    """The attributes that are read. None of them is the text of a conversation."""

    time: datetime = field(name="event.timestamp")
    input_tokens: Count
    output_tokens: Count
    session: _Name = field(name="session.id", default="")
    cache_read_tokens: Count = 0
    cache_creation_tokens: Count = 0
    cache_creation_1h_tokens: Count | None = None
    cost_usd: Annotated[float, Meta(ge=0, le=10**6)] | None = None
    sequence: Count = field(name="event.sequence", default=0)
    request_id: _Name = ""
    request_status: str = ""
    prompt: _Name = field(name="prompt.id", default="")
    query_source: _Name = ""
    agent_id: _Name = ""
    agent_type: _Name = field(name="agent.name", default="")
    model: _Name = ""
    speed: str = ""
    effort: _Name | int = ""
    version: _Name = field(name="service.version", default="")
    address: _Name = field(name="user.email", default="")
    given_id: _Name | int = field(name="enduser.id", default="")
    installation: _Name = field(name="user.id", default="")
    remote: _Name = field(name="vcs.repository.url.full", default="")
    owner: _Name = field(name="vcs.owner.name", default="")
    repository: _Name = field(name="vcs.repository.name", default="")


_decode_body = msgspec.json.Decoder(_Body).decode
_decode_record = msgspec.json.Decoder(_Record).decode


def is_telemetry(file: BinaryIO) -> bool:
    """By its beginning, where a rotated file may have the end of a line."""
    return _BODY_START.search(file.read(_SNIFFED_BYTES)) is not None


def events_in_file(
    file: BinaryIO, report: Callable[[int, str], None], before: float = inf
) -> Generator[Event, None, int]:
    """Of the lines that begin `before` that offset. `report` is given a line's number and a reason.

    Returns the number of lines.
    """
    number = 0

    def here(reason: str) -> None:
        report(number, reason)

    while file.tell() < before and (line := file.readline(MAX_BODY_BYTES + 2)):
        number += 1
        if len(line) > MAX_BODY_BYTES + 1 and not line.endswith(b"\n"):
            here(TOO_LONG)
            while line and not line.endswith(b"\n"):
                line = file.readline(_SNIFFED_BYTES)
            continue
        # A writer that died in mid-line leaves the next body glued to its fragment.
        starts = [found.start() for found in _BODY_START.finditer(line)]
        for start, end in zip([0, *starts], [*starts, len(line)], strict=True):
            if (body := line[start:end]).strip(b" \t\r\n\0\xef\xbb\xbf"):
                try:
                    yield from events_in(body, here)
                except ValueError as error:
                    here(str(error))
    return number


def events_in(body: bytes, report: Report, may_be_anything: bool = False) -> Iterator[Event]:
    """Raises ValueError, before its first event, if this is no body of OTLP JSON.

    OTLP has a receiver pass over unknown fields, so there an object `may_be_anything`.
    """
    if is_crowded(body):
        raise ValueError(CROWDED)
    try:
        decoded = _decode_body(body)
    except DECODE_ERRORS as error:
        raise ValueError("not OTLP JSON, or cut short") from error
    has_signal = (
        decoded.resource_logs is not None or decoded.resource_metrics or decoded.resource_spans
    )
    if not (has_signal or may_be_anything or _EMPTY.fullmatch(body)):
        raise ValueError("JSON, but not OTLP")
    for logs in decoded.resource_logs or ():
        shared = _attributes(logs.resource)
        for scoped in logs.scope_logs:
            is_ours = is_clients(scoped.scope.name, shared)
            sign = (_NAME if is_ours else _FULL_NAME).encode()
            for text in map(bytes, scoped.log_records):
                if sign not in text:
                    continue
                try:
                    record = _decode_record(text)
                except DECODE_ERRORS as error:
                    report(f"an unusable {_NAME} event: {error}")
                    continue
                name = record.body.string_value if record.body else None
                if event := event_of(shared | _attributes(record), name, is_ours, report):
                    yield event


def is_clients(scope: str, resource: dict[str, Any]) -> bool:
    return scope.startswith(_SCOPE) or resource.get("service.name") == _SERVICE


def event_of(
    given: dict[str, Any], body: str | None, is_ours: bool, report: Report
) -> Event | None:
    """From a log record's attributes and body. None for a record of another kind, or a bad one."""
    name = given.get("event.name")
    if _FULL_NAME in (name, body) or (is_ours and name == _NAME):
        try:
            return _event(msgspec.convert(given, _Request, strict=False))
        except (*DECODE_ERRORS, ValueError) as error:
            report(f"an unusable {_NAME} event: {error}")
    return None


def _attributes(record: _Record) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for one in record.attributes:
        if value := one.value:
            if value.string_value is not None:
                found[one.key] = value.string_value
            elif value.int_value is not None:
                found[one.key] = value.int_value
            elif value.double_value is not None:
                found[one.key] = value.double_value
    return found


def _event(one: _Request) -> Event:
    if (time := milliseconds(usable(one.time))) is None:
        raise ValueError("its time is impossible")
    day, repository = time // DAY_MS, _repository(one.remote, one.owner, one.repository)
    session = one.session or _unnamed_session(one.installation, repository, day)
    fresh, write, read = one.input_tokens, one.cache_creation_tokens, one.cache_read_tokens
    hour, speed = (
        min(one.cache_creation_1h_tokens or 0, write),
        FAST if one.speed == FAST else STANDARD,
    )
    how = None
    if one.cost_usd:
        counts = (fresh, write - hour, hour, read, one.output_tokens)
        knows_lifetime = one.cache_creation_1h_tokens is not None
        how = served(one.model, day, counts, speed, one.cost_usd, knows_lifetime)
    speed, geo, hour, searches = how or (speed, "", hour, 0)
    thread = _thread(one.query_source, one.agent_id, one.agent_type)
    setting = event_setting(one.model, speed, geo, session, thread, one.version, one.effort)
    # Without a context, a response is in no conversation. Older clients do not tell in which.
    is_placed = one.query_source and one.session and thread.agent == one.agent_id
    key = one.request_id or f"{session}/{time}/{one.sequence}"
    usage = records.ResponseUsage(
        key,
        time,
        finished=0 if one.request_status in ("failed", "cancelled") else 1,
        line=0,
        inputs="",
        output=one.output_tokens,
        input=fresh,
        cache_write=write,
        cache_read=read,
        cache_write_1h=hour,
        web_searches=searches,
        context=fresh + write + read if is_placed else 0,
        request_id=key,
        prompt_id=one.prompt,
    )
    address = (one.address.strip() or str(one.given_id).strip()).lower()
    charge = Charge(session, key, time, one.cost_usd)
    return Event(address, Response(setting, usage), charge, repository)


# A team's events repeat these names, and working them out again would be most of the decoding.


@lru_cache(_REMEMBERED)
def _repository(remote: str, owner: str, name: str) -> str:
    return repo_at(remote) or repo_name(f"{owner}/{name}")


@lru_cache(_REMEMBERED)
def _unnamed_session(installation: str, repository: str, day: int) -> str:
    """A setting of the client leaves the id out. One person's day in a repo then stands in."""
    digest = hashlib.sha256(f"{installation}/{repository}/{day}".encode(errors="replace"))
    return f"unnamed-{digest.hexdigest()[:12]}"


@lru_cache(_REMEMBERED)
def _thread(source: str, agent: str, agent_type: str) -> records.Thread:
    is_reply = not source or source.startswith(_REPLIES)
    kind = REPLY if is_reply else _KINDS.get(source, events.OTHER)
    if source.startswith("agent:") and not agent:
        agent = _UNNAMED_AGENT
    return records.Thread(agent, agent_type, kind, "", "")


@lru_cache(_REMEMBERED)
def event_setting(
    model: str,
    speed: str,
    geo: str,
    session: str,
    thread: records.Thread,
    version: str = "",
    effort: str | int = "",
) -> records.Setting:
    return records.Setting(
        records.Tariff(model, speed, geo),
        records.Claim(events.EVENT_RANK, NEVER, session),
        records.Place(events.EVENT_RANK, NEVER, 0, thread),
        records.Labels(version, str(effort), "", "", "", "", ""),
        parser=0,
        origin=0,
    )
