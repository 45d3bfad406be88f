"""A scratch user: a home, transcripts, a ledger, and tokenbook to run there."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.lines import encode
from tokenbook.frontends.cli.main import cli

CHECKOUT = Path(__file__).resolve().parents[2]
DATA = CHECKOUT / "tests" / "data"
PUBLIC = CHECKOUT.parent / "shared" / "samples" / "public"
COUNTS = ("responses", "input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens")
AFTER_ANY_FORGET = "2099-01-01T00:00:00Z"  # a forget covers its session up to the real time

public_only = pytest.mark.skipif(
    not PUBLIC.exists(), reason="the public samples are not in this repository, nor beside it"
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files or signals")


def counts(measures):
    return tuple(measures[key] for key in COUNTS)


class World:
    def __init__(self, root):
        self.root = root
        self.home, self.claude, self.data = root / "home", root / "claude", root / "data"
        self.home.mkdir(parents=True, exist_ok=True)
        self.ledger = self.data / "ledger.sqlite"
        self.env = {
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.claude),
            "CLAUDE_CODE_MANAGED_SETTINGS_PATH": str(root / "managed"),
            "TOKENBOOK_HOME": str(self.data),
            "TZ": "UTC",
            "COLUMNS": "80",
            "TOKENBOOK_BACKGROUND_SYNC": "0",
            "TOKENBOOK_MACHINE": root.name,
        }

    def other(self, name):
        return World(self.root / name)

    def path(self, name="s1.jsonl"):
        path = self.claude / "projects" / "p" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, *lines, name="s1.jsonl"):
        self.path(name).write_bytes(encode(lines))
        return self.path(name)

    def append(self, *lines, name="s1.jsonl"):
        with self.path(name).open("ab") as file:
            file.write(encode(lines))

    def write_at_home(self, name, *lines):
        """Another agent's log."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(lines))
        return path

    def dump(self, *args, name="dump"):
        self.run("dump", "-o", self.root / name, *args)
        return self.root / name

    def write_prices(self, text):
        self.data.mkdir(exist_ok=True)
        (self.data / "prices.toml").write_bytes(text if isinstance(text, bytes) else text.encode())

    def write_config(self, text):
        self.data.mkdir(exist_ok=True)
        (self.data / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())

    def run(self, *args, code=0, stdin=None, color=False, **env):
        result = CliRunner().invoke(
            cli,
            list(map(str, args)),
            input=stdin,
            env=self.env | env,
            catch_exceptions=False,
            color=color,
        )
        assert code in (None, result.exit_code), result.output
        return result

    def start(self, *args, code=None, **popen):
        """tokenbook as a process of its own; or `code`, which may import it."""
        program = ["-c", code] if code else ["-m", "tokenbook"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | popen
        command = [sys.executable, *program, *map(str, args)]
        return subprocess.Popen(command, env=os.environ | self.env, **streams)

    def json(self, *args, **env):
        return json.loads(self.run(*args, "--json", **env).stdout)

    def totals(self, *args):
        return self.json("daily", *args)["totals"]

    def by(self, key, *args, measure="output_tokens", **env):
        rows = self.json("usage", "--by", key, *args, **env)["rows"]
        return {row[key]: row[measure] for row in rows}

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.ledger)) as db, db:
            return db.execute(query, values).fetchall()

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file())

    def contents(self):
        """Every fact in the ledger, without the row numbers that depend on arrival."""
        joined = (
            "responses JOIN tariffs ON tariffs.id = tariff JOIN threads ON threads.id = thread"
            " JOIN labels ON labels.id = labels"
        )
        numbering = {"id", "root", "tariff", "thread", "labels", "file"}
        tables = (
            joined,
            "sessions",
            "titles",
            "agents",
            "compactions",
            "counters",
            "forks",
            "problems",
        )
        with closing(sqlite3.connect(self.ledger)) as db:
            found = []
            for table in tables:
                rows = db.execute(f"SELECT * FROM {table}")
                kept = [n for n, (name, *_) in enumerate(rows.description) if name not in numbering]
                found.append(sorted(([row[n] for n in kept] for row in rows), key=repr))
            return found
