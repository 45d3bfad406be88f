"""Log lines of Codex CLI and Gemini CLI, in the shapes that they write."""

from tests.support.lines import millis, stamp

ROLLOUT = ".codex/sessions/2026/12/20/rollout.jsonl"
CHAT = ".gemini/tmp/shop/chats/session.jsonl"


def uuid7(at):
    time = f"{millis(at):012x}"
    return f"{time[:8]}-{time[8:]}-7000-8000-000000000000"


def _line(at, kind, **payload):
    return {"timestamp": stamp(at), "type": kind, "payload": payload}


def meta(made=0, at=None, **fields):
    """The thread that was made at that time."""
    fields = {"id": uuid7(made), "timestamp": stamp(made), "cwd": "/work/shop", **fields}
    return _line(made if at is None else at, "session_meta", git={"branch": "main"}, **fields)


def turn(at=1, model="gpt-5.5", **fields):
    """gpt-5.5 costs $5 for input, $0.50 for cached input and $30 for output."""
    return _line(at, "turn_context", model=model, **{"turn_id": uuid7(at), **fields})


def _counts(counts):
    """Counts are (input, cached, output), with any cache writes fourth."""
    names = ("input_tokens", "cached_input_tokens", "output_tokens", "cache_write_input_tokens")
    return dict(zip(names, counts, strict=False))


def count(total, last=None, at=2):
    given = {"total_token_usage": total, "last_token_usage": last or total}
    info = {key: _counts(one) for key, one in given.items() if one}
    return _line(at, "event_msg", type="token_count", info=info or None)


def record(name, usage, at=2, **fields):
    return _line(at, "token_usage_record", response_id=name, usage=_counts(usage), **fields)


def tier(name, at=1):
    settings = {"service_tier": name}
    return _line(at, "event_msg", type="thread_settings_applied", thread_settings=settings)


def spawned_by(made):
    spawn = {"parent_thread_id": uuid7(made), "agent_role": "explorer"}
    return {"source": {"subagent": {"thread_spawn": spawn}}}


def said(text, at=1, **fields):
    return _line(at, "response_item", type="message", content=[{"text": text}], **fields)


def header(session="g1", **fields):
    return {"sessionId": session, "projectHash": "ab", "startTime": stamp(0), **fields}


def message(name="m1", at=1, model="gemini-3.5-flash", content="hi", **tokens):
    """gemini-3.5-flash costs $1.50 for input, $0.15 for cached input and $9 for output."""
    fields = {"id": name, "timestamp": stamp(at), "type": "gemini", "content": content}
    return fields | {"tokens": tokens or None, "model": model}


def write_both(world):
    """Codex: 1 response, 100 output, $0.0062. Gemini: 1 response, 30 output, $0.00177."""
    world.write_at_home(ROLLOUT, meta(), turn(), count((1000, 400, 100)))
    world.write_at_home(CHAT, header(), message(input=1000, output=10, thoughts=20))
