"""The prompts in OpenCode's database."""

from collections.abc import Iterator

from tokenbook.sources.decoding import Wire, decode_as
from tokenbook.sources.drivers.database import Guest
from tokenbook.sources.source import Opening
from tokenbook.sources.words.stored import stored_openings

_QUERIES = {
    "part": """
        SELECT message.id, message.time_created, CAST(part.data AS BLOB)
        FROM message CROSS JOIN part ON message_id = message.id
        WHERE instr(message.data, '"user"') ORDER BY message.rowid, part.id""",
    "session_message": """
        SELECT id, time_created, CAST(data AS BLOB) FROM session_message
        WHERE type = 'user' ORDER BY rowid""",
}


class _Part(Wire):
    text: str | None = None
    synthetic: bool | None = None  # OpenCode added it, such as the contents of a named file


def openings(path: str) -> list[Opening]:
    return [] if path.endswith(".json") else stored_openings(path, ("message", *_QUERIES), _select)


def _select(db: Guest) -> Iterator[Opening]:
    last = None
    for table, query in _QUERIES.items():
        for message, time, data in db.select(query) if db.columns[table] else ():
            part = decode_as(_Part, data or b"{}")
            if message != last and part.text and not part.synthetic:
                last = message
                yield Opening((message,), time if isinstance(time, int) else None, part.text)
