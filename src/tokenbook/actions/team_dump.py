"""What a person shares with a team: their own machine's usage, and only as much as they chose."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import asdict, replace

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.keys.repos import repos
from tokenbook.engine.redaction.redactor import Redactor
from tokenbook.engine.totals.filters import WHOSE_WORK, keyed_responses, looked_up, selects
from tokenbook.ledger.exchange.dump_format import BARE_IDS, Entry
from tokenbook.model.facts import TABLES
from tokenbook.model.records import (
    USUAL_DEFAULTS,
    Commit,
    CommitOutcome,
    Compaction,
    Copy,
    ForgottenResponse,
    ForgottenSession,
    Fork,
    OldKey,
    Omission,
    Record,
    ResponseGroup,
    Tag,
    UndoneForget,
)
from tokenbook.pricing.model_ids import ANY_PATH, base_name, parse_id

_SHARED = ("responses", *BARE_IDS, *(name for name, table in TABLES.items() if table.is_for_teams))
_SHOWN = (
    "machine",
    "ledger",
    "heir",
    "person",
    "repository",
    "pull_request",
    "sha",
    "whole_sha",
    "tag",
)


class Share:
    """The work that the book's filters keep, in the sessions that were active in its period."""

    def __init__(self, book: Book, is_wanted: Callable[[str], bool]) -> None:
        """A session that `is_wanted` need not have been active in the period."""
        if others := set(book.query.where) - {*WHOSE_WORK, "source"}:
            choices = ", ".join(WHOSE_WORK)
            raise BadInput(
                f"A dump cannot be filtered by {min(others)}. Use one of: {choices}.", "--where"
            )
        self._is_filtered = bool(set(book.query.where) - {"source"})
        self.is_everything = not (book.span or self._is_filtered)
        self.keys: set[str] = set()  # of its responses, unless it is everything
        self._places: set[tuple[str, str]] = set()
        self._sessions: set[str] = set()
        self._whole: set[str] = set()
        self._times: dict[tuple[str, str], list[int]] = defaultdict(list)  # by session and agent
        self._other_times: dict[str, list[int]] = defaultdict(list)  # of what is left out
        self._repos: set[str | None] = set()
        if not self.is_everything:
            self._choose(looked_up(book), is_wanted)

    def _choose(self, book: Book, is_wanted: Callable[[str], bool]) -> None:
        is_chosen, repo_of = selects(book.within(None)), KEYS["repo"].reader(book)
        threads = {thread.id: thread for thread in book.threads.of_sessions()}
        chosen, active = defaultdict(list), set()
        for row, response in keyed_responses(book):
            thread = threads[row.thread]
            if not is_chosen(row):
                self._other_times[thread.session].append(row.time or 0)
                continue
            chosen[row.thread, repo_of(row)].append(response.usage.key)
            self._times[thread.session, thread.agent_id].append(row.time or 0)
            if book.query.has_time(row.time):
                active.add(thread.session)
        for (number, repo), keys in chosen.items():
            thread = threads[number]
            if thread.session in active or is_wanted(thread.session):
                self.keys.update(keys)
                self._places.add((thread.session, thread.cwd))
                self._repos.add(repo)
        self._sessions = {session for session, _ in self._places}
        self._whole = self._sessions - self._other_times.keys()
        self._times = {one: some for one, some in self._times.items() if one[0] in self._sessions}
        self._repos.update(book.query.where.get("repo", ()))

    def may_name(self, repo: str) -> bool:
        """A session may link a pull request in any repository."""
        return not self._is_filtered or repo.lower() in self._repos

    def of(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            rows: dict[str, Any] = {name: getattr(entry, name) for name in _SHARED}
            if not self.is_everything:
                rows = {
                    name: list(filter(None, map(self._part, some))) for name, some in rows.items()
                }
            if entry.directory or any(rows.values()):
                yield Entry(entry.directory, **rows)

    def _part(self, row: Record) -> Record | None:
        """As much of it as lies within the selection."""
        match row:
            case ForgottenResponse() | ForgottenSession() | UndoneForget():
                return row  # an earlier dump may have held that work
            case ResponseGroup():
                usages = [usage for usage in row.usages if usage.key in self.keys]
                return ResponseGroup(row.setting, usages) if usages else None
            case OldKey() if self._is_filtered and row.new_key:
                return row if row.new_key in self.keys else None
            case OldKey():
                return row
            case Copy() if self._is_filtered and row.key not in self.keys:
                return None
            case Omission() if row.after_response in self.keys:
                return row  # without it, a lower bound would look exact
            case Omission(after_response="") | Compaction() if self._follows_chosen(row):
                return row
            case Fork() if self._is_filtered and row.parent not in self._whole:
                row = replace(row, parent="")
            case CommitOutcome() if row.repository and not self.may_name(row.repository):
                row = replace(row, repository="", number=0)
            case Tag(sets="pr" | "repo") if row.value and not self.may_name(
                row.value.partition("#")[0]
            ):
                return None
        fields = asdict(row)
        if isinstance(row, Tag | Commit) and not row.cwd:  # it is about all of its session
            return row if row.session in self._sessions else None
        if isinstance(row, Tag) and row.session not in self._whole:
            times = self._times.get((row.session, row.agent), ())
            return row if any(row.since <= time <= (row.until or 0) for time in times) else None
        if (repo := fields.get("repository")) and not self.may_name(repo):
            return None
        session = fields["session"]
        is_chosen = session in self._whole or (session, fields.get("cwd")) in self._places
        return row if is_chosen else None

    def _follows_chosen(self, row: Omission | Compaction) -> bool:
        """Whether the response before it is in the selection, in a session that is only partly."""
        if row.session in self._whole or row.session not in self._sessions:
            return False

        def latest(times: Iterable[int]) -> int:
            return max((time for time in times if time <= (row.time or 0)), default=-1)

        chosen = self._times.get((row.session, row.agent), ())
        return latest(chosen) > latest(self._other_times[row.session])


class TeamRedactor(Redactor):
    """Leaves what a team groups by."""

    def __init__(self, key: bytes, book: Book) -> None:
        super().__init__(key, book.threads.of_sessions(), repos=repos(book))
        self._own_prices = book.prices.own.models

    def entry(self, entry: Entry) -> Entry:
        shown = super().entry(entry)
        if shown.directory:
            shown.directory = replace(shown.directory, is_team=True)
        return shown

    def _field(self, field: str, value: str, session: str) -> str:
        if field in _SHOWN or (field == "branch" and value in USUAL_DEFAULTS):
            return value
        return super()._field(field, value, session)

    def _private_model(self, model: str) -> str:
        """One in prices.toml keeps its name, for the lead's prices, but no path or account."""
        names = (model.lower(), base_name(model), parse_id(model).name)
        if name := next((one for one in names if one in self._own_prices), None):
            above, _, last = name.rpartition("/")
            shown = f"{ANY_PATH}{last}" if above else last
            if not re.search(r"\d{9}|\\", shown):
                return shown
        return super()._private_model(model)
