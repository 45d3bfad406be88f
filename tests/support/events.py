"""Telemetry events, in the shapes that the client sends."""

from tests.support.lines import MODEL, encode, stamp


def event(name="a", at=2, *, i=0, o=0, w=0, r=0, session="s1", source="sdk", **more):
    given = {
        "event.name": "api_request",
        "event.timestamp": stamp(at),
        "session.id": session,
        "request_id": name and f"req_{name}",
        "query_source": source,
        "model": MODEL,
        "input_tokens": i,
        "output_tokens": o,
        "cache_creation_tokens": w,
        "cache_read_tokens": r,
    } | more
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
    attributes = [{"key": key, "value": {kinds[type(one)]: one}} for key, one in given.items()]
    return {"body": {"stringValue": f"claude_code.{given['event.name']}"}, "attributes": attributes}


def body(*events):
    return encode([{"resourceLogs": [{"scopeLogs": [{"logRecords": events}]}]}])


def merge(world, *events):
    (world.root / "events").write_bytes(body(*events))
    return world.json("merge", world.root / "events")
