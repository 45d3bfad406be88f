"""Changes one member of a JSON object in its text, so that every other character stays."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

_GAP = re.compile(r"[\ufeff\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def with_member(text: str, keys: Sequence[str], value: object) -> str:
    """`text` is valid JSON, in which all of `keys` but the last lead to an object."""
    opening, members = _object_at(text, keys[:-1])
    indent = re.search(r'\r?\n([ \t]+)"', text)
    step = indent[1] if indent else "  "
    new_line = ("\r\n" if "\r\n" in text else "\n") + step * len(keys)
    written = json.dumps(value, indent=step).replace("\n", new_line)
    for member in members:
        if member.key == keys[-1]:
            return text[: member.value_start] + written + text[member.end :]
    at = members[-1].end if members else opening + 1
    return f"{text[:at]}{',' * bool(members)}{new_line}{json.dumps(keys[-1])}: {written}{text[at:]}"


def without_member(text: str, keys: Sequence[str]) -> str:
    """The reverse of adding it. The member must be there."""
    opening, members = _object_at(text, keys[:-1])
    position = [member.key for member in members].index(keys[-1])
    start, end = opening + 1, members[position].end
    if position:
        start = members[position - 1].end
    elif len(members) > 1:
        start, end = members[0].start, members[1].start
    return text[:start] + text[end:]


def _object_at(text: str, keys: Sequence[str]) -> tuple[int, list[_Member]]:
    opening = _past_gap(text, 0)
    for key in keys:
        opening = next(one.value_start for one in _members(text, opening) if one.key == key)
    return opening, _members(text, opening)


def _members(text: str, opening: int) -> list[_Member]:
    members, start = [], _past_gap(text, opening + 1)
    while text[start] != "}":
        key, key_end = _DECODER.raw_decode(text, start)
        _, end = _DECODER.raw_decode(text, value_start := _past_gap(text, key_end))
        members.append(_Member(key, start, value_start, end))
        start = _past_gap(text, end)
    return members


def _past_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
