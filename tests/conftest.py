import os
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def world(tmp_path, monkeypatch):
    """No test may see the real home, Claude Code directory or ledger."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "ANTHROPIC", "CAVEMAN", "CODEX", "GEMINI", "XDG_", "GIT_")):
            monkeypatch.delenv(name)
    for name in ("NO_COLOR", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    scratch = World(tmp_path.resolve())
    for name, value in scratch.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(scratch.home)
    if hasattr(time, "tzset"):
        time.tzset()
    return scratch
