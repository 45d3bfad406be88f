"""OpenClaw's transcripts: pi's entries, in a database or, before 2026.8, in files."""

from collections.abc import Iterable, Iterator

import msgspec

from tokenbook.sources import pi
from tokenbook.sources.collector import Conversation
from tokenbook.sources.damaged import CROWDED, is_crowded
from tokenbook.sources.decoding import decode_as
from tokenbook.sources.drivers.database import Bookmark, Guest, TableRow, stored_openings
from tokenbook.sources.parsing import text_of, top_session
from tokenbook.sources.source import Opening

EVENTS = "transcript_events"
_WINDOWS = "session_windows"
_IDENTITY = "session_id || '/' || seq"
_FROM_CODEX = "codex-app-server:"


class FileParser(pi.Parser):
    source = "openclaw"

    def take(self, entry: pi.Entry, number: int) -> str | None:
        message = entry.message
        if message.role == "assistant" and (message.idempotency_key or "").startswith(_FROM_CODEX):
            if not message.usage:
                return None
            message.api, message.provider = "cli", "codex-cli"  # it gives way to Codex's own log
        if message.api == "cli" and message.provider == "google-gemini-cli":
            message.provider = "gemini-cli"  # with another `api`, OpenClaw asks Google itself
        return super().take(entry, number)


class StoreParser:
    tables = (EVENTS, _WINDOWS)

    def __init__(self, path: str, position: bytes) -> None:
        self._bookmark = msgspec.msgpack.decode(position, type=Bookmark) if position else Bookmark()
        self._entries = FileParser(path, b"")
        self.findings = self._entries.findings
        self._states: dict[str, pi.State] = {}

    def changed(self, db: Guest) -> Iterator[TableRow]:
        self._db = db
        return db.select(
            f"SELECT rowid, {_IDENTITY}, session_id, seq, {event_columns(db)} FROM {EVENTS}"
            " WHERE rowid > ? ORDER BY rowid",
            self._bookmark.find(db, EVENTS, _IDENTITY),
        )

    def read(self, row: TableRow) -> str | None:
        rowid, identity, session, seq, plain, packed = row
        self._bookmark.move_past(rowid, identity)
        session = text_of(session)
        if session not in self._states:
            self._states[session] = self._state_before(session, seq)
        self._entries.state = self._states[session]
        if not (event := event_in(plain, packed)):
            return "an event that is empty, or whose zstd data is damaged"
        return CROWDED if packed and is_crowded(event) else self._entries.read(event, rowid)

    def position(self) -> bytes:
        return msgspec.msgpack.encode(self._bookmark)

    def _state_before(self, session: str, seq: object) -> pi.State:
        """From the session's header, and its entries since the last prompt and the last model."""
        top = top_session(session, self._parent)
        state = pi.State(Conversation(top, agent="" if top == session else session))
        earlier = (
            f"SELECT {event_columns(self._db)} FROM {EVENTS}"
            " WHERE session_id = ? AND seq < ? ORDER BY seq"
        )
        entries, missing = [], {"user", "assistant"}
        for entry in self._select_entries(f"{earlier} DESC", session, seq):
            entries.append(entry)
            missing.discard(entry.message.role or "")
            if not missing:
                break
        entries += self._select_entries(f"{earlier} LIMIT 1", session, seq)
        self._entries.state = state
        for entry in reversed(entries):
            self._entries.follow(entry)
        return state

    def _select_entries(self, query: str, *values: object) -> Iterator[pi.Entry]:
        events = (event_in(*row) for row in self._db.select(query, *values))
        return (decode_as(pi.Entry, event) for event in events if event and not is_crowded(event))

    def _parent(self, session: str) -> str | None:
        """A subagent names its parent's key, which passes to a new session at every reset."""
        if "spawned_by" not in self._db.columns[_WINDOWS]:
            return None
        query = f"""
            SELECT parent.session_id FROM {_WINDOWS} AS child JOIN {_WINDOWS} AS parent
            ON parent.session_key = child.spawned_by AND parent.created_at <= child.created_at
            WHERE child.session_id = ? ORDER BY parent.created_at DESC LIMIT 1"""
        return next((text_of(parent) for (parent,) in self._db.select(query, session)), None)


def event_columns(db: Guest) -> str:
    """What to select for `event_in`."""
    packed = "CAST(event_zstd AS BLOB)" if "event_zstd" in db.columns[EVENTS] else "NULL"
    return f"CAST(event_json AS BLOB), {packed}"


def event_in(plain: bytes | None, packed: bytes | None) -> bytes:
    """Empty if it cannot be unpacked."""
    if plain or not packed:
        return plain or b""
    from tokenbook.sources.drivers.zstd_lines import unpacked  # most syncs meet none

    return unpacked(packed)


def openings(path: str) -> Iterable[Opening]:
    if path.endswith(".sqlite"):
        return stored_openings(path, (EVENTS,), _select_openings)
    return pi.openings(path)


def _select_openings(db: Guest) -> Iterator[Opening]:
    rows = db.select(f"SELECT {event_columns(db)} FROM {EVENTS} ORDER BY rowid")
    return pi.openings_in(event_in(*row) for row in rows)
