"""What a person shares with a team: their own machine's usage, and only as much as they chose."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.redaction.redactor import Redactor
from tokenbook.engine.totals.filters import looked_up
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.exchange.dump_format import BARE_IDS, Entry
from tokenbook.ledger.roots.coverage import covered
from tokenbook.ledger.roots.identity import ledger_id
from tokenbook.model.events import TELEMETRY
from tokenbook.model.facts import TABLES
from tokenbook.model.records import Record, ResponseGroup
from tokenbook.model.shared_ids import shared_branch

FILTERS = ("repo", "group", "project", "directory")
_OF_SESSIONS = ("responses", *(name for name, table in TABLES.items() if table.is_for_teams))
_KEPT = ("machine", "ledger", "person", "repository", "pull_request")


def own_history(ledger: Ledger, roots: Sequence[Root]) -> list[Root]:
    """Of what these roots cover, this machine's: its logs, its telemetry and its backups."""
    stored, received = ledger.roots(), (TELEMETRY, ledger_id(ledger))
    return [
        stored[number]
        for number, one in covered(ledger, roots).items()
        if not one.machine or (one.path, one.ledger) == received
    ]


class Share:
    """The folders that the book's filters keep, in the sessions that were active in its period."""

    def __init__(self, book: Book) -> None:
        if others := set(book.query.where) - {*FILTERS, "source"}:
            choices = ", ".join(FILTERS)
            raise BadInput(
                f"A dump cannot be filtered by {min(others)}. Use one of: {choices}.", "--where"
            )
        self.is_everything = not (book.span or set(book.query.where) - {"source"})
        self._places: set[tuple[str, str]] = set()
        self._whole: set[str] = set()
        if not self.is_everything:
            self._choose(looked_up(book).at_list_price())

    def _choose(self, book: Book) -> None:
        chosen = {piece.sums.thread for piece in priced_pieces(book.within(None), ["session"])}
        active = book.view.sessions_of(book.view.active_threads(book.span, chosen))
        threads = book.threads.of_sessions(active)
        self._places = {(one.session, one.cwd) for one in threads if one.id in chosen}
        self._whole = active - {one.session for one in threads if one.id not in chosen}

    def of(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            rows: dict[str, Any] = {name: getattr(entry, name) for name in BARE_IDS}
            rows |= {name: list(filter(self._has, getattr(entry, name))) for name in _OF_SESSIONS}
            if entry.directory or any(rows.values()):
                yield Entry(entry.directory, **rows)

    def _has(self, row: Record) -> bool:
        if self.is_everything:
            return True
        fields = asdict(row)
        if isinstance(row, ResponseGroup):
            fields = {"session": row.setting.claim.session, "cwd": row.setting.place.thread.cwd}
        session = fields["session"]
        return session in self._whole or (session, fields.get("cwd")) in self._places


class TeamRedactor(Redactor):
    """Leaves what a team groups by."""

    def entry(self, entry: Entry) -> Entry:
        shown = super().entry(entry)
        if shown.directory:
            shown.directory = replace(shown.directory, is_team=True)
        return shown

    def _field(self, field: str, value: str, session: str) -> str:
        if field in _KEPT:
            return value
        return shared_branch(value) if field == "branch" else super()._field(field, value, session)
