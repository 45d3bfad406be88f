"""OpenCode's database. No index finds its updated rows, so unfinished ones are remembered."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from tokenbook.sources.decoding import Wire, decode_all, decode_as
from tokenbook.sources.drivers.database import Bookmark, Guest, Row, UnknownSchema, stored_openings
from tokenbook.sources.opencode.messages import Message, Messages, Session, Times, holds_usage
from tokenbook.sources.parsing import text_of
from tokenbook.sources.source import Opening

_SCHEMAS = {"session_v2": "session_message", "session": "message"}  # 2.x, then 1.x
_SESSION_TABLES = tuple(_SCHEMAS)
_SESSION = "parent_id, directory, title, version, time_created, time_updated"
# Each table of messages, with where a row's role and prompt are if they are not in its JSON.
_MESSAGE_TABLES = {
    "message": "NULL, NULL",
    "session_message": """type, (
        SELECT id FROM session_message WHERE session_id = own.session_id AND type = 'user'
        AND seq < own.seq ORDER BY seq DESC LIMIT 1)""",
}
_LATER_TABLE = re.compile(r"(session|message|session_message)_v\d+")


class _Progress(Struct, array_like=True):
    bookmark: Bookmark = msgspec.field(default_factory=Bookmark)
    unfinished: dict[int, str] = {}  # by rowid, the key under which each is counted so far


class _Position(Struct, array_like=True):
    messages: dict[str, _Progress] = {}
    titles_until: dict[str, int] = {}


class Parser:
    tables = (*_MESSAGE_TABLES, *_SESSION_TABLES)

    def __init__(self, path: str, position: bytes) -> None:
        self._at = msgspec.msgpack.decode(position, type=_Position) if position else _Position()
        self._messages = Messages(path, self._find_session)
        self.findings = self._messages.collector.findings

    def changed(self, db: Guest) -> Iterator[Row]:
        self._db = db
        self._session_tables = [table for table in _SESSION_TABLES if db.columns[table]]
        message_tables = [table for table in _MESSAGE_TABLES if db.columns[table]]
        for sessions, messages in _SCHEMAS.items():
            if db.columns[sessions]:
                if not db.columns[messages]:
                    raise UnknownSchema(f"no such table: {messages}")
                break
        else:
            raise UnknownSchema("no such table: session")
        for table in db.table_names:
            if _LATER_TABLE.fullmatch(table) and table not in self.tables:
                yield 0, table
        for table in message_tables:
            yield from self._changed_messages(table)
        for table in self._session_tables:
            yield from db.select(
                f"SELECT rowid, '{table}', id, {_SESSION} FROM {table}"
                " WHERE time_updated > ? ORDER BY time_updated",
                self._at.titles_until.get(table, 0),
            )

    def read(self, row: Row) -> str | None:
        table = row[1]
        if table in _MESSAGE_TABLES:
            return self._read_message(row)
        if table not in _SESSION_TABLES:
            return f"the table {table} is of a newer schema than this tokenbook knows"
        if isinstance(updated := row[-1], int):
            self._at.titles_until[table] = updated
        self._messages.name(text_of(row[2]), _session(row[3:]))
        return None

    def position(self) -> bytes:
        return msgspec.msgpack.encode(self._at)

    def _changed_messages(self, table: str) -> Iterator[Row]:
        progress = self._at.messages.setdefault(table, _Progress())
        last = progress.bookmark.find(self._db, table, "id")
        progress.unfinished = {at: key for at, key in progress.unfinished.items() if at <= last}
        rows = (
            f"SELECT rowid, '{table}', id, session_id, time_created, CAST(data AS BLOB),"
            f" {_MESSAGE_TABLES[table]} FROM {table} AS own WHERE rowid"
        )
        for rowid in list(progress.unfinished):
            yield from self._db.select(f"{rows} = ?", rowid)
        yield from self._db.select(f"{rows} > ? ORDER BY rowid", last)

    def _read_message(self, row: Row) -> str | None:
        rowid, table, message_id, session_id, created, data, role, prompt = row
        progress = self._at.messages[table]
        progress.bookmark.move_past(rowid, message_id)
        counted_as = progress.unfinished.pop(rowid, "")
        messages, reason = decode_all(Message, data or b"{}", holds_usage)
        for message in messages:
            message.role = message.role or text_of(role)
            message.prompt = message.prompt or text_of(prompt)
            message.time.created = message.time.created or _time(created)
            reason = self._messages.take(text_of(session_id), message, rowid) or reason
            if counted_as and message.key():
                self._messages.collector.replace(counted_as, message.key())
            if message.may_change():
                progress.unfinished[rowid] = message.key() or counted_as
        return reason

    def _find_session(self, session_id: str) -> Session:
        for table in self._session_tables:
            for row in self._db.select(f"SELECT {_SESSION} FROM {table} WHERE id = ?", session_id):
                return _session(row)
        return Session()


def _session(row: Row) -> Session:
    parent, directory, title, version = map(text_of, row[:4])
    return Session(parent, directory, title, version, Times(_time(row[4]), None, _time(row[5])))


def _time(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) else None


_PROMPTS = {
    "part": """
        SELECT message.id, message.time_created, CAST(part.data AS BLOB)
        FROM message CROSS JOIN part ON message_id = message.id
        WHERE instr(message.data, '"user"') ORDER BY message.rowid, part.id""",
    "session_message": """
        SELECT id, time_created, CAST(data AS BLOB) FROM session_message
        WHERE type = 'user' ORDER BY rowid""",
}


class _Said(Wire):
    text: str | None = None
    synthetic: bool | None = None  # OpenCode added it, such as the contents of a named file


def openings(path: str) -> list[Opening]:
    return (
        []
        if path.endswith(".json")
        else stored_openings(path, ("message", *_PROMPTS), _select_openings)
    )


def _select_openings(db: Guest) -> Iterator[Opening]:
    last = None
    for table, query in _PROMPTS.items():
        for message, time, data in db.select(query) if db.columns[table] else ():
            part = decode_as(_Said, data or b"{}")
            if message != last and part.text and not part.synthetic:
                last = message
                yield Opening((message,), time if isinstance(time, int) else None, part.text)
