"""What the layout of Claude Code's files says about them."""

import glob
import os

from tokenbook.core.files import read
from tokenbook.core.text import encodable
from tokenbook.model.records import MAIN_THREAD
from tokenbook.sources.claude import wire
from tokenbook.sources.decoding import decode_as
from tokenbook.sources.registry import CLAUDE

_AGENT_PREFIX = "agent-"


def session_of(path: str) -> str:
    """The session that a file's place suggests, for lines that name none."""
    parts = path.split(os.sep)
    if "subagents" in parts[1:-1]:
        return encodable(parts[-parts[::-1].index("subagents") - 2])
    return _stem(path)


def agent_of(path: str) -> str:
    stem = _stem(path)
    return stem.removeprefix(_AGENT_PREFIX) if stem.startswith(_AGENT_PREFIX) else MAIN_THREAD


def agent_type_beside(path: str) -> str:
    """The type in a subagent's `.meta.json`, which older clients do not write."""
    meta = read(path.removesuffix(".jsonl") + ".meta.json")
    return decode_as(wire.Reference, meta or b"{}").agent_type or ""


def companions(path: str) -> list[str]:
    """The files that may hold the subagents of the session in `path`."""
    if agent_of(path):
        return []
    folder = glob.escape(os.path.dirname(path))
    own = os.path.join(glob.escape(path.removesuffix(".jsonl")), "**", "*")
    patterns = [own + suffix for suffix in CLAUDE.format_of(path).endings]
    patterns.append(os.path.join(folder, _AGENT_PREFIX + "*.jsonl"))  # before client 2.1
    found = {name for pattern in patterns for name in glob.glob(pattern, recursive=True)}
    return sorted(name for name in found - {path} if os.path.isfile(name))


def _stem(path: str) -> str:
    return encodable(os.path.basename(path).removesuffix(".record").removesuffix(".jsonl"))
