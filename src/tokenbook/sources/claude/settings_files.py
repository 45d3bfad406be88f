"""The settings that Claude Code applies in a project."""

import json
import os
from collections.abc import Iterator
from typing import Any

from tokenbook.core import files


def settings_in_force(claude: str, project: str) -> Iterator[dict[str, Any]]:
    """The user's, the project's and the local settings. A later one overrides an earlier one."""
    for place in (
        (claude, "settings.json"),
        (project, ".claude", "settings.json"),
        (project, ".claude", "settings.local.json"),
    ):
        try:
            document = json.loads(files.read(os.path.join(*place), 2**24) or b"")
        except (ValueError, RecursionError):
            continue  # the client cannot use it either
        if isinstance(document, dict):
            yield document
