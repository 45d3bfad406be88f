"""A view's address, which holds all of its state."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.threads import ALONE
from tokenbook.engine.keys.registry import KEYS
from tokenbook.present.cells import Link
from tokenbook.reports.options import FILTERS, SINCE, TIMEZONE, UNTIL, WHERE

ALL_TIME = "all"  # as the value of `since`
PERIOD = (SINCE.name, UNTIL.name)
_FILTERS = {option.name: option for option in FILTERS}
SCOPE = (*PERIOD, *_FILTERS)
_OWN_SCREENS = ("session", "prompt")


class Address(NamedTuple):
    path: str
    pairs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, path: str, pairs: Iterable[tuple[str, str]]) -> Self:
        """A form sends its empty fields too."""
        return cls(path, tuple(dict.fromkeys(pair for pair in pairs if pair[1].strip())))

    def __str__(self) -> str:
        return f"{self.path}?{self.query}" if self.pairs else self.path

    @property
    def query(self) -> str:
        return urlencode(self.pairs, safe="/=:,")

    def every(self, name: str) -> list[str]:
        return [value for key, value in self.pairs if key == name]

    def get(self, name: str, default: str = "") -> str:
        return next(reversed(self.every(name)), default)

    def number(self, name: str) -> int:
        typed = self.get(name, "1")
        if not (typed.isdecimal() and len(typed) < 10 and int(typed)):
            raise BadInput(f"{typed!r} is not a whole number from 1 up.", name)
        return int(typed)

    def only(self, names: Sequence[str], path: str | None = None) -> "Address":
        return Address(path or self.path, tuple(pair for pair in self.pairs if pair[0] in names))

    def without(self, pair: tuple[str, str]) -> "Address":
        return Address(self.path, tuple(one for one in self.pairs if one != pair)).changed()

    def changed(self, **values: str | Sequence[str]) -> "Address":
        """An empty value takes its name out. Any change goes back to the first page."""
        pairs = [pair for pair in self.pairs if pair[0] not in {*values, "page"}]
        for name, given in values.items():
            pairs += [(name, one) for one in ([given] if isinstance(given, str) else given)]
        return Address.of(self.path, pairs)

    def with_period(self, usual: str) -> "Address":
        """With this as its `since` unless it has a period, so that links carry the period on."""
        has_period = any(map(self.get, PERIOD))
        return self if has_period else Address(self.path, (*self.pairs, (SINCE.name, usual)))

    def filters(self, with_others: bool = False) -> Iterator[tuple[tuple[str, str], str, str]]:
        """Each as its pair, its grouping key and its value. The others are such as a time zone."""
        for name, typed in self.pairs:
            key, _, value = (typed if name == WHERE.name else f"{name}={typed}").partition("=")
            key = key.strip().lower()
            if name in _FILTERS and (with_others or key in KEYS):
                yield (name, typed), key, value.strip()

    def without_filters_of(self, key: str) -> "Address":
        own = {pair for pair, filtered, _ in self.filters() if filtered == key}
        return Address(self.path, tuple(pair for pair in self.pairs if pair not in own))

    def zone(self) -> tzinfo | None:
        zone: tzinfo | None = TIMEZONE.value(self.get(TIMEZONE.name) or None)
        return zone

    def scope(self) -> dict[str, Any]:
        """Its period and filters, as a report's options."""
        given: dict[str, Any] = {name: self.get(name) for name in SCOPE}
        given |= {name: self.every(name) for name, one in _FILTERS.items() if one.is_repeatable}
        if given[SINCE.name] == ALL_TIME:
            del given[SINCE.name]
        return {name: value for name, value in given.items() if value}

    def leads_to(self, link: Link) -> str | None:
        """A session or a prompt opens. Anything else narrows this view's scope to itself.

        A session's screen shows all of it, but carries the scope for the menu to lead back to.
        """
        if link.key in _OWN_SCREENS and link.value and not link.within:
            return str(Address(f"/{link.key}", (("id", link.value), *self.only(SCOPE).pairs)))
        links = [*link.within, link]
        if any(one.key not in KEYS or (one.key == "session" and not one.value) for one in links):
            return None
        narrowed, keys = self.only(SCOPE, "/explore"), {one.key for one in links}
        for one in links:
            key, value = one.key, one.value or KEYS[one.key].absent
            if key == "project" and one.value:  # a path alone would take the projects below it too
                value += ALONE
            narrowed = narrowed.without_filters_of(key)
            narrowed = narrowed.changed(where=[*narrowed.every(WHERE.name), f"{key}={value}"])
        by = "prompt" if "session" in keys else "day" if keys & {"week", "month"} else "session"
        return str(narrowed.changed(by=by))
