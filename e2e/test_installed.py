"""Every command runs outside the checkout, installed from a wheel and from a git URL."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.mcp import PIPES, Mcp
from tests.support.typing_user import TypingUser
from tests.support.world import CHECKOUT, DATA, World
from tokenbook.frontends.cli.commands import COMMANDS, command_first
from tokenbook.reports.registry import REPORTS

RUNS = [
    *(name for name in REPORTS if name != "whatif"),
    *("whatif --compact-at 100k", "report -o a.html", "daily --format ccusage", "help glossary"),
    *("install --mcp", "doctor", "statusline", "explain", "configure", "watch", "serve"),
    *("mode lean", "sync", "dump --team -o team.jsonl", "merge team.jsonl", "sql clickhouse"),
    f"prices import {DATA}/price-list.json",
    *("trial init", "trial run --yes", "trial report trial.results.csv", "completion bash"),
    *("apply --yes", "apply --undo --yes", "tag tag=one --project shop"),
    *("budget set day=5", "budget unset", "demo", "forget --project shop --yes", "uninstall"),
]


def test_every_command_is_among_the_runs():
    assert {command_first(run.split())[0] for run in RUNS} | {"mcp", "hook"} == set(COMMANDS)


@pytest.mark.timeout(400)
@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_every_command_runs(tmp_path, origin):
    programs = Path(os.environ["INSTALLED"]) / origin / "bin"
    user = TypingUser(World(tmp_path), programs)
    where = user.types("python -c 'import tokenbook; print(tokenbook.__file__)'")
    assert where.startswith(str(programs.parent))
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    assert user.types("tokenbook --version") == f"tokenbook {version}\n"

    totals = json.loads(user.types("tokenbook usage --json"))["totals"]
    with Mcp(subprocess.Popen([programs / "tokenbook", "mcp"], **PIPES, **user.options)) as server:
        assert server.data("usage")["totals"]["cost_usd"] == round(totals["cost_usd"], 2)
    event = json.loads((DATA / "payloads" / "hooks" / "SessionStart_startup.json").read_text())
    event |= {"hook_event_name": "UserPromptSubmit", "prompt": "/tokenbook daily"}
    assert "Usage by day" in user.types("tokenbook hook", json.dumps(event).encode())
    for line in ("claude-statusline", "python -m claude_statusline", "context-stats --help"):
        assert user.types(line)
    user.world.write_config('currency = "EUR"\n[rates]\nEUR = 0.5')
    assert "€" in user.types("tokenbook")
    for run in RUNS:
        assert user.types(f"tokenbook {run}")
