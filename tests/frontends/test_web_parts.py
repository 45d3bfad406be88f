"""What the site keeps between requests."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lines import millis, reply
from tests.support.site import eventually
from tokenbook.core.errors import BadInput
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.parts import Parts
from tokenbook.frontends.web.syncer import Syncer


def test_a_part_is_drawn_again_only_after_a_change():
    versions, drawings = ["one"], iter("ab")
    parts = Parts(lambda: versions[-1], lambda: 0)
    assert [parts.now("key", lambda: next(drawings)) for _ in range(2)] == ["a", "a"]
    versions.append("two")
    assert parts.now("key", lambda: next(drawings)) == "b"


def test_a_slow_part_keeps_no_request_waiting_and_then_rests():
    versions, may_end, calls, times = ["one"], threading.Event(), [], [0]
    parts = Parts(lambda: versions[-1], lambda: times[-1])

    def draw():
        calls.append(may_end.wait(60))
        times.append(times[-1] + 2)
        return "drawn"

    assert [parts.soon("key", draw) for _ in range(2)] == [(None, False)] * 2
    may_end.set()
    eventually(lambda: parts.soon("key", draw) == ("drawn", True))
    versions.append("two")
    assert parts.soon("key", draw) == ("drawn", False)
    assert calls == [True]
    times.append(22)  # it took 2 seconds, and has rested for 20
    eventually(lambda: parts.soon("key", draw) == ("drawn", True))
    assert calls == [True, True]


def test_requests_that_come_together_share_one_drawing():
    has_begun, has_asked, calls = threading.Event(), threading.Event(), []

    def version():
        if calls and has_begun.is_set():
            has_asked.set()
        return next(versions, "two")

    def draw():
        calls.append("drawn")
        has_begun.set()
        return has_asked.wait(60)

    versions = iter(["one"])
    parts = Parts(version, lambda: 0)
    parts.now("key", lambda: "old")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(parts.now, "key", draw)
        has_begun.wait(60)
        assert [parts.now("key", draw), first.result()] == [True, True]
    assert calls == ["drawn"]


def test_pages_and_searches_share_one_answer_until_the_ledger_changes(world):
    def asked(key):
        return asker.ask_or_reuse("usage", {"by": [key]}).result

    world.write(reply("a", o=5))
    world.run("sync")
    workspace = user_workspace().changed(clock=lambda: millis(60))
    asker = Asker(workspace, Syncer(workspace))
    assert asked("session") is asked("session")
    assert asked("model").usage.keys == ("model",)
    world.append(reply("b", 1, o=5))
    world.run("sync")
    os.utime(f"{world.ledger}.lock", (1, 1))  # a file system's clock may be coarse
    assert asked("model").usage.totals.responses == 2


def test_a_slow_parts_failure_reaches_the_request():
    def draw():
        raise BadInput("no such model")

    parts = Parts(lambda: "one", lambda: 0)
    with pytest.raises(BadInput, match="no such model"):
        eventually(lambda: parts.soon("key", draw)[1])
    eventually(lambda: parts.soon("other", lambda: "drawn") == ("drawn", True))
