"""A book that gives only stand-ins, so that no analysis or renderer has to hide anything."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, cast

from msgspec.structs import replace

from tokenbook.core import paths
from tokenbook.core.folders import is_within
from tokenbook.engine.book.book import Book, Redaction
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.threads import ALONE, UNKNOWN, NamedThread
from tokenbook.engine.keys.key import spellings
from tokenbook.engine.keys.projects import every_place
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.redaction.redactor import Redactor, redaction_key
from tokenbook.engine.totals.filters import stored_values
from tokenbook.ledger.read.facts import SessionFacts
from tokenbook.ledger.read.view import View
from tokenbook.model.records import Worktree

_FOLDER_END = re.compile(r"[\\/]|$")
# The methods whose answers hold text outside a record: the field that an item, or a key and its
# value, would be in a record. Such text from any other method is an error.
_BARE_TEXTS = {
    "counter_states": ("session", "state"),
    "disks": ("session", "machine"),
    "machines": ("", "machine"),
    "relatives": ("session", ""),
    "sessions_of": ("session", ""),
    "sessions_starting": ("session", ""),
    "sessions_starting_alike": ("session", ""),
    "titles": ("session", "title"),
}


def redacted(book: Book) -> Book:
    """The same book and query, in stand-ins. It has no billed amounts, which show a margin."""
    chosen = book.query.where.get("project", ())
    threads = [_as_chosen(thread, chosen) for thread in every_place(book)]
    redactor = _redactor(book, threads)
    where = {key: list(_spellings(book, key)) for key in book.query.where}
    if chosen:
        # Stand-ins do not nest, so each project below a chosen path is named too.
        where["project"] += sorted(
            thread.project if is_within(thread.project, place) else thread.directory
            for place, thread in product(chosen, threads)
            if place != UNKNOWN and thread.is_chosen_by(place) and not thread.is_in(place)
        )
    hidden = {
        key: tuple(dict.fromkeys(_hidden(redactor, key, one) for one in values))
        for key, values in where.items()
    }
    return replace(
        book.at_list_price(),
        view=cast(View, _View(book.view, redactor)),
        prices=book.prices.of_stand_ins(redactor.original),
        query=replace(book.query, where=hidden),
        redaction=Redaction(
            book, partial(_hidden, redactor), lambda field, value: redactor.hide(value, field)
        ),
    )


def with_real_names(book: Book, query: Query) -> Query:
    """So the commands in a redacted report run for its author, and select what it did."""
    threads = every_place(book)
    redactor = _redactor(book, threads)

    def real(key: str, typed: tuple[str, ...]) -> tuple[str, ...]:
        values = stored_values(book, key)
        if KEYS[key].hidden_as == "project":
            paths = {path for one in threads for path in (one.cwd, one.project)}
            values = {path[: end.start()] for path in paths for end in _FOLDER_END.finditer(path)}
            values |= {path + ALONE for path in values}
        elif key == "session":
            values = {thread.session for thread in threads}
        names = {_hidden(redactor, key, value): value for value in values if value}
        return tuple(one if one in values else names.get(one, one) for one in typed)

    return replace(query, where={key: real(key, typed) for key, typed in query.where.items()})


def _redactor(book: Book, threads: list[NamedThread]) -> Redactor:
    key = redaction_key(paths.redaction_key_file(book.workspace.home))
    # Two ids that were shown as one could not be told apart by a filter on models.
    apart = map(str.lower, stored_values(book, "model") if "model" in book.query.where else ())
    return Redactor(key, threads, priced={*book.prices.models, *apart}, names_servers=True)


def _as_chosen(thread: NamedThread, chosen: Sequence[str]) -> NamedThread:
    """A thread takes the name of the chosen path, unless its session began within that."""
    for place in filter(thread.is_chosen_by, chosen):
        path = place.removesuffix(ALONE)
        if thread.is_in(path):
            return replace(thread, directory=path)
        if place != UNKNOWN and not any(
            is_within(p, path) for p in (thread.project, thread.directory)
        ):
            return replace(thread, directory=path, project=path)
    return thread


def _hidden(redactor: Redactor, key: str, value: str) -> str:
    field = KEYS[key].hidden_as
    if not field or value in KEYS[key].safe_values:
        return value
    if field == "project" and value.endswith(ALONE):
        return redactor.hide(value.removesuffix(ALONE), field) + ALONE
    return redactor.hide(value, field)


def _spellings(book: Book, key: str) -> Iterator[str]:
    """A filter may ignore letter case, but each stored spelling has a stand-in of its own."""
    asked = book.query.where[key]
    if KEYS[key].find or not KEYS[key].hidden_as:
        yield from asked
        return
    for typed in asked:
        yield from spellings(typed, stored_values(book, key)) or [typed]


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
