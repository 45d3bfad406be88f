"""Names the stored history that reports leave out."""

import os
import shlex
from collections.abc import Iterator

from tokenbook.core import paths
from tokenbook.core.numbers import counted
from tokenbook.ledger.coverage import default_root
from tokenbook.ledger.database import open_ledger
from tokenbook.ledger.directories import stored_directories
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES


def stored_history(claude: str) -> Iterator[tuple[str, ...]]:
    if not os.path.exists(paths.ledger_file()):
        return
    roots = {name: default_root(name, claude if name == CLAUDE.name else None) for name in SOURCES}
    with open_ledger(paths.ledger_file()) as ledger:
        hidden = [one for one in stored_directories(ledger, list(roots.values())) if one.left_out]
    if not hidden:
        yield "ok", "reports cover every stored response"
    for one in hidden:
        option = "--dir " + shlex.quote(f"{one.source}={one.path}")
        fix = f"give {option} to a report, `dump` or `forget`"
        if not (one.is_on_disk or one.is_borrowed):
            fix += f". If it moved to {roots[one.source].path}, leave a link at the old path"
        finding = f"reports leave out {counted(one.left_out, 'stored response')} from {one.path}"
        yield "warning", finding + ("" if one.is_on_disk else ", which is no longer on disk"), fix
