"""Writes released.json from the tokenbook that this interpreter has installed.

Run it only with a release's interpreter, from the top of the checkout:

    RELEASE/.venv/bin/python -m tests.compat.record
"""

import json
import tempfile
from pathlib import Path

from tests.compat.interface import describe


def _lines(value, depth):
    """JSON with one flag or key path on each line, so that a change is easy to review."""
    if not (depth and value and isinstance(value, dict)):
        return json.dumps(value)
    members = (f"{json.dumps(key)}: {_lines(inner, depth - 1)}" for key, inner in value.items())
    return "{\n" + ",\n".join(members) + "\n}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        described = describe(Path(folder).resolve() / "laptop")
    Path(__file__).with_name("released.json").write_text(_lines(described, 3) + "\n")
