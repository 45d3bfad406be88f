"""A turn can end before the client has logged its last reply."""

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
