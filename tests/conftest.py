import os
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World
from tokenbook.sources import registry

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
    """No test may see the real home, any agent's directory, or the ledger."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "ANTHROPIC", "CAVEMAN", "XDG_", "GIT_")):
            monkeypatch.delenv(name)
    for name in ("NO_COLOR", *registry.variables()):
        monkeypatch.delenv(name, raising=False)
    scratch = World(tmp_path.resolve())
    for name, value in scratch.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(scratch.home)
    if hasattr(time, "tzset"):
        time.tzset()
    return scratch
