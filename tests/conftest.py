import os
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.support import quick_ledgers
from tests.support.world import World
from tokenbook.demo.history import write_history
from tokenbook.engine.book.workspace import now_ms
from tokenbook.sources import registry

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", "30")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def enter(scratch, monkeypatch):
    """No test may see the real home, any agent's directory, or the ledger."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "ANTHROPIC", "CAVEMAN", "XDG_", "GIT_", "GITHUB_", "CI_")):
            monkeypatch.delenv(name)
    for name in ("NO_COLOR", "GITLAB_CI", *registry.variables()):
        monkeypatch.delenv(name, raising=False)
    for name, value in scratch.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(scratch.home)
    if hasattr(time, "tzset"):
        time.tzset()
    return scratch


@pytest.fixture(autouse=True)
def world(tmp_path, monkeypatch, request):
    if request.path.name != "test_database.py":  # those are about making a ledger
        quick_ledgers.use(monkeypatch)
    return enter(World(tmp_path.resolve()), monkeypatch)


@pytest.fixture(scope="session")
def _demo_history(tmp_path_factory):
    user = World(tmp_path_factory.mktemp("demo").resolve())
    write_history(str(user.claude), str(user.data), now_ms())
    return user


@pytest.fixture
def demo(_demo_history, world, monkeypatch):
    """A user with the demo's history, which is written and synced only once. Do not change it."""
    return enter(_demo_history, monkeypatch)
