"""Makes a report's data small enough for an agent's context, and records what was cut."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import Struct

from tokenbook.core.text import encodable
from tokenbook.frontends.mcp.labels import labels_of
from tokenbook.frontends.mcp.tools import MORE, Tool
from tokenbook.present.data import Record, json_text

SHORT_RESULT, LONG_RESULT = 3000, 8000  # characters
MAX_TEXT_CHARACTERS = 1000

_MAX_ITEMS = 60  # more rows than this never fit
_NOTES, _LEFT_OUT = "notes", "rows_left_out"
# In a row, these say nothing while they are 0 or empty. Totals always have them.
_RARE = (
    "unpriced_responses",
    "unfinished_responses",
    "is_lower_bound",
    "missing",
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


def _rounded(figure: float) -> float:
    """To four digits, but never to less than cents."""
    return round(figure, 2) if abs(figure) >= 100 else float(f"{figure:.4g}")


def fitted(tool: Tool, data: Record, limit: int, dated_lists: Collection[str] = ()) -> Record:
    """Plain JSON within the limit. Lists get shorter, and totals stay whole."""
    omitted = {*tool.omitted, *(() if tool.has_own_titles else ("title",))}
    if limit < LONG_RESULT:
        omitted.update(tool.details)
    if not data.get(_LEFT_OUT):  # its 0 would contradict a cut
        omitted.add(_LEFT_OUT)
    lists: list[_List] = []

    def copy(value: Any, path: str, is_row: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                encodable(key): copy(one, f"{path}.{key}".removeprefix("."))
                for key, one in value.items()
                if omitted.isdisjoint((key, f"{path}.{key}"))
                and not (is_row and key in _RARE and not one)
            }
        if isinstance(value, list):
            keeps_end = path.rpartition(".")[2] in dated_lists
            first = value[-_MAX_ITEMS:] if keeps_end else value[:_MAX_ITEMS]
            items = [copy(one, path, is_row=True) for one in first]
            lists.append(_List(path, items, len(value), keeps_end, path in tool.main_lists))
            return items
        if isinstance(value, float):
            return _rounded(value)
        return clipped(value) if isinstance(value, str) else value

    result: Record = copy(json.loads(json_text(data)), "")
    while True:
        present = set(map(id, _lists_in(result)))
        lists = [one for one in lists if id(one.items) in present]
        whole = _cut_notice(tool, lists, limit) | result | {"labels": labels_of(result)}
        longest = max((one for one in lists if one.items), key=_List.rank, default=None)
        if longest is None or len(compact(whole)) <= limit:
            return whole
        longest.items.pop(0 if longest.keeps_end else -1)


class _List(Struct):
    path: str
    items: list[Any]
    length: int  # before any cut
    keeps_end: bool
    is_main: bool

    def rank(self) -> tuple[bool, bool, float]:
        """The longest is cut first, but a main list stays longer. Then go the notes."""
        is_the_answer = self.is_main and len(self.items) == 1
        return not is_the_answer, self.path != _NOTES, len(self.items) / (4 if self.is_main else 1)


def _lists_in(value: object) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    if isinstance(value, list | dict):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _lists_in(one)


def _cut_notice(tool: Tool, lists: list[_List], limit: int) -> Record:
    shown = {
        one.path: f"the {'last' if one.keeps_end else 'first'} {len(one.items)} of {one.length}"
        for one in lists
        if len(one.items) < one.length
    }
    narrowing = ", ".join(name for name in tool.arguments if name not in ("id", "by"))
    ways = [f"give {MORE.name}=true"] if limit < LONG_RESULT else []
    if narrowing:
        ways.append(f"narrow it with {narrowing}")
    ways.append(f"run `tokenbook {tool.name} --json`")
    advice = f"Totals cover everything. For the rest, {' or '.join(ways)}."
    return {"cut": {"shown": shown, "advice": advice}} if shown else {}
