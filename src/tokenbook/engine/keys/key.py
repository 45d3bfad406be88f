"""What a grouping key is: how it reads a response, and how it reads what a user types."""

from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from typing import Protocol

from msgspec import Struct

from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import NamedThread
from tokenbook.ledger.read.sums import AT_LINKS
from tokenbook.model.records import Tag

NONE = "(none)"
_LISTED = 5


class Keyed(Protocol):
    """A response, or a sum of responses that agree in whatever a key is read from."""

    @property
    def time(self) -> int | None: ...
    @property
    def root(self) -> int: ...
    @property
    def tariff(self) -> int: ...
    @property
    def thread(self) -> int: ...
    @property
    def labels(self) -> int: ...
    @property
    def prompt_id(self) -> str: ...


Reader = Callable[[Keyed], str | None]


class Key(Struct, frozen=True):
    title: str
    read: Callable[[Book], Reader]
    split: tuple[str, ...] = ()  # the ledger's columns that it is read from, besides the tariff
    period: str | None = None  # that no sum may straddle
    cuts: Callable[[Book], Iterable[int]] | None = None  # other times that no sum may straddle
    # For a key of a thread: whether the thread has a value. It lets the ledger do the filtering.
    has: Callable[[NamedThread, str], bool] | None = None
    of_thread: Callable[[NamedThread], str] | None = None  # that value, if its letter case may vary
    find: Callable[[Book, str], str] | None = None  # from what a user types to a value
    shorten: Callable[[set[str]], dict[str, str]] | None = None
    absent: str = NONE  # the name of the group without a value
    hidden_as: str | None = None  # the field whose stand-ins its values get; None if they are safe
    safe_values: tuple[str, ...] = ()
    needs_real_names: bool = False  # so in a redacted book it is worked out first, then hidden
    tagged_as: str = ""  # its name, if `tokenbook tag` may set it
    follows_tags: tuple[str, ...] = ()  # the other keys whose tags may change it
    spans_sessions: bool = False  # its rows say how many sessions they have, and when
    note: str = ""  # what a reader of its rows must know

    def reader(self, book: Book) -> Reader:
        if self.needs_real_names and book.redaction:
            read = self.reader(book.unredacted)
            if not self.hidden_as:
                return read
            hide = cache(partial(book.redaction.hide_field, self.hidden_as))
            return lambda row: (value := read(row)) and hide(value)
        untagged, tagged = self.read(book), self.tags(book)
        return (lambda row: tagged(row) or untagged(row)) if tagged else untagged

    def tags(self, book: Book) -> Reader | None:
        """It reads the values that the user has given. None if there are none."""
        return tag_reader(book, self.tagged_as) if self.tagged_as else None

    def columns(self, book: Book) -> tuple[str, ...]:
        """Those of `split`, and those that tell the responses with a tag from the others."""
        keys = filter(None, (self.tagged_as, *self.follows_tags))
        return (*self.split, "thread", AT_LINKS) if any(map(book.tags, keys)) else self.split


def tag_reader(book: Book, key: str) -> Reader | None:
    """The latest tag that covers a response stands. None if the key has no tags."""
    by_session: dict[str, list[Tag]] = {}
    for tag in reversed(book.tags(key)):
        by_session.setdefault(tag.session, []).append(tag)

    def value(row: Keyed) -> str | None:
        thread, time = threads[row.thread], row.time or 0
        for tag in by_session.get(thread.session, ()):
            is_own = tag.agent == thread.agent_id
            if tag.until is None or (is_own and tag.since <= time <= tag.until):
                return tag.value or None
        return None

    threads = book.threads
    return value if by_session else None


def the_only(candidates: Iterable[str], typed: str, kind: str, fix: str) -> str:
    first, *others = found = sorted(candidates)
    if others:
        raise TokenbookError(f"{typed!r} matches {len(found)} {kind}: {some_of(found)}. {fix}.")
    return first


def some_of(names: list[str]) -> str:
    return ", ".join(names if len(names) <= _LISTED else [*names[:_LISTED], "..."])


def is_same(value: str | None, wanted: str) -> bool:
    return (value or "").casefold() == wanted.casefold()


def spellings(typed: str, known: Collection[str]) -> list[str]:
    """What a typed name means: itself if that is known, else any in another letter case."""
    return [typed] if typed in known else sorted(one for one in known if is_same(one, typed))
