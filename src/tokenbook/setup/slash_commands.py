"""The files that make Claude Code offer our slash commands."""

import hashlib
import os
from collections.abc import Iterator

from tokenbook.core import files

_SHIPPED = os.path.join(os.path.dirname(__file__), "slash")
# Of every text that was ever shipped. A file with any other text is the user's.
_DIGESTS = {
    "57c002d4fd648f72",  # caveman-stats.md
    "dbdf0c2eff10664c",  # tokenbook.md
}


def slash_commands(claude: str) -> Iterator[tuple[str, bytes, bytes | None]]:
    """Each command file's place, wanted content and present content, unless it is the user's."""
    for name in sorted(os.listdir(_SHIPPED)):
        path = os.path.join(claude, "commands", name)
        present = files.read(path)
        if not os.path.lexists(path) or (_is_ours(present or b"") and not os.path.islink(path)):
            yield path, files.read(os.path.join(_SHIPPED, name)) or b"", present


def _is_ours(text: bytes) -> bool:
    return hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest()[:16] in _DIGESTS
