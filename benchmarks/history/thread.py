"""A transcript while it is being written."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from history.counter import Counter


@dataclass
class Thread:
    """One transcript file being written: a main thread or a subagent."""

    session: str
    cwd: str
    model: bytes
    now: int
    tail: bytes
    counter: Counter  # a subagent shares its parent's
    agent: bytes = b""
    hour_cache: bool = False
    logs_progress: bool = False  # as some clients do, for each hook and each subagent's line
    parent: bytes = b"null"
    prompt_id: bytes = b""
    cached: int = 0  # tokens in the prompt cache
    pending: int = 0  # tokens added since the last call
    last_call: int = 0
    miss: bytes = b""
    size: int = 0
    lines: list[bytes] = field(default_factory=list)

    def emit(self, line: bytes) -> None:
        self.lines.append(line)
        self.size += len(line)

    def save(self, root: Path, name: str) -> Path:
        encoded = "".join(c if c.isalnum() else "-" for c in self.cwd)
        path = root / "projects" / encoded / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb", buffering=1 << 20) as file:
            file.writelines(self.lines)
        os.utime(path, (self.now / 1000, self.now / 1000))
        return path
