"""Records that a mode of the user's own starts now."""

import re

from tokenbook.core.errors import BadInput, NotFound
from tokenbook.engine.book.problems import where_we_looked
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.lookup import find_session
from tokenbook.engine.keys.modes import UNKNOWN_MODE
from tokenbook.ledger.read.view import open_view
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.write.store import Store
from tokenbook.model.records import OWN, ModeChange
from tokenbook.sources.source import MODES

_NAME = re.compile(r"\w[\w.+-]{0,63}")


def start_mode(workspace: Workspace, name: str, session: str | None) -> None:
    """For one session, or with None for all. What came before it is not claimed."""
    if not _NAME.fullmatch(name) or name == UNKNOWN_MODE:
        raise BadInput(
            "use up to 64 letters, digits and .+-_ for the name. It cannot be `unknown`.", "NAME"
        )
    roots, now = workspace.roots(needs=MODES), workspace.clock()
    with workspace.for_writing().synced(roots) as (ledger, _):
        try:
            with open_view(ledger, roots) as view:
                chosen = "" if session is None else find_session(view, session)
        except NotFound as error:
            raise NotFound(f"{error}. {where_we_looked(roots)}") from error
        with ledger.sole_writer(), ledger.transaction():
            store = Store(ledger.db, add_root(ledger, roots[0]))
            store.put("mode_changes", [ModeChange(chosen, now, OWN, 1, name, None)])
