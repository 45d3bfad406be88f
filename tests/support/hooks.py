"""Hooks' inputs, and the answers to them."""

import json
import time
from datetime import UTC, datetime

from tokenbook.frontends.hooks.event import Event
from tokenbook.frontends.hooks.main import output_for


def now(seconds_ago=0):
    return datetime.fromtimestamp(time.time() - seconds_ago, UTC).isoformat()


def make_it_noon(world, monkeypatch):
    """Hooks read the real clock. In this zone, no day, week or month ends while a test runs."""
    world.env["TZ"] = f"UTC{time.gmtime().tm_hour - 12:+d}"
    monkeypatch.setenv("TZ", world.env["TZ"])
    if hasattr(time, "tzset"):
        time.tzset()


def event(world, name="UserPromptSubmit", **fields):
    common = {"session_id": "s1", "transcript_path": str(world.path()), "cwd": str(world.home)}
    return {"hook_event_name": name, **common, **fields}


def send(_world, given, option="", source="claude"):
    return output_for(Event(given, source), option == "--plugin")


def send_to_program(world, data, *args):
    """Through the real executable, which must always succeed."""
    process = world.start("hook", *args, stdin=-1)
    out, _ = process.communicate(data if isinstance(data, bytes) else json.dumps(data).encode(), 60)
    assert process.returncode == 0
    return json.loads(out) if out else None
