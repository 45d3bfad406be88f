"""A view shortens ids among those that it shows. To be typed back, they must differ from all."""

import os

from msgspec.structs import force_setattr

from tokenbook.core import paths
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.short_names import short_ids
from tokenbook.ledger.read.session_ids import ids_starting
from tokenbook.present.cells import Cell


def lengthen_ids(workspace: Workspace, cells: list[Cell]) -> None:
    """Make the label of each of these cells pick out one session of the whole ledger."""
    if not os.path.exists(paths.ledger_file(workspace.home)):
        return
    with workspace.ledger() as ledger:
        alike = ids_starting(ledger, {cell.label for cell in cells})
    short = short_ids(alike.union(str(cell.value) for cell in cells))
    for cell in cells:
        force_setattr(cell, "label", max(cell.label, short[str(cell.value)], key=len))
