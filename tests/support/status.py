"""Status line inputs, and the real executable to give them to."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

SCRIPT = shutil.which("claude-statusline", path=Path(sys.executable).parent)
PROGRAM = [SCRIPT] if os.name == "posix" else [sys.executable, "-m", "claude_statusline"]


def payload(used=52_000, *, output=700, cost=0.42, api=0, window=200_000, percent=None, **fields):
    usage = {
        "input_tokens": 5,
        "output_tokens": output,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": used - 5,
    }
    return {
        "session_id": "s1",
        "model": {"id": "claude-opus-4-6", "display_name": "Opus 4.6"},
        "workspace": {"current_dir": "/work/shop", "project_dir": "/work/shop"},
        "context_window": {
            "context_window_size": window,
            "total_input_tokens": used,
            "total_output_tokens": output,
            "current_usage": usage if used else dict.fromkeys(usage, 0),
            "used_percentage": percent,
        },
        "cost": {"total_cost_usd": cost, "total_api_duration_ms": api},
        **fields,
    }


def configure(world, text):
    world.claude.mkdir(exist_ok=True)
    (world.claude / "statusline.conf").write_bytes(
        text if isinstance(text, bytes) else text.encode()
    )


def start(world, program=PROGRAM, preexec_fn=None, **env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = os.environ | world.env | {"NO_COLOR": "1", "COLUMNS": "200"} | env
    return subprocess.Popen(program, env=env, preexec_fn=preexec_fn, **pipes)


def run(world, given, **options):
    """The line and the warnings. It must always succeed, and never be blank."""
    process = start(world, **options)
    data = given if isinstance(given, bytes) else json.dumps(given).encode()
    out, err = process.communicate(data, timeout=60)
    assert process.returncode == 0 and out.strip()
    return out.decode().removesuffix("\n"), err.decode()


def line(world, given, **options):
    return run(world, given, **options)[0]


def segment(world, name, given, conf=""):
    """One segment's text, or None. The model is shown beside it, since a line is never blank."""
    configure(world, f"style=context-stats\nsegments=model {name}\n{conf}")
    return line(world, given).partition(" | ")[2] or None


def state_file(world, session="s1"):
    path = world.claude / "statusline" / f"statusline.{session}.state"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def rows(world, session="s1"):
    return [row.split(",") for row in state_file(world, session).read_text().splitlines()]
