"""Finds the Claude Code session that a tool call came from.

The server outlives `/clear` and `/resume`, so the session in its environment is only the first one.
Two things stay true. The call's id appears in the caller's transcript, though often only after
the call has ended. And each running Claude Code keeps a small file that names its present session.
"""

import glob
import heapq
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from tokenbook.core import files
from tokenbook.engine.book.workspace import Caller, Workspace
from tokenbook.sources.claude.files import agent_of, session_of
from tokenbook.sources.discovery import find_files
from tokenbook.sources.registry import CLAUDE

CALL_ID = "claudecode/toolUseId"  # in a call's `_meta`

_SESSION_ID = re.compile(r"[\w-]+")
_UNIQUE_START, _MAX_ID_CHARACTERS = "toolu_", 200
_NEWEST_FILES, _TAIL_BYTES = 32, 2**20
# Claude Code writes its transcript ten times a second.
_PAUSE_SECONDS, _SHORT_WAIT_SECONDS, _LONG_WAIT_SECONDS = 0.1, 0.3, 3.0


class Found(NamedTuple):
    caller: Caller
    is_logged: bool  # whether the transcript has the response that made the call
    is_subagent: bool = False


class _Client(msgspec.Struct, frozen=True, rename="camel"):
    """`sessions/PID.json`."""

    pid: int
    started_at: int
    session_id: str
    messaging_socket_path: str | None = None


class CallerFinder:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.own_roots[CLAUDE.name].path
        self._client = self._client_that_started_us(workspace)

    def find(self, call_id: object) -> Found | None:
        """None unless it is certain. Another agent sends no such id, and has no session here."""
        if not (isinstance(call_id, str) and 0 < len(call_id) <= _MAX_ID_CHARACTERS):
            return None
        began = time.monotonic()
        while True:
            session, logs = self._present_session(), self._logs_with(call_id)
            is_known = session in map(session_of, logs) if session else bool(logs)
            wait = _SHORT_WAIT_SECONDS if session else _LONG_WAIT_SECONDS
            if is_known or time.monotonic() - began >= wait:
                break
            time.sleep(_PAUSE_SECONDS)
        sessions = set(map(session_of, logs))
        if not session and len(sessions) == 1:
            (session,) = sessions
        if sessions and session not in sessions:  # the two disagree, or name several sessions
            return None
        if not (session and (transcript := self._transcript_of(session))):
            return None
        own = [path for path in logs if session_of(path) == session]
        return Found(Caller(session, transcript), bool(own), bool(own) and all(map(agent_of, own)))

    def _client_that_started_us(self, workspace: Workspace) -> _Client | None:
        """A client that crashed leaves its file behind, so the session alone is not enough."""
        first_session = workspace.environ.get("CLAUDE_CODE_SESSION_ID")
        # This path is only compared. It tells clients apart when a launcher stands between us.
        mark = workspace.environ.get("CLAUDE_CODE_MESSAGING_SOCKET", "")
        for client in self._clients("*") if first_session else ():
            is_parent = client.pid == os.getppid() or (
                mark and mark == client.messaging_socket_path
            )
            if is_parent and client.session_id == first_session:
                return client
        return None

    def _present_session(self) -> str | None:
        if not (ours := self._client):
            return None
        same = (one for one in self._clients(str(ours.pid)) if one.started_at == ours.started_at)
        return next((one.session_id for one in same), None)

    def _clients(self, pid: str) -> Iterator[_Client]:
        for path in glob.glob(os.path.join(glob.escape(self._folder), "sessions", f"{pid}.json")):
            with suppress(ValueError, RecursionError):
                yield msgspec.json.decode(files.read(path) or b"", type=_Client)

    def _logs_with(self, call_id: str) -> list[str]:
        every = find_files(CLAUDE, self._folder, lambda _path, _error: None)
        changed = ((files.modified(path) or 0, path) for path, _ in every)
        newest = (path for _, path in heapq.nlargest(_NEWEST_FILES, changed))
        return [path for path in newest if _has_call(path, call_id)]

    def _transcript_of(self, session: str) -> str | None:
        if not _SESSION_ID.fullmatch(session):
            return None
        pattern = os.path.join(glob.escape(self._folder), CLAUDE.folder, "*", f"{session}.jsonl")
        return max(glob.glob(pattern), key=lambda path: files.modified(path) or 0, default=None)


def _has_call(path: str, call_id: str) -> bool:
    """A transcript that only quotes the id has its quotation marks escaped, and does not match."""
    log = files.read(path, _TAIL_BYTES, from_end=True) or b""
    keys = re.findall(rb'"(id|tool_use_id)": ?%s' % re.escape(json.dumps(call_id).encode()), log)
    # Some gateways give every session the same ids. Then only a call that has no result yet counts.
    return b"id" in (keys if call_id.startswith(_UNIQUE_START) else keys[-1:])
