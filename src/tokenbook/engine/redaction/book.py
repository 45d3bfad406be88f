"""A book that gives only stand-ins, so that no analysis or renderer has to hide anything."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import Any, cast

from msgspec.structs import replace

from tokenbook.core import paths
from tokenbook.engine.book.book import Book, Redaction
from tokenbook.engine.book.places import places
from tokenbook.engine.book.threads import MAIN, NamedThread
from tokenbook.engine.keys.lookup import known_sessions
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.keys.spellings import spellings
from tokenbook.engine.redaction.redactor import Redactor, redaction_key
from tokenbook.engine.totals.filters import stored_values
from tokenbook.ledger.read.facts import SessionFacts
from tokenbook.ledger.read.view import View
from tokenbook.model.records import Worktree
from tokenbook.pricing.makers import CacheRule, Maker
from tokenbook.pricing.table import PriceTable

# The methods whose answers hold text outside a record: the field that an item, or a key and its
# value, would be in a record. Such text from any other method is an error.
_BARE_TEXTS = {
    "counter_states": ("session", "state"),
    "disks": ("session", "machine"),
    "machines": ("", "machine"),
    "sessions_of": ("session", ""),
    "sessions_starting": ("session", ""),
    "titles": ("session", "title"),
}


def redacted(book: Book) -> Book:
    """The same book and query, in stand-ins."""

    def as_asked(thread: NamedThread) -> NamedThread:
        """Stand-ins do not nest, so whatever ran within a chosen place is given its name."""
        place = next(filter(thread.is_in, book.query.where.get("project", ())), None)
        return replace(thread, directory=place) if place else thread

    def hidden(key: str, value: str) -> str:
        field = KEYS[key].hidden_as
        return (
            redactor.hide(value, field) if field and value not in KEYS[key].safe_values else value
        )

    threads = map(as_asked, (*_beginnings(book.view), *book.threads.of_sessions()))
    key = redaction_key(paths.redaction_key_file(book.workspace.home))
    # Two ids that were shown as one could not be told apart by a filter on models.
    apart = map(str.lower, stored_values(book, "model") if "model" in book.query.where else ())
    redactor = Redactor(key, threads, priced={*book.prices.models, *apart}, names_servers=True)
    where = {
        key: tuple(dict.fromkeys(hidden(key, one) for one in _spellings(book, key)))
        for key in book.query.where
    }
    return replace(
        book,
        view=cast(View, _View(book.view, redactor)),
        prices=_Prices(book.prices, redactor),
        query=replace(book.query, where=where),
        redaction=Redaction(book, hidden),
    )


def _spellings(book: Book, key: str) -> Iterator[str]:
    """A filter may ignore letter case, but each stored spelling has a stand-in of its own."""
    asked = book.query.where[key]
    if KEYS[key].find or not KEYS[key].hidden_as:
        yield from asked
        return
    for typed in asked:
        yield from spellings(typed, stored_values(book, key)) or [typed]


def _beginnings(view: View) -> Iterator[NamedThread]:
    """Where each session began, since one with no responses has no thread to say so."""
    known = places(view)
    for seen in known_sessions(view):
        project, worktree = (
            find(seen.session, seen.cwd) for find in (known.project, known.worktree)
        )
        yield NamedThread(
            0, seen.session, project, seen.cwd, "", MAIN, MAIN, "", "", seen.cwd, worktree
        )


class _Redacted:
    """Passes each call on with the real ids, and hides the names in its answer."""

    def __init__(self, real: View | SessionFacts, redactor: Redactor) -> None:
        self.__real, self._redactor = real, redactor

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self.__real, name)
        if not callable(found):
            return self._hidden(name, found)

        def call(*args: Any, **named: Any) -> Any:
            real = {key: self._original(value) for key, value in named.items()}
            return self._hidden(name, found(*map(self._original, args), **real))

        return call

    def _original(self, given: Any) -> Any:
        if isinstance(given, str):
            return self._redactor.original(given)
        if isinstance(given, list | tuple | set | frozenset | dict) and any(
            isinstance(one, str) for one in given
        ):
            return list(map(self._original, given))
        return given

    def _hidden(self, name: str, answer: Any) -> Any:
        hide: Callable[[Any, str], Any] = self._redactor.hide
        item, value = _BARE_TEXTS.get(name, ("", ""))
        if isinstance(answer, View):
            return _View(answer, self._redactor)
        if isinstance(answer, SessionFacts):
            return _Redacted(answer, self._redactor)
        if isinstance(answer, Iterator):
            return (hide(one, item) for one in answer)
        if isinstance(answer, dict):
            return {hide(key, item): hide(one, value) for key, one in answer.items()}
        return hide(answer, item)


class _View(_Redacted):
    def worktrees(self) -> list[Worktree]:
        """With those that only a path shows, since a stand-in cannot."""
        return self._redactor.worktrees()


class _Prices(PriceTable):
    """A hidden model costs what the real one does."""

    def __init__(self, real: PriceTable, redactor: Redactor) -> None:
        vars(self).update(vars(real))
        self._original = redactor.original

    def price(self, model: str, *args: Any, **named: Any) -> Any:
        return super().price(self._original(model), *args, **named)

    def rates(self, model: str, *args: Any, **named: Any) -> Any:
        return super().rates(self._original(model), *args, **named)

    def maker(self, model: str) -> Maker | None:
        return super().maker(self._original(model))

    def cache_rule(self, model: str) -> CacheRule | None:
        return super().cache_rule(self._original(model))

    def change_days(self, models: Iterable[str] | None = None) -> list[date]:
        return super().change_days(None if models is None else map(self._original, models))
