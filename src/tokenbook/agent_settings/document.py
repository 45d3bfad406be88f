"""The text of an agent's settings, in JSON, JSON with comments or TOML, and changes to it.

A change leaves every other character as it is, comments included. Each one is checked by reading
the new text again, so a layout that this code misjudges gives an error and never a wrong file.
"""

import copy
import json
import math
import tomllib
from collections.abc import Callable, Sequence
from typing import Any, Final, Literal

from tokenbook.agent_settings import brackets, toml_lines
from tokenbook.agent_settings.brackets import JSON_SYNTAX, TOML_SYNTAX, Entry, Keys, Written
from tokenbook.agent_settings.toml_lines import starts_with
from tokenbook.core.nesting import TOO_DEEP, check_depth

JSON: Final = "json"
JSONC: Final = "jsonc"
TOML: Final = "toml"
Language = Literal["json", "jsonc", "toml"]
Table = dict[str, Any]


def parse(text: str, language: Language, allows_repeats: bool = False) -> Table:
    """Raises ValueError, with the cause. An empty text is an empty table.

    Of a key that is there twice in JSON, the agents take the last. An edit could miss that one.
    """
    text = text.removeprefix("\ufeff")
    try:
        if language == TOML:
            table = tomllib.loads(text)
        else:
            text = brackets.without_comments(text) if language == JSONC else text
            table = json.loads(
                text if text.strip() else "{}",
                object_pairs_hook=None if allows_repeats else _without_repeats,
                parse_float=_finite,
                parse_constant=_finite,
            )
    except RecursionError as error:
        raise ValueError(TOO_DEEP) from error
    if not isinstance(table, dict):
        raise ValueError("it is not a JSON object")
    check_depth(table)
    return table


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> Table:
    table: Table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is there twice")
        table[key] = value
    return table


def value_at(table: Any, keys: Sequence[str], default: Any = None) -> Any:
    for key in keys:
        if not (isinstance(table, dict) and key in table):
            return default
        table = table[key]
    return table


def nested(keys: Sequence[str], value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


class Document:
    """Every method raises ValueError, with the cause, and then leaves the text as it was."""

    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language, self.data = text, language, parse(text, language)
        self._syntax = TOML_SYNTAX if language == TOML else JSON_SYNTAX

    def get(self, keys: Sequence[str], default: Any = None) -> Any:
        return value_at(self.data, keys, default)

    def depth(self, keys: Sequence[str]) -> int:
        """How many of `keys` are there. Give it to `remove` later, to take back a `set`."""
        return max(n for n in range(len(keys) + 1) if self.get(keys[:n], self) is not self)

    def written(self, keys: Sequence[str]) -> Written | None:
        """A value as it is spelled, which `set` puts back exactly. None unless it is one piece."""
        entry = self._entry(tuple(keys)) if self.depth(keys) == len(keys) else None
        return entry and Written(self.text[entry.value : entry.end])

    def set(self, keys: Sequence[str], value: Any) -> None:
        """Tables on the way are made where they are missing."""
        keys, depth = tuple(keys), min(self.depth(keys), len(keys) - 1)
        if not isinstance(self.get(keys[:depth]), dict):
            raise ValueError(f"{'.'.join(keys[:depth])} is not a table of settings")
        meant = value
        if isinstance(value, Written):
            entry = self._syntax.entry(("value",), value)
            meant = parse(entry if self.language == TOML else f"{{{entry}}}", self.language)[
                "value"
            ]
        new = {keys[depth]: nested(keys[depth + 1 :], meant)}
        text = self._with(keys, value) if depth == len(keys) - 1 else None
        text = text or self._with(keys[: depth + 1], new[keys[depth]])
        self._become(text, lambda data: value_at(data, keys[:depth]).update(new))

    def remove(self, keys: Sequence[str], keep: int | None = None) -> None:
        """With `keep`, the tables that it leaves empty go too, but for the first `keep` of them."""
        keys = tuple(keys)
        if self.depth(keys) == len(keys):
            while keep is not None and len(keys) - 1 > keep and len(self.get(keys[:-1])) == 1:
                keys = keys[:-1]
            self._become(self._without(keys), lambda data: value_at(data, keys[:-1]).pop(keys[-1]))

    def append(self, keys: Sequence[str], item: Any) -> None:
        """To a list, which is made if it is missing."""
        if self.depth(keys) < len(keys):
            self.set(keys, [item])
        else:
            text = brackets.added(self._syntax, self.text, self._list(keys), (), item)
            self._become(text, lambda data: value_at(data, keys).append(item))

    def discard(self, keys: Sequence[str], item: Any, keep: int | None = None) -> None:
        """The last such item of a list, if any. With `keep`, what it leaves empty goes too."""
        items = self.get(keys)
        if not (isinstance(items, list) and item in items):
            return
        at = len(items) - 1 - items[::-1].index(item)
        if len(items) == 1 and keep is not None and keep < len(keys):
            self.remove(keys, keep)
        else:
            text = brackets.removed(self._syntax, self.text, self._list(keys), at)
            self._become(text, lambda data: value_at(data, keys).pop(at))

    def _become(self, text: str, change: Callable[[Table], object]) -> None:
        change(expected := copy.deepcopy(self.data))
        try:
            data = parse(text, self.language)
        except ValueError:
            data = None
        # In TOML, a table that has no header of its own goes with its last key.
        same = _without_empty if self.language == TOML else dict
        if data is None or same(data) != same(expected):
            raise ValueError("its layout does not allow this change without rewriting other parts")
        self.text, self.data = text, data

    def _list(self, keys: Sequence[str]) -> int:
        entry = self._entry(tuple(keys))
        if not (entry and isinstance(self.get(keys), list)):
            raise ValueError(f"{'.'.join(keys)} is not a list in brackets")
        return entry.value

    def _holder(self, keys: Keys) -> tuple[int | None, Keys, list[Entry]]:
        """The innermost braces on the way to `keys`, the keys left from there, and their entries.

        The braces are None where the lines of a TOML text hold it.
        """
        text, syntax, opening = self.text, self._syntax, None
        if self.language == TOML:
            entries = [one for section in toml_lines.sections(text) for one in section.entries]
        else:
            entries = syntax.entries(text, opening := syntax.past_gap(text, 0))[0]
        while outer := [e for e in entries if e.keys != keys and starts_with(keys, e.keys)]:
            opening, keys = outer[0].value, keys[len(outer[0].keys) :]
            entries = syntax.entries(text, opening)[0]
        return opening, keys, entries

    def _entry(self, keys: Keys) -> Entry | None:
        _, rest, entries = self._holder(keys)
        return next((one for one in entries if one.keys == rest), None)

    def _with(self, keys: Keys, value: Any) -> str:
        text, syntax = self.text, self._syntax
        if self.language != TOML and syntax.past_gap(text, 0) == len(text):
            line_end = brackets.line_end_in(text)
            start = text + line_end if text.strip("\ufeff \t\r\n") else text
            return Document(start + "{}" + line_end, self.language)._with(keys, value)
        if entry := self._entry(keys):
            return brackets.replaced(syntax, text, entry, value)
        if self.depth(keys) == len(keys):  # a TOML table that is spread over lines
            return Document(self._without(keys), self.language)._with(keys, value)
        opening, rest, _ = self._holder(keys)
        if opening is None:
            return toml_lines.added(text, keys, value)
        return brackets.added(syntax, text, opening, rest, value)

    def _without(self, keys: Keys) -> str:
        text, (opening, rest, entries) = self.text, self._holder(keys)
        if opening is None:
            return toml_lines.removed(text, keys)
        for position in reversed(range(len(entries))):
            if starts_with(entries[position].keys, rest):
                text = brackets.removed(self._syntax, text, opening, position)
        return text


def _without_empty(table: Table) -> Table:
    inner = {k: _without_empty(one) if isinstance(one, dict) else one for k, one in table.items()}
    return {key: one for key, one in inner.items() if one != {}}
