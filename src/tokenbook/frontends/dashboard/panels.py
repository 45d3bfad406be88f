"""The parts of the session screen. Each paints a finished `SessionDetail` at its own size."""

from itertools import pairwise

from rich.console import RenderableType
from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget

from tokenbook.core import zones
from tokenbook.core.text import display_width, printable, shorten
from tokenbook.present.cells import Text as Words
from tokenbook.present.colours import ZONE_COLOURS
from tokenbook.present.formats import plain, with_same_decimals
from tokenbook.present.plot import plot
from tokenbook.reports.graph import live
from tokenbook.reports.graph.charts import TYPES, session_charts
from tokenbook.reports.graph.detail import SessionDetail

TABS = {
    "cumulative": "Context",
    "delta": "Growth",
    "cache": "Cache",
    "io": "In/out",
    "cost": "Cost",
    "mi": "Room",
    "tps": "Speed",
}
_ROOM_FOR_TWO = 22
_CELL = 26
_Pairs = tuple[tuple[str, str], ...]


def _line(*parts: tuple[str, str]) -> Text:
    """Never markup: a name such as `[red]` stays text."""
    return Text.assemble(
        *((printable(text), style) for text, style in parts), no_wrap=True, overflow="ellipsis"
    )


def _in_words(pairs: list[tuple[str, Words]]) -> _Pairs:
    names, values = zip(*pairs, strict=True)
    return tuple(zip(names, map(plain, with_same_decimals(values)), strict=True))


class Panel(Widget):
    detail: SessionDetail | None = None

    def show(self, detail: SessionDetail | None) -> None:
        self.detail = detail
        self.refresh(layout=True)

    def render(self) -> RenderableType:
        return self.paint(self.detail, self.size.width) if self.detail else ""

    def paint(self, detail: SessionDetail, width: int) -> RenderableType:
        raise NotImplementedError


class Title(Panel):
    status: reactive[str] = reactive("")

    def paint(self, detail: SessionDetail, width: int) -> RenderableType:
        first, *rest = map(plain, live.identity(detail))
        line = _line((first, "bold"), *((f" · {word}", "dim") for word in rest))
        line.truncate(max(width - display_width(self.status) - 1, 1), overflow="ellipsis", pad=True)
        return line + _line((f" {self.status}", "cyan"))


class Gauge(Panel):
    def paint(self, detail: SessionDetail, width: int) -> RenderableType:
        context, figure = detail.report.context, plain(live.fill(detail))
        if not (context.zone and context.window and context.tokens is not None):
            return _line((figure, "bold"))
        bar, cells = _line(), max(width - len(figure) - 1, 0)
        for cell in range(cells):
            at = context.window * cell // cells
            colour = ZONE_COLOURS[zones.zone_among(detail.zone_ends, at)]
            bar.append(*(("█", colour) if at < context.tokens else ("━", f"dim {colour}")))
        bar.append(f" {figure}" if cells else figure, "bold")
        zone, outlook = context.zone, plain(live.outlook(detail))
        state, advice = detail.words.state(zone), f": {detail.words.advice(zone)}"
        if len(state + advice + outlook) + 3 > width:
            outlook = plain(live.outlook(detail, is_short=True))
        if len(state + advice + outlook) + 3 > width:
            advice = ""
        words = _line((state, f"bold {ZONE_COLOURS[zone]}"), (advice, ""), (f" · {outlook}", "dim"))
        return Text("\n", no_wrap=True, overflow="ellipsis").join([bar, words])


class Charts(Panel):
    kind: reactive[str] = reactive("cumulative")

    def paint(self, detail: SessionDetail, width: int) -> RenderableType:
        names, height = TYPES[self.kind], self.size.height - 1
        if self.kind == "cumulative" and height >= _ROOM_FOR_TWO:
            names = TYPES["both"]
        drawn = "\n".join(
            plot(one, width, height // len(names)) for one in session_charts(detail, names)
        )
        return Text("\n", no_wrap=True).join([self._tabs(detail, width), Text.from_ansi(drawn)])

    def _tabs(self, detail: SessionDetail, width: int) -> Text:
        tabs = TABS if detail.is_plain else TABS | {"mi": detail.words.score}
        is_roomy = width >= sum(len(name) + 4 for name in tabs.values())
        line = Text()
        for number, (kind, name) in enumerate(tabs.items(), 1):
            label = f" {number} {name} " if is_roomy or kind == self.kind else f" {number} "
            tab = Text(label, "bold reverse" if kind == self.kind else "dim")
            line += tab.on(click=f"app.chart('{kind}')")
        return line


class Summary(Panel):
    pairs: reactive[_Pairs] = reactive((), layout=True)
    short_pairs: _Pairs = ()  # for a narrow screen

    def tick(self, now: int) -> None:
        """Repaints only if the countdown's text has changed."""
        if self.detail:
            self.short_pairs = _in_words(live.summary_pairs(self.detail, now, is_short=True))
            self.pairs = _in_words(live.summary_pairs(self.detail, now))

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return max(map(len, self._columns(width)), default=0)

    def paint(self, detail: SessionDetail, width: int) -> RenderableType:
        columns = self._columns(width)
        cell = min(width // max(len(columns), 1), _CELL + 12) - (2 if len(columns) > 1 else 0)
        lines = [_line() for _ in range(max(map(len, columns), default=0))]
        for column in columns:
            for line, (name, value) in zip(
                lines, [*column, *[("", "")] * len(lines)], strict=False
            ):
                name = shorten(name, max(cell - len(value) - 1, 3))
                line.append(name, "dim").append(
                    printable(value).rjust(cell - len(name)), "bold"
                ).append("   ")
        return Text("\n", no_wrap=True, overflow="crop").join(lines)

    def _columns(self, width: int) -> list[list[tuple[str, str]]]:
        count = min(max(width // _CELL, 1), 3)
        pairs = list(self.pairs if count > 1 else self.short_pairs)
        ends = [-(-len(pairs) * n // count) for n in range(count + 1)]
        return [pairs[start:end] for start, end in pairwise(ends)]
