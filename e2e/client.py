"""Drives a private copy of the real client, in tmux or with `-p`, against the mock API."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

from e2e.mock import Mock

DUMMY_KEY = "dummy-key-for-the-local-mock-000000"
SCRIPTS = Path(sys.executable).parent


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what()}"
        time.sleep(0.2)
    return found


class Client:
    def __init__(self, root):
        assert [
            name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))
        ] == [], "run this through `make e2e`, which cuts the network off"
        prefix = Path(os.environ["CLIENT_PREFIX"])
        self.program = min(prefix.glob("node_modules/@anthropic-ai/claude-code-linux-*/claude"))
        self.root, self.home, self.project = root, root / "home", root / "shop"
        self.config, self.data = self.home / ".claude", root / "data"
        for folder in (self.config, self.project, root / "requests", root / "tmp"):
            folder.mkdir(parents=True, mode=0o700)
        self.terminal, self.started = "e2e", set()  # name another to run a second client
        self.mock = Mock(root / "requests")
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "LANG", "TERM", "TZ")},
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "TMUX_TMPDIR"), str(root / "tmp")),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "HTTPS_PROXY", "HTTP_PROXY"), self.mock.url),
            "HOME": str(self.home),
            "TOKENBOOK_HOME": str(self.data),
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "NO_PROXY": "127.0.0.1",
            "SHELL": "/bin/bash",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
        onboarded = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(onboarded))
        permissions = {"allow": ["Bash(echo *)", "Agent"]}
        (self.config / "settings.json").write_text(json.dumps({"permissions": permissions}))

    def run(self, *command, check=True):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            text=True,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=120,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def tokenbook(self, *args):
        return self.run(SCRIPTS / "tokenbook", *args)

    def claude(self, *args):
        return self.run(self.program, *args)

    def tmux(self, *args):
        return self.run("tmux", "-L", self.terminal, "-u", "-f", os.devnull, *args, check=False)

    def start(self, *args):
        command = shlex.join(map(str, [self.program, "--permission-mode", "default", *args]))
        self.started.add(self.terminal)
        self.tmux("new-session", "-d", "-x", "100", "-y", "70", command)
        self.see("❯")

    def screen(self):
        lines = self.tmux("capture-pane", "-p", "-S", "-500").splitlines()
        return "\n".join(filter(None, lines))

    def see(self, text):
        wait_for(lambda: text in self.screen(), lambda: f"{text!r} in:\n{self.screen()}")
        return self.screen()

    def until(self, condition):
        wait_for(condition, self.screen)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.see(text)
        time.sleep(0.5)
        self.tmux("send-keys", "Enter")

    def quit(self):
        self.type("/exit")
        wait_for(lambda: not self.tmux("list-sessions"), lambda: "the client to exit")

    def close(self):
        for terminal in self.started | {self.terminal}:
            self.terminal = terminal
            self.tmux("kill-server")  # our own socket, under our own TMUX_TMPDIR
        self.mock.shutdown()
        # Each of our background processes ends when its file goes.
        for pattern in ("live/*/sync.wanted", "live/*.socket", "telemetry.port"):
            for path in self.data.glob(pattern):
                path.unlink(missing_ok=True)
