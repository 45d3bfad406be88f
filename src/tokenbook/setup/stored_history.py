"""Names the stored history that reports leave out."""

import os
import shlex

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.engine.book.workspace import Workspace
from tokenbook.ledger.directories import stored_directories
from tokenbook.setup.checks import OK, WARNING, Findings


def stored_history(workspace: Workspace) -> Findings:
    if not os.path.exists(paths.ledger_file(workspace.home)):
        return
    try:
        with workspace.ledger() as ledger:
            hidden = [one for one in stored_directories(ledger, workspace.roots()) if one.left_out]
    except TokenbookError:
        return  # the check of the ledger names the cause
    if not hidden:
        yield OK, "reports cover every stored response"
    for one in hidden:
        option = "--dir " + shlex.quote(f"{one.source}={one.path}")
        fix = f"give {option} to a report, `dump` or `forget`"
        if not (one.is_on_disk or one.is_borrowed):
            own = workspace.own_roots[one.source].path
            fix += f". If it moved to {own}, leave a link at the old path"
        finding = f"reports leave out {counted(one.left_out, 'stored response')} from {one.path}"
        yield WARNING, finding + ("" if one.is_on_disk else ", which is no longer on disk"), fix
