"""`claude-statusline`. It runs on every message, so it imports next to nothing and never fails."""

import os
import time

from tokenbook.core import paths, quickjson
from tokenbook.core.settings import load_settings
from tokenbook.core.text import printable
from tokenbook.statusline import layout
from tokenbook.statusline.moment import Moment
from tokenbook.statusline.payload import Payload

MAX_INPUT_BYTES = 2**20
FALLBACK = "[Claude] ~"


def moment_of(data: bytes) -> Moment:
    """Raises ValueError unless `data` is a JSON object within the limit."""
    if len(data) > MAX_INPUT_BYTES:
        raise ValueError("the input is larger than 1 MB")
    try:
        document = quickjson.loads(data)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise ValueError("expected Claude Code's status line input, a JSON object, on stdin")
    claude = paths.claude_dir()
    return Moment(Payload(document), claude, load_settings(claude), time.time())


def main() -> None:
    try:
        with open(0, "rb", closefd=False) as stdin:
            now = moment_of(b"" if stdin.isatty() else stdin.read(MAX_INPUT_BYTES + 1))
        now.record()
        line = layout.render(now, layout.usable_width(), not os.environ.get("NO_COLOR"))
        warnings = [f"statusline.conf:{n}: {what}" for n, _, what in now.settings.mistakes[:10]]
        warnings += now.warnings
    except Exception as error:
        line, warnings = FALLBACK, [str(error)]
    try:
        os.write(1, f"{line}\n".encode())
        for warning in warnings:
            os.write(2, f"[statusline] warning: {printable(warning)}\n".encode())
    finally:
        os._exit(0)  # an orderly exit would take a tenth of our time, with nothing to clean up
