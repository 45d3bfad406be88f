"""What a dump holds: all of a book, that with its names hidden, or a team's share of it."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from tokenbook.actions.parquet_rows import Item, items
from tokenbook.actions.team_dump import Share, TeamRedactor
from tokenbook.core import paths
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.repos import repos
from tokenbook.engine.redaction.redactor import Redactor, redaction_key
from tokenbook.ledger.db.database import Ledger
from tokenbook.ledger.exchange import dump_out
from tokenbook.ledger.exchange.dump_format import Entry
from tokenbook.ledger.roots.identity import ledger_id
from tokenbook.model.shared_ids import is_made_up, shared_id


class Contents:
    def __init__(
        self,
        book: Book,
        ledger: Ledger,
        person: str,
        redact: bool,
        team: bool,
        earlier_sessions: Collection[str] = (),
    ) -> None:
        """`earlier_sessions`, as `shown_id` gives them, are shared whatever the book's period."""
        self._book, self._ledger, self._person = book, ledger, person
        self._redactor: Redactor | None = None
        self._share = None
        if team:
            self._redactor = TeamRedactor(self._secret(), book)
            self._share = Share(book, lambda session: self.shown_id(session) in earlier_sessions)
        elif redact:
            self._redactor = Redactor(self._secret(), book.threads.of_sessions(), repos=repos(book))
        self._keys = self._share.keys if self._share and not self._share.is_everything else None

    def count(self) -> int:
        return self._book.view.count() if self._keys is None else len(self._keys)

    def shown_id(self, given: str) -> str:
        """A response's key or a session's id, as this dump has it."""
        return self._redactor.hide(given, "key") if self._redactor else given

    def rows(self) -> Iterator[Item]:
        for row in items(self._book, self._redactor, ledger_id(self._ledger), self._keys):
            if row.pr and self._share and not self._share.may_name(row.pr.rpartition("#")[0]):
                yield row._replace(pr=None)
            else:
                yield row

    def entries(self) -> Iterator[Entry]:
        entries = dump_out.entries(self._ledger, self._book.view.roots, self._person)
        if not self._redactor:
            return map(self._with_hidden_forgets, entries)
        return map(self._redactor.entry, self._share.of(entries) if self._share else entries)

    def _with_hidden_forgets(self, entry: Entry) -> Entry:
        """Its reader may also have a team dump, in which the same response has a hidden key."""
        if unusual := [one for one in entry.forgotten_responses if not is_made_up(one.key)]:
            secret = self._secret()
            entry.forgotten_responses += [replace(o, key=shared_id(o.key, secret)) for o in unusual]
        return entry

    def _secret(self) -> bytes:
        return redaction_key(paths.redaction_key_file(self._book.workspace.home))
