"""A turn can end before the client has logged its last reply."""

import json
import threading

from tests.support.lines import reply
from tests.support.status import configure
from tokenbook.frontends.hooks import checking
from tokenbook.frontends.hooks.event import Event


def test_the_warning_counts_a_reply_that_is_logged_just_after_the_turn(world, monkeypatch):
    monkeypatch.setattr(checking, "_LOGGING_SECONDS", 30)
    configure(world, "budget_session=1")
    world.write(reply("a", o=5))
    last = reply("b", 1, o=100_000, message={"content": [{"type": "text", "text": "All done."}]})
    stop = {"hook_event_name": "Stop", "session_id": "s1", "transcript_path": str(world.path())}
    (writer := threading.Timer(0.5, world.append, [last])).start()
    told = checking.checked(Event(stop | {"last_assistant_message": "All done."}))
    writer.join()
    assert "$1.50 / $1.00 budget this session" in told["systemMessage"]  # at $15 a million


def test_a_logged_reply_is_not_waited_for_whatever_it_ends_with(world, monkeypatch):
    naps, text = [], 'Ran "é"\n\\ok'
    monkeypatch.setattr(checking.time, "sleep", naps.append)
    configure(world, "budget_session=1")
    last = reply("a", message={"content": [{"type": "text", "text": text}]})
    world.write(reply("z", padding="x" * 100_000))
    with world.path().open("a", encoding="utf-8") as log:
        print(json.dumps(last, ensure_ascii=False), file=log)
    stop = {"hook_event_name": "Stop", "session_id": "s1", "transcript_path": str(world.path())}
    checking.checked(Event(stop | {"last_assistant_message": text}))
    assert not naps
