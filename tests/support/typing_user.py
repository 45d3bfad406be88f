"""A scratch user with a made-up history, who types commands into a real shell."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import chdir

from tests.support.site import Site
from tests.support.terminal import on_a_terminal
from tests.support.warehouse import skip_without_clickhouse
from tests.support.world import DATA
from tokenbook.demo.history import write_history

STATUS_INPUT = (DATA / "payloads" / "statusline" / "after_compact.json").read_bytes()
CONFIG = """[groups.acme]
paths = ["**/shop"]
[groups.work]
paths = ["/"]
[[budgets]]
group = "acme"
usd_per_week = 100000
"""
CLAUDE = """#!/bin/sh
echo '{"total_cost_usd": 0.01, "result": "done", "modelUsage": {"m": {"outputTokens": 9}}}'
"""


# The databases' own programs read SQL from stdin. These give it to the same engines, as libraries.
CLICKHOUSE = f"""#!{sys.executable}
import os, sys
from chdb.session import Session
with Session(os.path.expanduser("~/clickhouse")) as engine:
    print(engine.query(sys.stdin.read(), "PrettyCompact"))
"""
DUCKDB = f"""#!{sys.executable}
import sys, duckdb
print(duckdb.sql(sys.stdin.read()))
"""
# These need a shell, a terminal, or to be the executable that they put in the user's settings.
_NEEDS_A_PROCESS = re.compile(r"[|<>$&;*~(]|\b(watch|configure|install|doctor|trial|statusline)\b")


class TypingUser:
    """`programs` is the folder of our executables. `claude` is a script, never the real one."""

    def __init__(self, world, programs, is_quick=False):
        """If `is_quick`, plain commands run in this process."""
        self._is_quick = is_quick
        self.world, own = world, world.root / "bin"
        write_history(str(world.claude), str(world.data), int(time.time() * 1000))
        world.write_config(CONFIG)
        own.mkdir()
        for name, script in {"claude": CLAUDE, "clickhouse": CLICKHOUSE, "duckdb": DUCKDB}.items():
            (own / name).write_text(script)
            (own / name).chmod(0o755)
        path = os.pathsep.join([str(own), str(programs), os.defpath])
        more = {"PATH": path, "TERM": "xterm", "LANG": "C.UTF-8", "USER": "dev", "BROWSER": "true"}
        self.options = {"env": world.env | more, "cwd": world.home}
        who = "-c user.name=t -c user.email=t@example.invalid"
        self.types(f"git init -q && git {who} commit -qm first --allow-empty")

    def types(self, line, given=STATUS_INPUT):
        """What it prints. It must succeed; a server or a screen is stopped once it is up."""
        if "| clickhouse" in line:
            skip_without_clickhouse()
        if line.startswith("cd "):
            self.options["cwd"] = line.removeprefix("cd ")
            return ""
        if re.search(r"tokenbook (demo )?serve", line):
            return self._serves(line)
        if self._is_quick and line.startswith("tokenbook") and not _NEEDS_A_PROCESS.search(line):
            with chdir(self.options["cwd"]):
                words = shlex.split(line, comments=True)[1:]
                return self.world.run(*words, stdin=given, **self.options["env"]).output
        args = ["bash", "-euo", "pipefail", "-c", line]
        if re.search(r"tokenbook (demo )?(watch|configure)", line):
            code, output = on_a_terminal(args, self.options)
        else:
            done = subprocess.run(
                args, input=given, capture_output=True, timeout=150, **self.options
            )
            code, output = done.returncode, done.stdout + done.stderr
        said = output.decode(errors="replace")
        assert code == 0 and "Traceback" not in said, f"{line}\n{said[-2000:]}"
        return said

    def _serves(self, line):
        """On any free port, since the usual ones may be in use."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            free = probe.getsockname()[1]
        line = line.replace("serve", "serve --port 0", 1)
        args = ["bash", "-c", f"TOKENBOOK_OTLP_PORT={free} exec {line}"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(args, **streams, **self.options)
        try:
            site = Site(process)
            pages = [site.get(path) for path in ("/", "/assets/site.js", "/assets/page.css")]
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=30)[1].decode()
        assert {page.status for page in pages} == {200} and "Traceback" not in errors, errors
        return pages[0].text
