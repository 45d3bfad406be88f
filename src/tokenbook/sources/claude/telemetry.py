"""From OTLP JSON to responses. Of all that the client exports, only `api_request` is read."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated, Any, BinaryIO, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct, field

from tokenbook.model import events, records
from tokenbook.model.bounds import Count
from tokenbook.model.records import COMPACTION, NEVER, REPLY, Charge, Response
from tokenbook.sources.damaged import CROWDED, is_crowded
from tokenbook.sources.decoding import DECODE_ERRORS, milliseconds, usable

MAX_BODY_BYTES = 16 * 2**20
TOO_LONG = "longer than 16 MB"

_BODY_START = re.compile(rb'\{\s*"resource(?:Logs|Metrics|Spans)"\s*:')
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
_UNNAMED_AGENT = "a"

_Name = Annotated[str, Meta(max_length=512)]
Report = Callable[[str], None]  # is told why something could not be read


class Event(NamedTuple):
    address: str  # the user's; empty unless they were signed in
    response: Response
    charge: Charge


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
    """The attributes that are kept. None of them is the text of a conversation."""

    session: Annotated[str, Meta(min_length=1, max_length=512)] = field(name="session.id")
    time: datetime = field(name="event.timestamp")
    input_tokens: Count
    output_tokens: Count
    cache_read_tokens: Count = 0
    cache_creation_tokens: Count = 0
    cache_creation_1h_tokens: Count = 0
    cost_usd: Annotated[float, Meta(ge=0, le=10**6)] | None = None
    sequence: Count = field(name="event.sequence", default=0)
    request_id: _Name = ""
    request_status: str = ""
    prompt: _Name = field(name="prompt.id", default="")
    query_source: str = ""
    agent_id: _Name = ""
    agent_type: _Name = field(name="agent.name", default="")
    model: _Name = ""
    speed: str = ""
    effort: _Name | int = ""
    version: _Name = field(name="service.version", default="")
    address: _Name = field(name="user.email", default="")


_decode_body = msgspec.json.Decoder(_Body).decode
_decode_record = msgspec.json.Decoder(_Record).decode


def is_telemetry(file: BinaryIO) -> bool:
    """By its beginning, where a rotated file may have the end of a line."""
    return _BODY_START.search(file.read(_SNIFFED_BYTES)) is not None


def events_in_file(file: BinaryIO, report: Callable[[int, str], None]) -> Iterator[Event]:
    """`report` is given a line's number and a reason."""
    number = 0

    def here(reason: str) -> None:
        report(number, reason)

    while line := file.readline(MAX_BODY_BYTES + 2):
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


def events_in(body: bytes, report: Report) -> Iterator[Event]:
    """Raises ValueError, before its first event, if this is no body of OTLP JSON."""
    if is_crowded(body):
        raise ValueError(CROWDED)
    try:
        decoded = _decode_body(body)
    except DECODE_ERRORS as error:
        raise ValueError("not OTLP JSON, or cut short") from error
    if decoded.resource_logs is None and not (decoded.resource_metrics or decoded.resource_spans):
        raise ValueError("JSON, but not OTLP")
    for logs in decoded.resource_logs or ():
        shared = _attributes(logs.resource)
        for scoped in logs.scope_logs:
            is_ours = scoped.scope.name.startswith(_SCOPE) or shared.get("service.name") == _SERVICE
            for raw in scoped.log_records:
                text = bytes(raw)
                if (_NAME if is_ours else _FULL_NAME).encode() not in text:
                    continue
                try:
                    record = _decode_record(text)
                    given = shared | _attributes(record)
                    names = (given.get("event.name"), record.body and record.body.string_value)
                    if _FULL_NAME in names or (is_ours and names[0] == _NAME):
                        yield _event(msgspec.convert(given, _Request, strict=False))
                except (*DECODE_ERRORS, ValueError) as error:
                    report(f"an unusable {_NAME} event: {error}")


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
    source, agent = one.query_source, one.agent_id
    is_reply = not source or source.startswith(_REPLIES)
    kind = REPLY if is_reply else _KINDS.get(source, events.OTHER)
    # Without a context, a response is in no conversation. Older clients do not tell in which.
    is_placed = bool(source)
    if source.startswith("agent:") and not agent:
        agent, is_placed = _UNNAMED_AGENT, False
    key = one.request_id or f"{one.session}/{time}/{one.sequence}"
    write, read = one.cache_creation_tokens, one.cache_read_tokens
    setting = records.Setting(
        records.Tariff(one.model, "fast" if one.speed == "fast" else "standard", ""),
        records.Claim(events.EVENT_RANK, NEVER, one.session),
        records.Place(
            events.EVENT_RANK, NEVER, 0, records.Thread(agent, one.agent_type, kind, "", "")
        ),
        records.Labels(one.version, str(one.effort), "", "", "", "", ""),
        parser=0,
        origin=0,
    )
    usage = records.ResponseUsage(
        key,
        time,
        finished=int(one.request_status not in ("failed", "cancelled")),
        line=0,
        inputs="",
        output=one.output_tokens,
        input=one.input_tokens,
        cache_write=write,
        cache_read=read,
        cache_write_1h=min(one.cache_creation_1h_tokens, write),
        web_searches=0,
        context=one.input_tokens + write + read if is_placed else 0,
        request_id=key,
        prompt_id=one.prompt,
    )
    charge = Charge(one.session, key, time, one.cost_usd)
    return Event(one.address.strip().lower(), Response(setting, usage), charge)
