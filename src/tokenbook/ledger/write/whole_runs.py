"""A headless run's result stands in for its responses only until any of them is known."""

import sqlite3
from collections.abc import Collection

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.model.events import WHOLE_RUN

# A borrowed directory is in no report of the user's own, so it takes nothing out of them.
_COVERED = f"""
SELECT DISTINCT key FROM threads AS run CROSS JOIN responses ON thread = run.id
WHERE run.session IN {JSON_LIST} AND run.kind = '{WHOLE_RUN}' AND EXISTS (
    SELECT 1 FROM threads CROSS JOIN responses AS other ON other.thread = threads.id
    CROSS JOIN roots ON roots.id = other.root
    WHERE threads.session = run.session AND threads.kind != '{WHOLE_RUN}'
    AND (machine != '' OR is_own IS NOT 0)
)
"""


def covered_keys(db: sqlite3.Connection, sessions: Collection[str]) -> list[tuple[str]]:
    """Those of the results that no longer count, in these sessions."""
    return db.execute(_COVERED, (json_list(sessions),)).fetchall()
