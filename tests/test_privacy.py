"""Every command, as a real process, on logs that have a marker in all their text."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pyarrow.parquet
import pytest

from tests.engine.test_config import CLEAN
from tests.support import agents, lines, status
from tests.support.mcp import PIPES, Mcp
from tests.support.site import Site
from tests.support.terminal import on_a_terminal
from tests.support.world import DATA, World
from tokenbook.frontends.cli.commands import COMMANDS, command_first

MARKER = "zq7marker"
pytestmark = [
    pytest.mark.skipif(not shutil.which("strace"), reason="needs strace"),
    pytest.mark.timeout(400),
]

CLIENT = f"""#!/bin/sh
echo '{{"total_cost_usd": 0.1, "result": "{MARKER}", "modelUsage": {{"m": {{"outputTokens": 1}}}}}}'
"""
TRIAL = f"""repository = "home"
claude = "./client"
cap_usd = 9
repeats = 1
tasks = [{{ name = "a", prompt = "{MARKER}" }}, {{ name = "b", prompt = "{MARKER}" }}]
arms = [{{ name = "one" }}, {{ name = "two", model = "haiku" }}]
"""
PLAIN = "daily weekly monthly projects models audit cache context limits blocks modes docs budget"
SCREENS = ["/", "/explore", "/session", "/advice", "/limits"]
RUNS = [
    *PLAIN.split(),
    *("install", "statusline", "explain", "hook", "mode lean", "sync", "doctor", "prices"),
    *("directories", "help glossary", "statement", "sql duckdb"),
    *("session --json", "sessions --json", "usage --by project,agent,skill,mcp", "context --json"),
    *("watch", "graph --type all", "export", "export -o ../out/a.html", "report -o ../out/b.html"),
    *("report", "dump -o ../out/dump", "dump --redact -o ../out/a.parquet", "merge ../out/dump"),
    *("dump --team -o ../shared", "merge ../shared", "statement -o ../out/c.html"),
    *("trial init", "trial run ../given.toml --yes -o ../out/results.csv"),
    *("trial report ../out/results.csv", "completion bash", "demo daily"),
    *("overview", "prompts", "whatif --compact-at 100k", "advise", "apply --yes"),
    *("tag tag=one --session s1", "tag --undo"),
    *("budget set prompt=5 --stop", "install --telemetry --mcp", "budget unset"),
    f"prices import {DATA}/price-list.json",
    *("serve --port 0 --no-open", "mcp", "configure"),
    *("forget --session g1 --yes", "uninstall"),
]


def plant(world):
    blocks = [{"type": "thinking", "thinking": MARKER}, {"type": "text", "text": MARKER}]
    world.write(
        lines.prompt(MARKER),
        lines.reply("a", o=5, message={"content": blocks}),
        lines.reply("b", 2, w=9, message=lines.calling("Bash", command=MARKER, description=MARKER)),
        lines.result(MARKER, toolUseResult={"stdout": MARKER}),
        lines.line("attachment", attachment={"type": "file", "content": MARKER}, rendered=[MARKER]),
        lines.relayed(
            lines.reply("c", 3, o=1, message={"content": blocks}), data={"prompt": MARKER}
        ),
        lines.boundary(4, postTokens=5),
        lines.prompt(MARKER, isCompactSummary=True),
        {"type": "last-prompt", "lastPrompt": MARKER},
        lines.reply("d", 5, r=9),
        lines.reply("e", 6, o=MARKER),
        f'{{"type":"user","message":"{MARKER}\n'.encode(),
        lines.reply("f", 7, o=1, message=lines.calling("Task", "t2", prompt=MARKER)),
        lines.prompt([{"type": "text", "text": MARKER}]),
    )
    rollout = [agents.meta(instructions=MARKER), agents.turn(), agents.said(MARKER)]
    world.write_at_home(agents.ROLLOUT, *rollout, agents.count((9, 0, 1)))
    chat = [agents.header(summary=MARKER), agents.message(content=MARKER, output=1)]
    world.write_at_home(agents.CHAT, *chat)
    (world.root / "given.toml").write_text(TRIAL)
    (world.root / "client").write_text(CLIENT)
    (world.root / "client").chmod(0o755)
    (world.root / "out").mkdir(0o700)
    (world.root / "shared").mkdir()  # a team dump is for others to read
    who = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for args in (["init"], ["commit", "--allow-empty", "-m", "one"]):
        git = ["git", *who, *args]
        subprocess.run(git, cwd=world.home, env=environment(world), check=True, capture_output=True)


def environment(world):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.defpath])
    return world.env | {"PATH": path, "TERM": "xterm", "TOKENBOOK_BACKGROUND_SYNC": "1"}


def traced(world, command, given=b""):
    """Its exit code and output, and each network socket that it or any child made."""
    log = world.root / "trace"
    calls = "socket,bind,connect" if "serve" in command else "socket"
    args = [shutil.which("strace"), "-f", "--seccomp-bpf", "-e", calls, "-o", log, *command]
    options = {"env": environment(world), "cwd": world.home, "umask": 0}
    if command[-1] in ("watch", "configure"):
        code, output = on_a_terminal(args, options)
    elif command[-1] == "mcp":
        with Mcp(subprocess.Popen(args, **PIPES, **options)) as server:
            answer = json.dumps(server.data("usage", by=["session"]))
        code, output = server.process.returncode, answer.encode() + server.errors
    elif "serve" in command:
        return *visited(args, options), beyond_one_listener(log.read_text())
    else:
        run = subprocess.run(args, input=given, capture_output=True, timeout=90, **options)
        code, output = run.returncode, run.stdout + run.stderr
    # Local ones are the C library's, as when git looks up the user's name.
    return code, output, re.findall(r"socket\((?!AF_UNIX).*", log.read_text())


def visited(args, options):
    """Its exit code, and all that it printed or gave to a program. Screens may show the text."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(args, start_new_session=True, **streams, **options)
    try:
        site = Site(process)
        given = [site.get(f"/api/{name}").text for name in ("daily", "prompts", "context")]
        for screen in SCREENS:
            assert site.get(screen).status == 200, screen
    finally:
        os.killpg(process.pid, signal.SIGINT)
        output = b"".join(process.communicate(timeout=30))
    return process.returncode, output + "".join(given).encode()


def beyond_one_listener(trace):
    """A server needs one network socket, bound to loopback, and connects to nothing."""
    (bound,) = re.findall(r"bind\(.*AF_INET.*", trace)
    assert "127.0.0.1" in bound
    return re.findall(r"socket\((?!AF_UNIX).*", trace)[1:] + re.findall(
        r"connect\(.*AF_INET.*", trace
    )


def test_the_tracer_sees_a_childs_socket(world):
    code = f"{sys.executable} -c 'import socket; socket.socket()'; true"
    assert "AF_INET" in traced(world, ["sh", "-c", code])[2][0]


def test_no_network_no_text_and_private_files(tmp_path):
    assert {command_first(run.split())[0] for run in RUNS} == set(COMMANDS)
    world = World(tmp_path / "user")
    plant(world)
    world.write_config(CLEAN)
    planted = set(world.root.rglob("*"))
    hook = {"hook_event_name": "UserPromptSubmit", "prompt": "/tokenbook", "session_id": "s1"}
    payload = status.payload(workspace={"project_dir": str(world.home)})
    commands = [["tokenbook", *run.split()] for run in RUNS]
    stored = {}
    for command in [["claude-statusline"], ["context-stats", "sessions"], *commands]:
        text = {} if "explain" in command else {"last_assistant_message": MARKER}  # it echoes stdin
        code, output, sockets = traced(world, command, json.dumps(payload | hook | text).encode())
        assert (code, sockets) == (0, []), (command, output)
        assert output and MARKER.encode() not in output, command
        for folder in (world.data, world.claude, world.root / "out"):
            for path in {folder, *folder.rglob("*")} - planted:
                stored[path] = path.stat().st_mode & 0o077
                assert path.is_dir() or MARKER.encode() not in path.read_bytes(), (command, path)

    assert {"ledger.sqlite", "summary.json", "dump", "b.html"} <= {path.name for path in stored}
    assert [path for path, others_may in stored.items() if others_may] == []
    assert MARKER not in str(pyarrow.parquet.read_table(world.root / "out/a.parquet").to_pylist())
