"""The history that advice is drawn from, and how the user works today."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cache, cached_property, lru_cache

from msgspec.structs import replace

from tokenbook.agent_settings.in_force import InForce
from tokenbook.agent_settings.levers import Entries, Model
from tokenbook.analysis.replay.summary import WHOSE
from tokenbook.core import files
from tokenbook.core.folders import checkout_on_disk, is_on_this_disk
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import total
from tokenbook.engine.book.periods import DAY_MS, future_start, midnight
from tokenbook.engine.book.threads import NamedThread
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.people import people_by_root
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import REPLY, Tariff
from tokenbook.pricing.model_ids import base_name
from tokenbook.sources.places import home_in
from tokenbook.sources.registry import SOURCES

DEFAULT_DAYS = 30
LEAST_SHARE = 0.01  # of the cost, for advice to be worth the user's time

_USUALLY_ACTIVE_MS = 5 * DAY_MS
_RECENT_SESSIONS = 5  # that show what the user still does
_NAMES_ITS_TIME = {"session", "prompt", "day", "week", "month"}
_PLACES = {"project", "directory", "repo", "group", *WHOSE}


def time_of(piece: Piece) -> int:
    return piece.sums.last_time or 0


def model_of(piece: Piece) -> Model:
    return _model(piece.tariff)


@lru_cache(256)
def _model(tariff: Tariff) -> Model:
    return Model(base_name(tariff.model), tariff.model, tariff.provider)


def with_default_period(book: Book) -> Book:
    """The days up to the newest response, unless the query says which time it is about."""
    if book.span or book.query.where.keys() & _NAMES_ITS_TIME:
        return book
    return _last_days(book)


def _last_days(book: Book) -> Book:
    end = future_start(book.now)
    for start in (end - _USUALLY_ACTIVE_MS, 0):  # the first is much quicker
        pieces = priced_pieces(book.within(Span(start, end)), ["session"])
        if newest := max((time_of(one) for one in pieces if one.sums.responses), default=0):
            break
    else:
        return book
    first_day = book.moment(newest).date() - timedelta(DEFAULT_DAYS - 1)
    span = Span(max(midnight(first_day, book.zone), 0), end)
    return replace(book, query=replace(book.query, span=span, ends_now=True))


def project_here(workspace: Workspace) -> str:
    """The top of the checkout that the user is in, or else the folder itself."""
    top, _ = checkout_on_disk(workspace.cwd) or (workspace.cwd, "")
    return workspace.cwd if top == home_in(workspace.environ) else top  # a home may be a checkout


def settings_of(workspace: Workspace, source: str, project: str) -> InForce:
    levers, environ = SOURCES[source].levers(), workspace.environ
    folder = levers.folder(workspace.own_roots[source].path, environ)
    return InForce(levers, folder, project, environ)


def own_roots(book: Book, source: str) -> set[int]:
    """Those of the book's roots to which this user's settings apply."""
    own, roots = book.workspace.own_roots[source].path, book.unredacted.view.roots.items()
    return {n for n, root in roots if (root.source, root.path, root.machine) == (source, own, "")}


class Scope:
    """One agent's part of the history."""

    def __init__(self, book: Book, source: str, pieces: list[Piece], whole_usd: float) -> None:
        self.book, self.source, self.pieces = book.of_sources(source), source, pieces
        self.levers, self.title = SOURCES[source].levers(), SOURCES[source].title
        self.totals, self.whole_usd = total(piece.measures for piece in pieces), whole_usd
        self.is_own = not own_roots(book, source).isdisjoint(one.sums.root for one in pieces)
        self._settings: dict[str, InForce] = {}
        self._threads = self.book.threads

    def is_worthwhile(self, usd: float) -> bool:
        return usd > 0 and usd >= LEAST_SHARE * self.whole_usd

    def thread(self, piece: Piece) -> NamedThread:
        return self._threads[piece.sums.thread]

    def replies(self, role: str) -> list[Piece]:
        return self._of_role(self.pieces, role)

    def latest(self, role: str, shows: Callable[[Piece], object] = bool) -> list[Piece]:
        """Each person's newest responses that show something, even if they are after the period."""
        newest: dict[str, Piece] = {}
        for piece in filter(shows, self.lately(role)):
            newest.setdefault(self.person(piece), piece)
        return list(newest.values())

    def person(self, piece: Piece) -> str:
        """What one person does now says nothing of another's settings."""
        return self._people[piece.sums.root]

    @cached_property
    def _people(self) -> dict[int, str]:
        return people_by_root(self.book.unredacted)

    def lately(self, role: str) -> list[Piece]:
        """Newest first."""
        return self._of_role(self._recent, role)

    def still(self, role: str) -> list[Piece]:
        """Those of each person's last few sessions, newest first."""
        last: dict[str, set[str]] = defaultdict(set)
        for piece in (pieces := self.lately(role)):
            if len(own := last[self.person(piece)]) < _RECENT_SESSIONS:
                own.add(self.thread(piece).session)
        return [one for one in pieces if self.thread(one).session in last[self.person(one)]]

    def settings(self, project: str) -> InForce:
        """With no project, those that hold wherever a project has none of its own."""
        if project not in self._settings:
            self._settings[project] = settings_of(self.book.workspace, self.source, project)
        return self._settings[project]

    def lacking(self, entries: Entries, sessions: Iterable[str]) -> list[str]:
        """Those of the sessions in whose place the next one would not have these entries."""
        if not self.is_own:
            return list(sessions)
        if self.settings("").holds(entries):
            return []
        holds = cache(lambda place: self.settings(place).holds(entries))
        return [session for session in sessions if not holds(self._places.get(session, ""))]

    def has_rule(self, rule: str, session: str) -> bool:
        """Whether the user's memory file, or that of the session's project, says this."""
        workspace = self.book.workspace
        folder = self.levers.folder(workspace.own_roots[self.source].path, workspace.environ)
        places = (folder, self._places.get(session, folder)) if self.is_own else ()
        texts = (files.read(os.path.join(place, self.levers.memory_file)) for place in places)
        return any(rule.encode() in (text or b"") for text in texts)

    @cached_property
    def _places(self) -> dict[str, str]:
        """A project that is no longer where it was is taken to be the one that the user is in."""
        real, here = self.book.unredacted.threads, project_here(self.book.workspace)
        real.load({piece.sums.thread for piece in self.pieces})
        projects = {self.thread(p).session: real[p.sums.thread].project for p in self.pieces}
        found = {p for p in set(projects.values()) if is_on_this_disk(p) and os.path.isdir(p)}
        return {session: one if one in found else here for session, one in projects.items()}

    @cached_property
    def _recent(self) -> list[Piece]:
        """In the same places, since settings differ between projects and machines."""
        query = self.book.query
        places = {key: values for key, values in query.where.items() if key in _PLACES}
        pieces = self.pieces
        if places != query.where or not (query.span and query.ends_now):
            book = replace(self.book, query=replace(query, where=places))
            pieces = pieces_of(_last_days(book.within(None)))
        return sorted(pieces, key=time_of, reverse=True)

    def _of_role(self, pieces: Iterable[Piece], role: str) -> list[Piece]:
        return [one for one in pieces if (t := self.thread(one)).role == role and t.kind == REPLY]


def pieces_of(book: Book) -> list[Piece]:
    """By day too, because those sums are stored."""
    return [one for one in priced_pieces(book, ["agent", "day"]) if one.sums.responses]


def scopes_of(book: Book, pieces: list[Piece]) -> list[Scope]:
    """One for each agent that has a known cost, the costliest first."""
    by_source: dict[str, list[Piece]] = {}
    for piece in pieces:
        by_source.setdefault(book.view.roots[piece.sums.root].source, []).append(piece)
    whole = float(sum(piece.measures.priced_usd for piece in pieces))
    scopes = [Scope(book, source, own, whole) for source, own in by_source.items()]
    return sorted((s for s in scopes if s.totals.priced_usd), key=lambda s: -s.totals.priced_usd)
