"""Makes a report's data small enough for an agent's context, and records what was cut."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from tokenbook.core.text import encodable
from tokenbook.frontends.mcp.tools import Tool
from tokenbook.present.data import Record, json_text

MAX_RESULT_CHARACTERS = 8000
MAX_TEXT_CHARACTERS = 1000

_MAX_ITEMS = 60  # more rows than this never fit
_NOTES, _LEFT_OUT = "notes", "rows_left_out"
# In a row, these say nothing while they are 0 or empty. Totals always have them.
_RARE = (
    "unpriced_responses",
    "unfinished_responses",
    "cache_write_1h_tokens",
    "web_searches",
    "not_logged",
    "logged_usd",
)


def compact(data: Record) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def clipped(text: str) -> str:
    """The start names the subject, and the end often has the fix."""
    half = MAX_TEXT_CHARACTERS // 2
    is_long = len(text) > MAX_TEXT_CHARACTERS
    return encodable(f"{text[:half]}[…cut…]{text[-half:]}" if is_long else text)


def fitted(tool: Tool, data: Record, dated_lists: Collection[str] = ()) -> Record:
    """Plain JSON within the limit. Lists get shorter, and totals stay whole."""
    omitted = {*tool.omitted, *(() if tool.has_own_titles else ("title",))}
    if not data.get(_LEFT_OUT):  # its 0 would contradict a cut
        omitted.add(_LEFT_OUT)
    lists: list[_List] = []

    def copy(value: Any, path: str, is_row: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                encodable(key): copy(one, f"{path}.{key}".removeprefix("."))
                for key, one in value.items()
                if key not in omitted and not (is_row and key in _RARE and not one)
            }
        if isinstance(value, list):
            keeps_end = path.rpartition(".")[2] in dated_lists
            kept = value[-_MAX_ITEMS:] if keeps_end else value[:_MAX_ITEMS]
            items = [copy(one, path, is_row=True) for one in kept]
            lists.append(_List(path, items, len(value), keeps_end))
            return items
        return clipped(value) if isinstance(value, str) else value

    result: Record = copy(json.loads(json_text(data)), "")
    while True:
        present = set(map(id, _lists_in(result)))
        lists = [one for one in lists if id(one.items) in present]
        whole = _cut_notice(tool, lists) | result
        longest = max((one for one in lists if one.items), key=_List.rank, default=None)
        if longest is None or len(compact(whole)) <= MAX_RESULT_CHARACTERS:
            return whole
        longest.items.pop(0 if longest.keeps_end else -1)


class _List:
    def __init__(self, path: str, items: list[Any], length: int, keeps_end: bool) -> None:
        self.path, self.items, self.length, self.keeps_end = path, items, length, keeps_end

    def rank(self) -> tuple[bool, int]:
        """The longest is cut first, and the notes last of all."""
        return self.path != _NOTES, len(self.items)


def _lists_in(value: object) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    if isinstance(value, list | dict):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _lists_in(one)


def _cut_notice(tool: Tool, lists: list[_List]) -> Record:
    shown = {
        one.path: f"the {'last' if one.keeps_end else 'first'} {len(one.items)} of {one.length}"
        for one in lists
        if len(one.items) < one.length
    }
    narrowing = [name for name in tool.arguments if name not in ("id", "by")]
    how = f"To see other items, narrow the question with {', '.join(narrowing)}. " * bool(narrowing)
    advice = f"Totals cover everything. {how}`tokenbook {tool.name} --json` prints it all."
    return {"cut": {"shown": shown, "advice": advice}} if shown else {}
