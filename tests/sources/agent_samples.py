"""Homes that seven agents wrote against a mock API, and ways to change copies of them."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.support.world import DATA, counts

AGENTS = ("opencode", "copilot", "pi", "qwen", "kimi", "openclaw", "cline")
DATABASES = {
    "opencode": (".local/share/opencode/opencode.db", "message"),
    "copilot": (".copilot/session-store.db", "assistant_usage_events"),
    "openclaw": (".openclaw/agents/main/agent/openclaw-agent.sqlite", "transcript_events"),
}


def install(world, agent):
    if agent == "openclaw" and sqlite3.sqlite_version_info < (3, 37):
        pytest.skip("OpenClaw's database has STRICT tables, which need SQLite 3.37")
    shutil.copytree(DATA / "agents" / agent, world.home, dirs_exist_ok=True)


def expected(agent):
    return counts(json.loads((DATA / "agents" / agent / "expected.json").read_text()))


def counted(world):
    found = world.json("daily")
    assert found["problems"] == []
    return counts(found["totals"])


def reasons(world):
    return [problem["reason"] for problem in world.json("daily")["problems"]]


@contextmanager
def owner(world, agent):
    path = world.home / DATABASES[agent][0]
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as db:
        db.execute("PRAGMA synchronous = OFF")
        yield db


def insert(db, table, row):
    db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
