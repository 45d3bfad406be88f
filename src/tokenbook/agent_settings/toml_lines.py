"""Edits the lines of a TOML text: its `[headers]`, and the `key = value` lines below them."""

from typing import NamedTuple

from tokenbook.agent_settings.brackets import TOML_SYNTAX, Entry, Keys, end_of, line_end_in

_IN_A_LIST = "\0"  # stands for a table's place in a list of tables, which no key can name


class Section(NamedTuple):
    keys: Keys
    start: int
    end: int  # of its header
    entries: list[Entry]  # with their keys from the top of the document


def sections(text: str) -> list[Section]:
    """The first is what stands above any header."""
    syntax = TOML_SYNTAX
    found, at = [Section((), 0, 0, [])], syntax.past_gap(text, 0)
    while at < len(text):
        brackets = len(text[at : at + 2]) - len(text[at : at + 2].lstrip("["))
        start = syntax.past_gap(text, at + brackets)
        keys = syntax.keys(text[start : (key_end := end_of(syntax.key, text, start))])
        after = syntax.past_gap(text, key_end)
        if brackets:
            end = after + brackets
            found.append(Section((*keys, _IN_A_LIST) if brackets == 2 else keys, at, end, []))
        else:
            end = syntax.value_end(text, value := syntax.past_gap(text, after + 1))
            found[-1].entries.append(Entry(found[-1].keys + keys, at, value, end, None))
        at = syntax.past_gap(text, end)
    return found


def starts_with(keys: Keys, start: Keys) -> bool:
    return keys[: len(start)] == start


def added(text: str, keys: Keys, value: object) -> str:
    """In the section that holds its table, or else in a new one at the end."""
    if isinstance(value, dict) and value:
        for key, one in value.items():
            text = added(text, (*keys, key), one)
        return text
    syntax, line_end, every = TOML_SYNTAX, line_end_in(text), sections(text)
    table = keys[:-1]
    section = max((one for one in every if starts_with(table, one.keys)), key=lambda s: len(s.keys))
    depth = len(section.keys)
    if depth < len(table) and not any(
        starts_with(one.keys, keys[: depth + 1]) for one in section.entries
    ):
        lines = [f"[{syntax.dotted(table)}]", syntax.entry(keys[-1:], syntax.value(value))]
        return _with_lines(text, len(text), ["", *lines] if text.strip("\ufeff") else lines)
    line = syntax.entry(keys[depth:], syntax.value(value))
    if section.entries or section.keys:
        end = section.entries[-1].end if section.entries else section.end
        at = end_of(syntax.rest_of_line, text, end)
        return text[:at] + line_end + line + text[at:]
    if len(every) == 1:
        return _with_lines(text, len(text), [line])
    # Above any comment, which may belong to the first header. A `#:schema` line stays first.
    at = len(text) - len(text.lstrip("\ufeff"))
    if text.startswith("#:", at):
        at = text.index("\n") + 1
    return text[:at] + line + line_end + text[at:]


def _with_lines(text: str, at: int, lines: list[str]) -> str:
    """A text that ends without a line break still does."""
    line_end = line_end_in(text)
    if text[:at].strip("\ufeff") and not text[:at].endswith("\n"):
        return text[:at] + line_end + line_end.join(lines) + text[at:]
    return text[:at] + line_end.join(lines) + line_end + text[at:]


def removed(text: str, keys: Keys) -> str:
    """Without every line at or below `keys`. Comments stay."""
    every = sections(text)
    while every:
        section = every.pop()
        going = [entry for entry in section.entries if starts_with(entry.keys, keys)]
        for entry in reversed(going):
            text = _without_line(text, entry.start, entry.end)
        # The header that `added` gave to a table which earlier headers only implied.
        is_needless = going == section.entries != [] and any(
            starts_with(earlier.keys, section.keys) for earlier in every
        )
        if starts_with(section.keys, keys) or is_needless:
            text = _without_line(text, section.start, section.end, with_blank_line=True)
    return text


def _without_line(text: str, start: int, end: int, with_blank_line: bool = False) -> str:
    head, tail = text[:start], text[end:].lstrip(" \t")
    if tail.startswith("#"):
        return head + tail
    head = head.rstrip(" \t")
    if with_blank_line and head.endswith(("\n\n", "\n\r\n")):
        head = head[:-1].removesuffix("\r")
    if tail:
        return head + tail.removeprefix("\r").removeprefix("\n")
    return head.removesuffix("\n").removesuffix("\r")
