"""Edits a value in brackets where it stands in a text: all of JSON, and TOML's inline values.

The text is known to be valid. Only the characters of the entry that changes are touched.
"""

import json
import re
import tomllib
from collections.abc import Sequence
from typing import NamedTuple

Keys = tuple[str, ...]

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n]*+|/\*[\s\S]*?\*/"
_TOML_STRING = rf"""\"{{3}}(?:\\[\s\S]|[^\\])*?"{{3,5}}|'{{3}}[\s\S]*?'{{3,5}}|{_STRING}|'[^']*+'"""
TOML_KEY = rf"""(?:[\w-]++|{_STRING}|'[^']*+'|[ \t]*+\.[ \t]*+)++"""


class Written(str):
    """A value as it was spelled in a file, to be put back as it is."""


class Entry(NamedTuple):
    keys: Keys  # empty for an item of a list; several for TOML's dotted keys
    start: int
    value: int
    end: int
    comma: int | None


class Syntax:
    """JSON, with or without comments."""

    gap = re.compile(rf"(?:[\ufeff\s]++|{_COMMENT})*+")
    rest_of_line = re.compile(rf"(?:[ \t]*+(?:{_COMMENT}))*[ \t]*+(?=\r?\n)")
    key = re.compile(_STRING)
    scalar = re.compile(rf"{_STRING}|[\w.+-]++")

    def keys(self, text: str) -> Keys:
        return (json.loads(text),)

    def entry(self, keys: Keys, value: str) -> str:
        return f"{self.value(keys[0])}: {value}" if keys else value

    def value(self, value: object, step: str | None = None) -> str:
        """With `step`, over several lines."""
        if isinstance(value, Written):
            return value
        return json.dumps(value, indent=step, ensure_ascii=False)

    def past_gap(self, text: str, at: int) -> int:
        return end_of(self.gap, text, at)

    def entries(self, text: str, opening: int) -> tuple[list[Entry], int]:
        """Those inside the bracket at `opening`, and where it closes."""
        found, at = [], self.past_gap(text, opening + 1)
        while text[at] not in "]}":
            keys: Keys = ()
            value = at
            if text[opening] == "{":
                keys = self.keys(text[at : (key_end := end_of(self.key, text, at))])
                value = self.past_gap(text, self.past_gap(text, key_end) + 1)
            after = self.past_gap(text, end := self.value_end(text, value))
            has_comma = text[after] == ","
            found.append(Entry(keys, at, value, end, after if has_comma else None))
            at = self.past_gap(text, after + 1) if has_comma else after
        return found, at

    def value_end(self, text: str, at: int) -> int:
        return self.entries(text, at)[1] + 1 if text[at] in "[{" else end_of(self.scalar, text, at)


class TomlSyntax(Syntax):
    gap = re.compile(r"(?:[\ufeff\s]++|#[^\r\n]*+)*+")
    rest_of_line = re.compile(r"[ \t]*+(?:#[^\r\n]*+)?(?=\r?\n|\Z)")
    key = re.compile(TOML_KEY)
    scalar = re.compile(rf"{_TOML_STRING}|[\w.:+-]++(?: \d\d:[\w.:+-]++)?")

    def keys(self, text: str) -> Keys:
        found, table = [], tomllib.loads(f"{text} = 0")
        while isinstance(table, dict):
            [(key, table)] = table.items()
            found.append(key)
        return tuple(found)

    def dotted(self, keys: Sequence[str]) -> str:
        return ".".join(
            one if re.fullmatch(r"(?a)[\w-]+", one) else self.value(one) for one in keys
        )

    def entry(self, keys: Keys, value: str) -> str:
        return f"{self.dotted(keys)} = {value}" if keys else value

    def value(self, value: object, step: str | None = None) -> str:
        if isinstance(value, dict):
            entries = ", ".join(self.entry((key,), self.value(one)) for key, one in value.items())
            return f"{{ {entries} }}" if entries else "{}"
        if isinstance(value, list):
            return f"[{', '.join(map(self.value, value))}]"
        # JSON's strings are TOML's, except that TOML also escapes the delete character.
        return super().value(value).replace("\x7f", "\\u007f")


JSON_SYNTAX, TOML_SYNTAX = Syntax(), TomlSyntax()


def end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    if (found := pattern.match(text, at)) is None:
        raise ValueError(f"line {text.count(chr(10), 0, at) + 1} is in a form that is not known")
    return found.end()


def line_end_in(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def without_comments(text: str) -> str:
    """JSON with comments and trailing commas, as plain JSON with the same line numbers."""
    bare = re.sub(
        f"({_STRING})|{_COMMENT}", lambda found: found[1] or " " + "\n" * found[0].count("\n"), text
    )
    return re.sub(rf"({_STRING})|(?<=[^\s\[{{,])(\s*+),(?=\s*+[\]}}])", r"\1\2", bare)


def _indent_at(text: str, at: int) -> str | None:
    """None unless only blanks stand between the start of a later line and `at`."""
    start = text.rfind("\n", 0, at) + 1
    return text[start:at] if start and not text[start:at].strip(" \t") else None


def _laid_out(syntax: Syntax, text: str, value: object, indent: str | None) -> str:
    if indent is None or isinstance(value, Written):
        return syntax.value(value)
    return syntax.value(value, _step_in(text)).replace("\n", line_end_in(text) + indent)


def _step_in(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def replaced(syntax: Syntax, text: str, entry: Entry, value: object) -> str:
    written = _laid_out(syntax, text, value, _indent_at(text, entry.start))
    return text[: entry.value] + written + text[entry.end :]


def added(syntax: Syntax, text: str, opening: int, keys: Keys, value: object) -> str:
    """With one more entry at the end, laid out like the one before it."""
    entries, closing = syntax.entries(text, opening)
    if not entries:
        return _with_first(syntax, text, opening, closing, keys, value)
    last = entries[-1]
    indent = _indent_at(text, last.start)
    new = syntax.entry(keys, _laid_out(syntax, text, value, indent))
    if indent is None:
        return f"{text[: last.end]}, {new}{text[last.end :]}"
    # A comment at the end of the last entry's line stays beside that entry.
    after = last.end if last.comma is None else last.comma + 1
    at = rest.end() if (rest := syntax.rest_of_line.match(text, after)) else after
    comma, trailing = (",", "") if last.comma is None else ("", ",")
    line = line_end_in(text) + indent + new + trailing
    return text[:after] + comma + text[after:at] + line + text[at:]


def _with_first(
    syntax: Syntax, text: str, opening: int, closing: int, keys: Keys, value: object
) -> str:
    line = text[text.rfind("\n", 0, opening) + 1 : opening]
    outer = line[: len(line) - len(line.lstrip(" \t"))]
    inside, is_top = text[opening + 1 : closing], opening == syntax.past_gap(text, 0)
    if syntax is TOML_SYNTAX or not (is_top or outer or "\n" in inside):
        return text[: opening + 1] + syntax.entry(keys, syntax.value(value)) + text[opening + 1 :]
    indent, line_end = outer + _step_in(text), line_end_in(text)
    new = line_end + indent + syntax.entry(keys, _laid_out(syntax, text, value, indent))
    if "\n" not in inside:
        return text[:closing] + new + line_end + outer + text[closing:]
    at = rest.end() if (rest := syntax.rest_of_line.match(text, opening + 1)) else opening + 1
    return text[:at] + new + text[at:]


def removed(syntax: Syntax, text: str, opening: int, position: int) -> str:
    """The reverse of `added`, for any of the entries. Comments stay."""
    entries, closing = syntax.entries(text, opening)
    entry = entries[position]
    head, tail = text[: entry.start], text[entry.end :]
    if entry.comma is not None:
        tail = text[entry.end : entry.comma] + text[entry.comma + 1 :]
    elif position and (comma := entries[position - 1].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    rest = len(tail) - (len(text) - closing)
    if len(entries) == 1 and not (head[opening + 1 :] + tail[:rest]).strip():
        return head[: opening + 1] + tail[rest:]
    is_first_on_line = _indent_at(text, entry.start) is not None
    if is_first_on_line and re.match(r"[ \t]*\r?\n", tail):
        return head[: head.rfind("\n")].removesuffix("\r") + tail.lstrip(" \t")
    if is_first_on_line or not position:
        return head + tail.lstrip(" \t")
    return head.rstrip(" \t") + tail
