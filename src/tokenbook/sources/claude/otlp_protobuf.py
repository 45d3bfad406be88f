"""OTLP's binary encoding. Its library is slow to import, so only such a body imports this."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsPartialSuccess,
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from tokenbook.sources.claude.telemetry import Event, Report, event_of, is_clients

_READ = ("string_value", "int_value", "double_value")


def events_in_protobuf(body: bytes, report: Report) -> Iterator[Event]:
    """Raises ValueError, before its first event, if this is no such body."""
    try:
        request = ExportLogsServiceRequest.FromString(body)
    except DecodeError as error:
        raise ValueError("not OTLP's protobuf, or cut short") from error
    for logs in request.resource_logs:
        shared = _attributes(logs.resource.attributes)
        for scoped in logs.scope_logs:
            is_ours = is_clients(scoped.scope.name, shared)
            for record in scoped.log_records:
                if not record.attributes:
                    continue
                given = shared | _attributes(record.attributes)
                if event := event_of(given, record.body.string_value, is_ours, report):
                    yield event


def answer(rejected: int, why: str) -> bytes:
    partial = ExportLogsPartialSuccess(rejected_log_records=rejected, error_message=why)
    response = ExportLogsServiceResponse(partial_success=partial if rejected else None)
    return bytes(response.SerializeToString())


def refusal(why: str) -> bytes:
    """A `google.rpc.Status`. The library lacks that type, but this one has the same text field."""
    return bytes(ExportLogsPartialSuccess(error_message=why).SerializeToString())


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {
        one.key: getattr(one.value, kind)
        for one in pairs
        if (kind := one.value.WhichOneof("value")) in _READ
    }
