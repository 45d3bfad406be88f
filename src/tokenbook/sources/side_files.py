"""The small files that status lines and the caveman plugin keep in an agent's directory."""

import os
from functools import partial

from tokenbook.core import paths
from tokenbook.sources.source import Lazy, SideFiles

STATE_PREFIX, STATE_SUFFIX = "statusline", ".state"


def _find_state_files(directory: str) -> list[str]:
    """Those in the old place first, so that the newer file wins a row that both have."""
    return [
        os.path.join(folder, name)
        for folder in filter(os.path.isdir, (directory, paths.state_dir(directory)))
        for name in sorted(os.listdir(folder))
        if name.startswith(STATE_PREFIX) and name.endswith(STATE_SUFFIX)
    ]


def _find_caveman_file(name: str, directory: str) -> list[str]:
    """caveman refuses these files if they are links, so a link is not its data."""
    path = os.path.join(directory, name)
    return [] if os.path.islink(path) else [path]


STATE_FILES = SideFiles("samples", 1, _find_state_files, Lazy(".status_line", "parse_state_file"))
MODE_LOG = SideFiles(
    "mode_changes",
    1,
    partial(_find_caveman_file, ".caveman-mode-log.jsonl"),
    Lazy(".caveman", "parse_log"),
    is_needed_for_one_file=True,
)
HISTORY = SideFiles(
    "past_reports",
    2,
    partial(_find_caveman_file, ".caveman-history.jsonl"),
    Lazy(".caveman", "parse_history"),
)
