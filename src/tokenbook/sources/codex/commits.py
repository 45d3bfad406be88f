"""The commits that a thread's shell commands made."""

import os
import re

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.model.records import Commit
from tokenbook.sources.codex.wire import Payload
from tokenbook.sources.git.logged import MAY_COMMIT, commits_in, intent_of
from tokenbook.sources.parsing import text_in_raw

_SHELLS = ("exec", "exec_command", "shell", "shell_command", "container.exec")
_WAITS = ("write_stdin", "wait")  # they give the rest of a long command's output
_FOLDER = re.compile(r'workdir"?: ?"([^"\\]{1,4096})"')
_MAX_HELD = 100


class Commits(Struct):
    calls: dict[str, tuple[int, str]] = {}  # by id, the intent and any folder of its own
    is_counted: bool = True  # whether the request that made the latest call is
    held: list[Commit] = []

    def read(self, item: Payload, at: Commit, counts_first: bool) -> list[Commit]:
        """Some versions count a request after its calls' results. A commit then waits for that."""
        if item.type in ("task_complete", "turn_aborted"):
            return self.counted(0)
        if not item.call_id:
            return []
        if (item.type or "").endswith("_output"):
            if call := self.calls.pop(item.call_id, None):
                here = replace(at, cwd=os.path.normpath(os.path.join(at.cwd, call[1])))
                self.held += commits_in(memoryview(item.output), call[0], here if call[1] else at)
            return self.counted(0) if self.is_counted or counts_first else []
        if item.name in (*_SHELLS, *_WAITS) and len(self.calls) < _MAX_HELD:
            text, self.is_counted = text_in_raw(item.arguments or item.input), False
            if intent := MAY_COMMIT if item.name in _WAITS else intent_of(text):
                folder = _FOLDER.search(text)
                self.calls[item.call_id] = intent, folder[1] if folder else ""
        return []

    def counted(self, time: int) -> list[Commit]:
        """Those that waited, dated no earlier than the request that made them."""
        held, self.held, self.is_counted = self.held, [], True
        return [replace(commit, time=max(commit.time, time)) for commit in held]
