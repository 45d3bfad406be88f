"""What the editor changes: a style, and a list of segments and line breaks."""

from typing import NamedTuple

from tokenbook.core.settings import CONTEXT_STATS, LABELLED, Settings
from tokenbook.statusline import layout
from tokenbook.statusline.moment import is_labelled
from tokenbook.statusline.registry import SEGMENTS

BREAK = "/"

_ALWAYS_SHOWN = "budget"  # hiding it would do nothing, so it is listed only to keep its place


class Row(NamedTuple):
    name: str  # of a segment, or BREAK
    is_shown: bool = True


class Choice(NamedTuple):
    style: str
    rows: tuple[Row, ...]

    def lines(self) -> list[list[str]]:
        names = " ".join(row.name for row in self.rows if row.is_shown)
        return [line.split() for line in names.split(BREAK) if line.strip()]

    def is_like(self, other: "Choice") -> bool:
        return (self.style, self.lines()) == (other.style, other.lines())

    def toggled(self, at: int) -> "Choice":
        """Shows or hides a segment, or removes a line break."""
        name, is_shown = self.rows[at]
        return self._with(at, at + 1, *([] if name == BREAK else [Row(name, not is_shown)]))

    def swapped(self, upper: int) -> "Choice":
        return self._with(upper, upper + 2, self.rows[upper + 1], self.rows[upper])

    def with_break(self, at: int) -> "Choice":
        return self._with(at, at, Row(BREAK))

    def in_other_style(self) -> "Choice":
        return self._replace(style=CONTEXT_STATS if self.style == LABELLED else LABELLED)

    def _with(self, start: int, end: int, *rows: Row) -> "Choice":
        return self._replace(rows=(*self.rows[:start], *rows, *self.rows[end:]))


def choice_in(settings: Settings) -> Choice:
    """The segments that these settings show, then the others."""
    lines = [" ".join(line) for line in layout.picked_lines(settings) if line]
    shown = f" {BREAK} ".join(lines).split()
    hidden = [name for name in SEGMENTS if name not in (*shown, _ALWAYS_SHOWN)]
    rows = (*map(Row, shown), *(Row(name, False) for name in hidden))
    return Choice(LABELLED if is_labelled(settings) else CONTEXT_STATS, rows)


_PRESETS = {
    "Default": "",
    "Minimal": "segments = context cost / warning",
    "Costs": "segments = directory model context / last_prompt cost today / cache / warning",
    "Plan limits": "segments = directory git model context / limits / warning",
    "Detailed": "segments = directory git pr model caveman / context delta zone"
    " / last_prompt cost today tps / cache / limits / warning",
    "Short words": f"style = {CONTEXT_STATS}\n"
    "segments = directory git pr context cost model caveman / cache limits today / warning",
    "context-stats": f"style = {CONTEXT_STATS}",
}
PRESETS = {
    name: choice_in(Settings(f"style = {LABELLED}\n{text}")) for name, text in _PRESETS.items()
}
