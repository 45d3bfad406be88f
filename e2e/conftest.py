import tempfile
from pathlib import Path

import pytest

from e2e.client import Client


@pytest.fixture(autouse=True)
def client():
    # Not tmp_path, which is too long for tmux's socket.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        driver = Client(Path(root).resolve())
        yield driver
        driver.close()
