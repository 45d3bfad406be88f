"""Gives the sessions of a CI job its repo and pull request."""

from tokenbook.ledger.db.database import JSON_LIST, Ledger, json_list
from tokenbook.ledger.roots.ownership import own_numbers
from tokenbook.ledger.write.store import Store
from tokenbook.model.records import Tag
from tokenbook.sources.ci import Job

_BEFORE_ANY_OTHER = 1  # as a tag's time, so that the user's own tag wins
_WAIT_SECONDS = 10
_UNTAGGED = f"""
SELECT session, min(root) FROM threads CROSS JOIN responses ON thread = threads.id
WHERE +root IN {JSON_LIST} AND root NOT IN (SELECT id FROM roots WHERE is_own = 0 AND machine = '')
AND session NOT IN (SELECT session FROM tags WHERE time = {_BEFORE_ANY_OTHER})
GROUP BY session HAVING coalesce(min(time), 0) >= ?
"""


def tag_sessions(ledger: Ledger, job: Job) -> None:
    """This machine's own that began in the job. One that an earlier job tagged keeps its tags."""
    values = (json_list(own_numbers(ledger, ledger.roots())), job.started)
    if not ledger.db.execute(_UNTAGGED, values).fetchall():
        return
    given = {"repo": job.repo, "pr": job.pull_request}
    with ledger.sole_writer(_WAIT_SECONDS), ledger.transaction():
        for session, root in ledger.db.execute(_UNTAGGED, values).fetchall():
            tags = [Tag(session, _BEFORE_ANY_OTHER, key, one) for key, one in given.items() if one]
            Store(ledger.db, root).merge("tags", tags)
