"""Ends a program together with all that it started."""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def kill_tree(process: "subprocess.Popen[bytes]") -> None:
    """It must have been started with `start_new_session`."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:  # Windows finds children only through a living parent
        taskkill = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "taskkill")
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [taskkill, "/T", "/F", "/PID", str(process.pid)]
            subprocess.run(command, capture_output=True, timeout=10)
    process.kill()
