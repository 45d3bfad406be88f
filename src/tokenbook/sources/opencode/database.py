"""OpenCode's database, and Kilo's. Both update a row in place, and no index finds those rows.

So each sync compares the newest rows and the unfinished ones with their checksums, and looks at
the times of a part of the others, going round the table.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from operator import sub

import msgspec
from msgspec import Struct

from tokenbook.sources.collector import Conversation, apart
from tokenbook.sources.damaged import is_crowded
from tokenbook.sources.decoding import Wire, decode_all, decode_as, milliseconds
from tokenbook.sources.drivers.database import (
    Bookmark,
    Guest,
    TableRow,
    UnknownSchema,
    stored_openings,
)
from tokenbook.sources.opencode.counts import is_disjoint
from tokenbook.sources.opencode.messages import Messages
from tokenbook.sources.opencode.wire import Message, MessagePart, Session, Times, holds_usage
from tokenbook.sources.parsing import moment, text_of
from tokenbook.sources.source import Opening

_SCHEMAS = {"session_v2": "session_message", "session": "message"}  # 2.x, then 1.x
_SESSION_TABLES = tuple(_SCHEMAS)
_SESSION = "parent_id, directory, title, version, time_created, time_updated"
_TOTALS = (
    "cost",
    "tokens_input",
    "tokens_cache_read",
    "tokens_cache_write",
    "tokens_output",
    "tokens_reasoning",
)
_LATER_TABLE = re.compile(r"(session|message|session_message)_v\d+")
_NEWEST_ROWS, _COMPARED_BYTES = 256, 4096
_SWEPT_ROWS = 4096


class _Table(Struct, frozen=True):
    """A table of messages, as SQL expressions."""

    order: str  # within a session
    role: str = "NULL"  # if it is not in a row's JSON, like the next
    prompt: str = "NULL"

    @property
    def message(self) -> str:
        """What to select for `_completed`."""
        return f"id, session_id, time_created, {self.role}, CAST(data AS BLOB)"


_MESSAGE_TABLES = {
    "message": _Table("time_created"),
    "session_message": _Table(
        "seq",
        "type",
        """(SELECT id FROM session_message WHERE session_id = own.session_id AND type = 'user'
            AND seq < own.seq ORDER BY seq DESC LIMIT 1)""",
    ),
}


class _Progress(Struct, array_like=True):
    bookmark: Bookmark = msgspec.field(default_factory=Bookmark)
    checksums: dict[int, int] = {}  # by rowid
    unfinished: set[int] = set()
    is_at_end: bool = False
    swept_until: int = 0  # a rowid
    # The latest `time_updated` that was read: so far, before this round, and before the last one.
    updated: int = 0
    updated_before_round: int = 0
    updated_before_last: int = 0

    def note(self, rowid: int, data: bytes | None, updated: object, is_unfinished: bool) -> None:
        self.checksums[rowid] = _checksum(data)
        if is_unfinished:
            self.unfinished.add(rowid)
        else:
            self.unfinished.discard(rowid)
        if isinstance(updated, int):
            self.updated = max(self.updated, updated)

    def watch_only(self, last: int) -> None:
        """Drop the checksums of rows that are gone, or are finished and no longer new."""
        self.unfinished = {rowid for rowid in self.unfinished if rowid <= last}
        newest = sorted(rowid for rowid in self.checksums if rowid <= last)[-_NEWEST_ROWS:]
        self.checksums = {rowid: self.checksums[rowid] for rowid in (*self.unfinished, *newest)}


class _Position(Struct, array_like=True):
    messages: dict[str, _Progress] = {}
    titles_until: dict[str, int] = {}


class Parser:
    source = "opencode"
    tables = (*_MESSAGE_TABLES, *_SESSION_TABLES, "part")

    def __init__(self, path: str, position: bytes) -> None:
        self._at = msgspec.msgpack.decode(position, type=_Position) if position else _Position()
        self._messages = Messages(self.source, path, self)
        self.findings = self._messages.collector.findings
        self._table = ""  # of the message that is being read
        self._makers: dict[str, str] = {}  # by fork, the session that made its latest copy

    def changed(self, db: Guest) -> Iterator[TableRow]:
        self._db = db
        self._session_tables = [table for table in _SESSION_TABLES if db.columns[table]]
        if not self._session_tables:
            raise UnknownSchema("no such table: session")
        if not db.columns[messages := _SCHEMAS[self._session_tables[0]]]:
            raise UnknownSchema(f"no such table: {messages}")
        for table in db.table_names:
            if _LATER_TABLE.fullmatch(table) and table not in self.tables:
                yield 0, table
        for table in _MESSAGE_TABLES:
            if db.columns[table]:
                yield from self._changed_messages(table)
        for session_id, where in self._messages.threads.items():
            self._tally(session_id, where)
        for table in self._session_tables:
            yield from db.select(
                f"SELECT rowid, '{table}', id, {_SESSION} FROM {table}"
                " WHERE time_updated > ? ORDER BY time_updated",
                self._at.titles_until.get(table, 0),
            )

    def read(self, row: TableRow) -> str | None:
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
        for progress in self._at.messages.values():
            progress.watch_only(max(progress.checksums, default=0))
        return msgspec.msgpack.encode(self._at)

    def _changed_messages(self, table: str) -> Iterator[TableRow]:
        progress, columns = self._at.messages.setdefault(table, _Progress()), _MESSAGE_TABLES[table]
        last = progress.bookmark.find(self._db, table, "id")
        rows = (
            f"SELECT rowid, '{table}', time_updated, {columns.prompt}, {columns.message}"
            f" FROM {table} AS own WHERE rowid"
        )
        progress.watch_only(last)
        for rowid in self._edited(table, progress):
            yield from self._db.select(f"{rows} = ?", rowid)
        if progress.is_at_end:
            yield from self._swept(rows, progress, last)
        progress.is_at_end = False
        yield from self._db.select(f"{rows} > ? ORDER BY rowid", last)
        progress.is_at_end = True

    def _edited(self, table: str, progress: _Progress) -> list[int]:
        watched = self._db.select(
            f"SELECT rowid, substr(CAST(data AS BLOB), 1, {_COMPARED_BYTES}) FROM {table}"
            f" WHERE rowid IN ({', '.join(map(str, progress.checksums))})"
        )
        return [rowid for rowid, data in watched if progress.checksums[rowid] != _checksum(data)]

    def _swept(self, rows: str, progress: _Progress, last: int) -> Iterator[TableRow]:
        if not progress.swept_until:
            progress.updated_before_last = progress.updated_before_round or progress.updated
            progress.updated_before_round = progress.updated
        end = min(progress.swept_until + _SWEPT_ROWS, last)
        query = f"{rows} > ? AND rowid <= ? AND time_updated > ? ORDER BY rowid"
        for row in self._db.select(query, progress.swept_until, end, progress.updated_before_last):
            if row[0] not in progress.checksums:
                progress.swept_until = row[0]
                yield row
        progress.swept_until = end if end < last else 0

    def _read_message(self, row: TableRow) -> str | None:
        rowid, self._table, updated, prompt, message_id = row[:5]
        progress = self._at.messages[self._table]
        progress.bookmark.move_past(rowid, message_id)
        messages, reason = decode_all(Message, row[-1] or b"{}", holds_usage)
        messages = [_completed(message, row[4:]) for message in messages]
        progress.note(rowid, row[-1], updated, any(one.is_unfinished for one in messages))
        if self._is_migrated(message_id):
            return None
        for message in messages:
            message.prompt = message.prompt or text_of(prompt)
            reason = self._messages.take(message, rowid) or reason
        return reason

    def _tally(self, session_id: str, where: Conversation) -> None:
        """A session's own totals. Before 2.0, a fork's begin with those of its copies."""
        table = self._session_tables[0]
        if not (
            set(_TOTALS) <= self._db.columns[table]
            and is_disjoint(self.source, where.client_version)
        ):
            return
        query = f"SELECT time_updated, {', '.join(_TOTALS)} FROM {table} WHERE id = ?"
        for updated, *totals in self._db.select(query, session_id):
            if not (all(isinstance(one, int | float) for one in totals) and any(totals)):
                continue
            for copied in self._copied(session_id, where) if table == "session" else ():
                totals = list(map(sub, totals, copied))
            cost, fresh, read, write, output, reasoning = totals
            with suppress(OverflowError, ValueError):  # of a number that is not finite
                tokens = apart(*map(int, (fresh, read, write, output + reasoning)))
                self._messages.collector.tallied(where, moment(updated), tokens, round(cost, 9))

    def _copied(self, session_id: str, where: Conversation) -> Iterator[tuple[float, ...]]:
        """The `_TOTALS` of each message that is older than its session."""
        query = "SELECT CAST(data AS BLOB) FROM message WHERE session_id = ? AND time_created < ?"
        for (data,) in self._db.select(query, session_id, milliseconds(where.started)):
            message = decode_as(Message, data) if data and not is_crowded(data) else Message()
            if used := message.tokens:
                cache = used.cache
                yield (
                    message.cost or 0,
                    used.input,
                    cache.read,
                    cache.write,
                    used.output,
                    used.reasoning,
                )

    def _is_migrated(self, message_id: object) -> bool:
        """2.x copies the old table's messages, without their steps and totals."""
        if self._table == "message" or not self._db.columns["message"]:
            return False
        return any(self._db.select("SELECT 1 FROM message WHERE id = ?", message_id))

    def session(self, session_id: str) -> Session:
        for table in self._session_tables:
            for row in self._db.select(f"SELECT {_SESSION} FROM {table} WHERE id = ?", session_id):
                return _session(row)
        return Session()

    def parts(self, message_id: str) -> list[MessagePart]:
        if not self._db.columns["part"]:
            return []
        query = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
        found = self._db.select(query, message_id)
        return [decode_as(MessagePart, data) for (data,) in found if data and not is_crowded(data)]

    def earlier(self, message: Message) -> Iterator[Message]:
        table, columns = self._table, _MESSAGE_TABLES[self._table]
        rows = self._db.select(
            f"SELECT {columns.message} FROM {table} WHERE session_id = ? AND ({columns.order}, id)"
            f" < (SELECT {columns.order}, id FROM {table} WHERE id = ?)"
            f" ORDER BY {columns.order} DESC, id DESC",
            message.session,
            message.id,
        )
        return _decoded(rows)

    def prompt_before(self, session_id: str, time: float | None) -> str:
        rows = self._db.select(
            f"SELECT {_MESSAGE_TABLES[self._table].message} FROM {self._table}"
            " WHERE session_id = ? AND time_created <= ? ORDER BY time_created DESC",
            session_id,
            time,
        )
        for message in _decoded(rows):
            if prompt := message.id if message.role == "user" else message.prompt:
                return prompt
        return ""

    def maker(self, copy: Message) -> str:
        """A copy has its original's time. Most come from the same session as the one before."""
        fork, created = copy.session or "", copy.time.created
        last = self._makers.get(fork)
        if last == "":
            return ""
        sessions = "session" if self._table == "message" else self._session_tables[0]
        query = (
            f"SELECT made.id FROM {sessions} AS made CROSS JOIN {self._table} AS original"
            " ON session_id = made.id AND original.time_created = ?1"
            " WHERE made.time_created <= ?1 AND made.parent_id IS NULL"
        )
        found = next(self._db.select(f"{query} AND made.id = ?2", created, last), None)
        found = found or next(self._db.select(query, created), None)
        self._makers[fork] = text_of(found[0]) if found else ""
        return self._makers[fork]


class KiloParser(Parser):
    source = "kilo"


def _decoded(rows: Iterator[TableRow]) -> Iterator[Message]:
    readable = (row for row in rows if row[-1] and not is_crowded(row[-1]))
    return (_completed(decode_as(Message, row[-1]), row) for row in readable)


def _completed(message: Message, row: TableRow) -> Message:
    """With what its row holds outside its JSON."""
    message.id, message.session = text_of(row[0]), text_of(row[1])
    message.time.created = message.time.created or _time(row[2])
    message.role = message.role or text_of(row[3])
    return message


def _checksum(data: bytes | None) -> int:
    return zlib.crc32((data or b"")[:_COMPARED_BYTES])


def _session(row: TableRow) -> Session:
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
