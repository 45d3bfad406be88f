"""Which of the logs that are still on disk a session's prompts may be in."""

import os
from collections import defaultdict

from tokenbook.ledger.read.view import View
from tokenbook.sources.collector import origin_of

_UUID_LENGTH = 36


class SessionFiles:
    """A response keeps only a hash of its file's name, so the files are looked up by that."""

    def __init__(self, view: View) -> None:
        self._db = view._db
        self._by_origin: dict[int, list[tuple[str, str]]] = defaultdict(list)
        self._by_ending: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for root, stored in self._db.execute("SELECT root, path FROM files ORDER BY id"):
            if root in view.roots:
                log = view.roots[root].source, (path := os.fsdecode(stored))
                self._by_origin[origin_of(path)].append(log)
                stem = os.path.basename(path).partition(".")[0]
                self._by_ending[stem[-_UUID_LENGTH:]].append(log)

    def of(self, session: str) -> list[tuple[str, str]]:
        """Each with its source. Those named after it come first, since a fork's has its copies."""
        origins = self._db.execute(
            "SELECT DISTINCT origin FROM threads CROSS JOIN responses ON thread = threads.id"
            " WHERE session = ? AND agent = ''",
            (session,),
        )
        named = self._by_ending.get(session, [])
        counted = [log for (origin,) in origins for log in self._by_origin.get(origin, ())]
        return list(dict.fromkeys([*named, *counted]))
