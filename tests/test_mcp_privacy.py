"""The MCP server, as a real process, on logs that have a marker in all their text and titles."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support import lines
from tests.support.mcp import PIPES, Mcp
from tests.test_privacy import MARKER, environment, plant
from tokenbook.engine.keys.registry import KEYS

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")

QUESTIONS = [
    *((tool, {}) for tool in ("session", "usage", "advise", "context", "limits")),
    *((tool, {"id": "s1"}) for tool in ("session", "advise", "context")),
    *(("usage", {"by": [key]}) for key in KEYS),
    ("usage", {"by": ["day", "session"], "session": "current"}),
    ("limits", {"since": "2026-01"}),
]


def test_no_text_no_network_and_no_file_that_an_argument_names(world):
    plant(world)
    world.append(
        lines.line("ai-title", aiTitle=MARKER),
        lines.line("custom-title", customTitle=MARKER),
        lines.reply("g", 8, o=1, message=lines.calling("mcp__tokenbook__session", "toolu_1")),
    )
    (named := world.root / "named.jsonl").write_bytes(lines.encode([lines.reply("z", o=9)]))
    planted = set(world.root.rglob("*"))

    log = world.root / "trace"
    strace = [shutil.which("strace"), "-f", "--seccomp-bpf", "-e", "socket,open,openat", "-o", log]
    options = {"env": environment(world), "cwd": world.home, "umask": 0}
    with Mcp(subprocess.Popen([*strace, "tokenbook", "mcp"], **PIPES, **options)) as server:
        results = [server.data(tool, "toolu_1", **given) for tool, given in QUESTIONS]
        for name in ("id", "project", "since", "file", "dir", "claude_dir", "output", "text"):
            results += [server.error(tool, **{name: str(named)}) for tool in ("advise", "usage")]

    assert MARKER not in json.dumps(results) + server.errors.decode()
    assert (server.process.returncode, server.rest) == (0, b"")
    trace = log.read_text()
    assert "s1.jsonl" in trace and named.name not in trace
    assert re.findall(r"socket\((?!AF_UNIX).*", trace) == []
    written = set(world.root.rglob("*")) - planted - {log}
    assert world.ledger in written
    for path in written:
        assert path.is_relative_to(world.data) and not path.stat().st_mode & 0o077, path
    assert world.json("session", "s1")["rows"][0]["title"] == MARKER  # so there was one to leak
