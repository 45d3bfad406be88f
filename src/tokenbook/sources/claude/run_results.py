"""What `claude -p` prints as `json` or `stream-json`, and claude-code-action's execution file.

Its replies have only their opening counts, and some of a subagent's are absent. So the result's
sums are counted, as one response for each model, until the session's own responses are known.
"""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from tokenbook.model import records
from tokenbook.model.bounds import NANO, Amount
from tokenbook.model.counters import ModelUsage
from tokenbook.model.events import WHOLE_RUN
from tokenbook.model.records import BILLED, REPLY, Charge, Response
from tokenbook.pricing.load import load_prices
from tokenbook.pricing.table import Billed
from tokenbook.sources.claude.charged import DAY_MS, STANDARD, served
from tokenbook.sources.claude.limit_hits import SYNTHETIC
from tokenbook.sources.claude.telemetry import Event, event_setting
from tokenbook.sources.claude.wire import ApiUsage
from tokenbook.sources.decoding import DECODE_ERRORS, milliseconds, usable

MAX_RUN_BYTES = 256 * 2**20
RUNS_MACHINE = "headless"  # a result does not say whose it is

_SNIFFED_BYTES = 2**20
_SESSION = re.compile(r'[{,]\s*"session_id"\s*:')
_SIGN = re.compile(r'[{,]\s*"(?:subtype"\s*:\s*"init"|num_turns"\s*:|modelUsage"\s*:)')
_Name = Annotated[str, Meta(max_length=512)]


class _Reply(Struct):
    id: _Name = ""
    model: _Name = ""
    usage: ApiUsage | None = None


class _Message(Struct):
    type: str = ""
    session_id: _Name = ""
    timestamp: datetime | None = None
    request_id: _Name | None = None
    message: Raw = Raw()
    # A result's. Its `usage` leaves out subagents, so it serves only where there is no other.
    models: dict[_Name, ModelUsage] | None = msgspec.field(default=None, name="modelUsage")
    usage: Raw = Raw()
    total_cost_usd: Amount | None = None


def is_run(file: BinaryIO) -> bool:
    """A transcript has some of the same keys, and `sessionId` besides."""
    head = file.read(_SNIFFED_BYTES)
    text = head.decode(json.detect_encoding(head), "ignore")
    first = text.lstrip().partition("\n")[0]
    return bool(_SESSION.search(text) and _SIGN.search(text) and '"sessionId":' not in first)


def events_of_run(file: BinaryIO, saved_at: int) -> list[Event]:
    """A result has no time, so `saved_at` may stand in. Raises ValueError, with the cause."""
    try:
        messages = _messages(file)
        times = [time for one in messages if (time := milliseconds(usable(one.timestamp)))]
        ended = max(times, default=saved_at)
        results = {one.session_id: one for one in messages if one.type == "result"}
        sums = [event for one in results.values() for event in _sums(one, ended)]
        counted = {event.charge.session for event in sums}
        unsummed = [one for one in messages if one.session_id not in counted]
        return [*sums, *(event for one in unsummed for event in _reply(one, ended))]
    except DECODE_ERRORS as error:
        raise ValueError(f"it is cut short or damaged ({error})") from error


def _messages(file: BinaryIO) -> list[_Message]:
    if len(data := file.read(MAX_RUN_BYTES + 1)) > MAX_RUN_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_RUN_BYTES >> 20} MB")
    text = data.decode(json.detect_encoding(data), "replace")
    documents = msgspec.json.Decoder(list[_Message] | _Message).decode_lines(text)
    flat = (one for each in documents for one in (each if isinstance(each, list) else [each]))
    return [one for one in flat if one.session_id]


def _sums(result: _Message, time: int) -> Iterator[Event]:
    models = result.models
    if models is None and result.usage:
        usage = msgspec.json.decode(result.usage, type=ApiUsage | None) or ApiUsage()
        models = {"": replace(_as_model_usage(usage), cost_usd=result.total_cost_usd)}
    # A resumed run repeats its models in the same order, with larger sums.
    for number, (model, used) in enumerate((models or {}).items()):
        if any(_counts(used)):
            key = f"{result.session_id}/r{number}"
            yield _event(result.session_id, key, time, _tariff(model, used, time), used, WHOLE_RUN)


def _tariff(model: str, used: ModelUsage, time: int) -> records.Tariff:
    """A sum does not show each request's speed or size of prompt, on which prices depend."""
    prices, counts = load_prices(), _counts(used)
    day, cost = datetime.fromtimestamp(time / 1000, UTC), used.cost_usd
    how = served(model, time // DAY_MS, counts[:5], STANDARD, cost) if cost else None
    if how and how.web_searches == counts.web_searches:
        return records.Tariff(model, how.speed, how.geo)
    # The client guesses the cost of a model that it does not know.
    if used.cost_usd and (not model or (prices.price(model, day) and not prices.is_foreign(model))):
        return records.Tariff(model, STANDARD, BILLED)
    is_ambiguous = sum(counts[:4]) > (prices.threshold(model, day) or sum(counts))
    return records.Tariff(model, WHOLE_RUN if is_ambiguous else STANDARD, "")


def _reply(one: _Message, ended: int) -> Iterator[Event]:
    """Of a run that ended without a result."""
    if one.type != "assistant":
        return
    reply = msgspec.json.decode(one.message, type=_Reply)
    if reply.usage and reply.model != SYNTHETIC:
        key = one.request_id or f"{one.session_id}/{reply.id}"
        time = milliseconds(usable(one.timestamp)) or ended
        tariff = records.Tariff(reply.model, reply.usage.speed or STANDARD, "")
        yield _event(one.session_id, key, time, tariff, _as_model_usage(reply.usage), REPLY)


def _as_model_usage(usage: ApiUsage) -> ModelUsage:
    return ModelUsage(
        usage.input_tokens or 0,
        usage.output_tokens or 0,
        usage.cache_read_input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0,
        usage.server_tool_use.web_search_requests if usage.server_tool_use else 0,
    )


def _counts(used: ModelUsage) -> Billed:
    write = used.cache_creation_input_tokens or 0
    hour = min(used.cache_creation_ephemeral1h_input_tokens or 0, write)
    return Billed(
        used.input_tokens or 0,
        write - hour,
        hour,
        used.cache_read_input_tokens or 0,
        used.output_tokens or 0,
        used.web_search_requests or 0,
    )


def _event(
    session: str, key: str, time: int, tariff: records.Tariff, used: ModelUsage, kind: str
) -> Event:
    thread = records.Thread("", "", kind, "", "")
    setting = event_setting(tariff.model, tariff.speed, tariff.geo, session, thread)
    counts = _counts(used)
    usage = records.ResponseUsage(
        key,
        time,
        finished=int(kind == WHOLE_RUN),
        line=0,
        inputs="",
        output=counts.output,
        input=counts.input,
        cache_write=counts.cache_write_5m + counts.cache_write_1h,
        cache_read=counts.cache_read,
        cache_write_1h=counts.cache_write_1h,
        web_searches=counts.web_searches,
        context=0,  # it is in no conversation
        request_id=key,
        logged_nanousd=round((used.cost_usd or 0) * NANO) if tariff.geo == BILLED else 0,
    )
    return Event(RUNS_MACHINE, Response(setting, usage), Charge(session, key, time, None))
