"""The mode files of the caveman plugin, which we only read."""

import os

from tokenbook.core import files

OFF = "off"
MODES = (
    *(OFF, "lite", "full", "ultra", "wenyan-lite", "wenyan", "wenyan-full", "wenyan-ultra"),
    *("commit", "review", "compress"),
)
_MAX_BYTES = 64


def mode_file(claude: str, session: str) -> tuple[str, str] | None:
    """The file that gives a session's mode now, and that mode. A session's own file wins."""
    candidates = [os.path.join(claude, ".caveman-active")]
    if session.replace("-", "").replace("_", "").isalnum():
        candidates.insert(0, os.path.join(claude, ".caveman-sessions", f"{session}.mode"))
    for path in candidates:
        data = files.read(path, _MAX_BYTES + 1)
        if data and len(data) <= _MAX_BYTES and not os.path.islink(path):
            mode = data.decode("utf-8", "replace").removeprefix("\ufeff").strip().lower()
            if mode in MODES:
                return path, mode
    return None
