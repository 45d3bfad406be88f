"""How the hooks keep the telemetry receiver up, and how `serve --otlp` takes its place."""

import os
import time

from tokenbook.core import files
from tokenbook.core.hook_events import RECEIVER_PORT

LOCK, MAKE_WAY = "receiver.lock", "receiver.leave"  # in the data folder
_WAIT_SECONDS = 3.0


def wanted_port(data: str) -> int | None:
    text = files.read(os.path.join(data, RECEIVER_PORT), 5) or b""
    return int(text) if text.isdigit() else None


def is_running(data: str) -> bool:
    """Whether a receiver that a hook started is listening."""
    lock = os.path.join(data, LOCK)
    return os.path.exists(lock) and files.is_locked(lock)


def is_port_free(port: int) -> bool:
    import socket

    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def wait_until(data: str, runs: bool) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while is_running(data) != runs and time.monotonic() < deadline:
        time.sleep(0.01)


def make_way(data: str) -> None:
    """Asks a receiver that a hook started to free its port."""
    if is_running(data):
        files.touch(os.path.join(data, MAKE_WAY))
        wait_until(data, runs=False)
