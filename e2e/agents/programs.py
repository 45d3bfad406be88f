"""Drives private copies of Codex, OpenCode and pi, and keeps count of what each was served."""

import json
import os
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from e2e.client import DUMMY_KEY, SCRIPTS

FIGURES = ("responses", "input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens")


def installed(variable, pattern):
    found = sorted(Path(os.environ[variable], "node_modules").glob(pattern))
    assert found, f"npm installed no {pattern}: delete {os.environ[variable]} and try again"
    return found[-1]


class Agent:
    """A subclass gives `source`, `session_key`, `set_up`, and the arguments to resume and fork."""

    def __init__(self, root, api):
        self.api, self.home, self.project = api, root / "agent-home", root / "app"
        self.home.mkdir()
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "LANG", "TZ")},
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "TOKENBOOK_HOME": str(root / "agent-data"),
        }
        subprocess.run(["git", "init", "--quiet", self.project], env=self.env, check=True)
        self.sessions = {}  # of each response's number, as the agent itself announced them
        self.command = self.set_up()

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def run(self, *command):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            text=True,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def ask(self, *args):
        """Runs one prompt to its end, and returns the id of its session."""
        before = len(self.api.served)
        first_event = self.run(*self.command, *args).splitlines()[0]
        session = json.loads(first_event)[self.session_key]
        self.sessions |= {one.number: session for one in self.api.served[before:]}
        return session

    def is_logged(self, served):
        return True

    def expected(self):
        """What the mock served and the agent logs, by session and model."""
        rows = defaultdict(Counter)
        for one in filter(self.is_logged, self.api.served):
            rows[self.sessions[one.number], one.request["model"]].update(one.tokens, responses=1)
        return {key: dict(figures) for key, figures in rows.items()}

    def report(self, *args):
        report = json.loads(self.run(SCRIPTS / "tokenbook", *args, "--json"))
        assert (report["problems"], report["skipped_lines"]) == ([], 0)
        return report

    def counted(self):
        """What tokenbook says after a sync, in the shape of `expected`."""
        rows = self.report("usage", "--by", "session,model,source,project")["rows"]
        assert {(row["source"], row["project"]) for row in rows} == {
            (self.source, str(self.project))
        }
        return {(row["session"], row["model"]): figures(row) for row in rows}


def figures(row):
    return {name: row[name] for name in FIGURES}


class Codex(Agent):
    source, session_key = "codex", "thread_id"

    def set_up(self):
        self.env["MOCK_KEY"] = DUMMY_KEY
        self.write(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            [model_providers.mock]
            name = "mock"
            base_url = "{self.api.url}/v1"
            env_key = "MOCK_KEY"
            """,
        )
        program = installed("CODEX_PREFIX", "@openai/codex-linux-*/vendor/*/bin/codex")
        return [program, "exec", "--json"]

    def resume(self, session):
        return ["resume", session]

    def fork(self, session):
        return ["fork", session]


class OpenCode(Agent):
    source, session_key = "opencode", "sessionID"

    def set_up(self):
        for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.env[f"OPENCODE_DISABLE_{name}"] = "1"
        provider = {"options": {"baseURL": f"{self.api.url}/v1", "apiKey": DUMMY_KEY}}
        settings = {
            "model": "anthropic/claude-sonnet-4-5",
            "provider": {"anthropic": provider, "openai": provider},
            "snapshot": False,
        }
        self.write(".config/opencode/opencode.json", json.dumps(settings))
        program = installed("OPENCODE_PREFIX", "opencode-linux-*/bin/opencode")
        return [program, "run", "--pure", "--format", "json"]

    def is_logged(self, served):
        return "You are a title generator" not in json.dumps(served.request)

    def resume(self, session):
        return ["--session", session, "--model", "openai/gpt-5"]

    def fork(self, session):
        return ["--session", session, "--fork"]


class Pi(Agent):
    source, session_key = "pi", "id"

    def set_up(self):
        node = os.environ["PI_NODE"]
        version = self.run(node, "--print", "process.versions.node").strip()
        if tuple(map(int, version.split("."))) < (22, 19):
            pytest.skip(f"pi needs Node 22.19, not {version}: install it, or install micromamba")
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        providers = {
            "anthropic": {"baseUrl": self.api.url, "apiKey": DUMMY_KEY},
            "openai": {"baseUrl": f"{self.api.url}/v1", "apiKey": DUMMY_KEY},
        }
        self.write(".pi/agent/models.json", json.dumps({"providers": providers}))
        program = installed("PI_PREFIX", "@earendil-works/pi-coding-agent/dist/bundle/cli.js")
        return [node, program, "-p", "--mode", "json", "--model", "anthropic/claude-sonnet-4-5"]

    def resume(self, session):
        return ["--session", session, "--model", "openai/gpt-5"]

    def fork(self, session):
        return ["--fork", session]
