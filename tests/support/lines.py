"""Transcript lines, in the shapes that the client writes."""

import json
from datetime import UTC, datetime, timedelta

NOON = datetime(2026, 12, 20, 12, tzinfo=UTC)
MODEL = "claude-sonnet-4-6"  # $3 input, $3.75 and $6 writes, $0.30 reads, $15 output


def stamp(at):
    """Seconds after noon on 2026-12-20, or a time as written."""
    if at is None or isinstance(at, str):
        return at
    return (NOON + timedelta(seconds=at)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def millis(at):
    return int((NOON + timedelta(seconds=at)).timestamp() * 1000)


def line(kind, at=0, session="s1", **fields):
    common = {"sessionId": session, "cwd": "/work/shop", "gitBranch": "main", "version": "2.1.358"}
    return {"type": kind, "timestamp": stamp(at), **common, **fields}


def usage(i=0, o=0, w=0, r=0, **more):
    return {
        "input_tokens": i,
        "output_tokens": o,
        "cache_creation_input_tokens": w,
        "cache_read_input_tokens": r,
        **more,
    }


def reply(name="a", at=1, *, i=0, o=0, w=0, r=0, model=MODEL, stop="end_turn", **fields):
    """`more` adds to the usage, `message` to the message; other fields go on the line."""
    message = {
        "id": f"msg_{name}",
        "model": model,
        "content": [{"type": "text", "text": "hello"}],
        "stop_reason": stop,
        "usage": usage(i, o, w, r, **fields.pop("more", {})),
        **fields.pop("message", {}),
    }
    fields = {"requestId": f"req_{name}", "uuid": f"u-{name}", **fields}
    return line("assistant", at, message=message, **fields)


def agent_reply(name="sub", at=1, agent="a1", **fields):
    return reply(name, at, isSidechain=True, agentId=agent, **fields)


def prompt(text="hi", at=0, **fields):
    return line("user", at, message={"role": "user", "content": text}, **fields)


def calling(tool, call="t1", **given):
    """A `message=` for a reply that calls a tool."""
    return {"content": [{"type": "tool_use", "id": call, "name": tool, "input": given}]}


def result(content, call="t1", at=0, **fields):
    return prompt([{"type": "tool_result", "tool_use_id": call, "content": content}], at, **fields)


def relayed(inner, agent="a1", at=1, **fields):
    bare = {key: inner[key] for key in ("type", "message", "timestamp", "requestId", "uuid")}
    data = {"type": "agent_progress", "agentId": agent, "message": bare}
    return line("progress", at, data=data | fields.pop("data", {}), **fields)


def boundary(at, uuid="c1", **metadata):
    return line("system", at, subtype="compact_boundary", uuid=uuid, compactMetadata=metadata)


def encode(lines):
    """Bytes go in as they are; anything else as one line of JSON."""
    return b"".join(
        one
        if isinstance(one, bytes)
        else json.dumps(one, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"
        for one in lines
    )
