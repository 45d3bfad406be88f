"""`claude-statusline`. It runs on every message, so it imports next to nothing and never fails."""

import os
import sys
import time

from tokenbook.core import paths, quickjson
from tokenbook.core.settings import load_settings, segment_lines
from tokenbook.core.text import printable
from tokenbook.statusline import layout
from tokenbook.statusline.moment import Moment, full_names
from tokenbook.statusline.payload import Payload
from tokenbook.statusline.registry import SEGMENTS

MAX_INPUT_BYTES = 2**20
FALLBACK = "[Claude] ~"

_OPTION = "--segments"
_HELP = """\
Usage: claude-statusline [--segments NAMES]

Prints the status line for Claude Code's JSON on stdin, and records its figures.

  --segments NAMES  Print only these, such as cache,today, for use in another tool's line.
"""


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


def main(args: list[str] | None = None) -> None:
    """Other arguments are ignored, as context-stats ignores them."""
    args = sys.argv[1:] if args is None else args
    if "--help" in args or "-h" in args:
        print(f"{_HELP}\n{_segment_names()}")
        return
    only = _asked_segments(args)
    try:
        with open(0, "rb", closefd=False) as stdin:
            now = moment_of(b"" if stdin.isatty() else stdin.read(MAX_INPUT_BYTES + 1))
        now.only = only
        now.record()
        # The other tool knows what else is on its line, so wrapping is left to it.
        width = sys.maxsize if only else layout.usable_width()
        line = layout.render(now, width, not os.environ.get("NO_COLOR"))
        warnings = [f"statusline.conf:{n}: {what}" for n, _, what in now.settings.mistakes[:10]]
        warnings += now.warnings
        if only and any(name not in SEGMENTS for names in only for name in names):
            warnings.append(_segment_names())
    except Exception as error:
        line, warnings = "" if only else FALLBACK, [str(error)]
    try:
        os.write(1, f"{line}\n".encode())
        for warning in warnings:
            os.write(2, f"[statusline] warning: {printable(warning)}\n".encode())
    finally:
        os._exit(0)  # an orderly exit would take a tenth of our time, with nothing to clean up


def _asked_segments(args: list[str]) -> list[list[str]] | None:
    """The names after `--segments`, written as in the setting. With none, "" is the unknown one."""
    typed, is_asked, is_value = [], False, False
    for arg in args:
        if arg.startswith("-"):
            option, _, arg = arg.partition("=")
            is_value = option == _OPTION
            is_asked |= is_value
        if is_value:
            typed.append(arg)
    try:
        return [full_names(line) for line in segment_lines(" ".join(typed))] if is_asked else None
    except ValueError:
        return [[""]]


def _segment_names() -> str:
    return f"The segments are: {', '.join(SEGMENTS)}."
