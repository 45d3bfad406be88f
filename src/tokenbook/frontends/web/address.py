"""A view's address, which holds all of its state."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

from tokenbook.core.errors import BadInput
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
        return self.path + f"?{urlencode(self.pairs, safe='/=:,')}" * bool(self.pairs)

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
        kept = [pair for pair in self.pairs if pair[0] not in {*values, "page"}]
        for name, given in values.items():
            kept += [(name, one) for one in ([given] if isinstance(given, str) else given)]
        return Address.of(self.path, kept)

    def scope(self) -> dict[str, Any]:
        """Its period and filters, as a report's options."""
        given: dict[str, Any] = {name: self.get(name) for name in SCOPE}
        given |= {name: self.every(name) for name, one in _FILTERS.items() if one.is_repeatable}
        if given[SINCE.name] == ALL_TIME:
            del given[SINCE.name]
        return {name: value for name, value in given.items() if value}

    def leads_to(self, link: Link) -> str | None:
        """A session or a prompt opens. Anything else narrows this view's scope to itself."""
        if link.key in _OWN_SCREENS:
            return str(self.only([TIMEZONE.name], f"/{link.key}").changed(id=link.value))
        if link.key not in KEYS:
            return None
        others = [one for one in self.every(WHERE.name) if one.partition("=")[0] != link.key]
        by = "day" if link.key in ("week", "month") else "session"
        narrowed = self.only(SCOPE, "/explore")
        return str(narrowed.changed(where=[*others, f"{link.key}={link.value}"], by=by))
