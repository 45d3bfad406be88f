"""The branches for Windows, with its behaviour stood in for."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tokenbook.core import files
from tokenbook.core.process_tree import kill_tree
from tokenbook.statusline.payload import is_session_id


@pytest.fixture(autouse=True)
def windows(world, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(time, "sleep", lambda _: None)


def held_open(monkeypatch, name, tries):
    real, refusals = getattr(os, name), iter(range(tries))

    def refusing(*paths):
        if next(refusals, None) is not None:
            raise PermissionError
        real(*paths)

    monkeypatch.setattr(os, name, refusing)


def test_a_file_that_is_open_for_a_moment_is_replaced_and_removed(world, monkeypatch):
    held_open(monkeypatch, "replace", 3)
    files.replace("f", b"new")
    assert files.read("f") == b"new"
    held_open(monkeypatch, "remove", 3)
    files.remove("f")
    assert os.listdir() == []


def test_a_file_that_stays_open_keeps_its_content(world, monkeypatch):
    files.replace("f", b"old")
    held_open(monkeypatch, "replace", 99)
    with pytest.raises(PermissionError):
        files.replace("f", b"new")
    assert (files.read("f"), os.listdir()) == (b"old", ["f"])


@pytest.mark.parametrize("refusal", [PermissionError(13, "Windows"), OSError(0, "Wine")])
def test_a_lock_is_freed_without_waiting_for_the_system(monkeypatch, refusal):
    held = set()

    def locking(descriptor, mode, size):
        if mode == "lock" and held:
            raise refusal
        (held.add if mode == "lock" else held.remove)(descriptor)

    stand_in = SimpleNamespace(locking=locking, LK_NBLCK="lock", LK_UNLCK="unlock")
    monkeypatch.setitem(sys.modules, "msvcrt", stand_in)
    with files.Lock("lock", 0):
        assert files.is_locked("lock")
    assert not files.is_locked("lock")


def test_children_are_ended_while_their_parent_lives(monkeypatch):
    system = Mock()
    system.process.pid, system.process.poll.return_value = 42, None
    monkeypatch.setattr(subprocess, "run", system.run)
    kill_tree(system.process)
    assert [name for name, _, _ in system.mock_calls] == ["process.poll", "run", "process.kill"]
    assert system.run.call_args.args[0][1:] == ["/T", "/F", "/PID", "42"]


def test_a_session_id_is_no_drive_stream_or_device():
    ids = ["C:x", "a?", "nul", "Con.txt", "COM1", "a.", "a ", "console", "com10", "4961872e-699e"]
    assert list(filter(is_session_id, ids)) == ["console", "com10", "4961872e-699e"]
