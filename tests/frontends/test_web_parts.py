"""What the site keeps between requests."""

import threading
import time

import pytest

from tests.support.site import eventually
from tokenbook.core.errors import BadInput
from tokenbook.frontends.web.parts import Parts


def test_a_part_is_drawn_again_only_after_a_change():
    versions, drawings = ["one"], iter("ab")
    parts = Parts(lambda: versions[-1])
    assert [parts.now("key", lambda: next(drawings)) for _ in range(2)] == ["a", "a"]
    versions.append("two")
    assert parts.now("key", lambda: next(drawings)) == "b"


def test_a_slow_part_keeps_no_request_waiting_and_then_rests():
    versions, may_end, calls = ["one"], threading.Event(), []
    parts = Parts(lambda: versions[-1])

    def draw():
        calls.append(may_end.wait(60))
        time.sleep(0.5)
        return "drawn"

    assert [parts.soon("key", draw) for _ in range(2)] == [(None, False)] * 2
    may_end.set()
    eventually(lambda: parts.soon("key", draw) == ("drawn", True))
    versions.append("two")
    assert parts.soon("key", draw) == ("drawn", False)
    assert calls == [True]


def test_a_slow_parts_failure_reaches_the_request():
    def draw():
        raise BadInput("no such model")

    parts = Parts(lambda: "one")
    with pytest.raises(BadInput, match="no such model"):
        eventually(lambda: parts.soon("key", draw)[1])
    eventually(lambda: parts.soon("other", lambda: "drawn") == ("drawn", True))
