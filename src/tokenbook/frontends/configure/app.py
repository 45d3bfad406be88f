"""The status line's editor: presets, the segments, and a preview from the real drawing code."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, ScrollableContainer
from textual.widgets import Footer, OptionList, Static

from tokenbook.core.errors import TokenbookError
from tokenbook.core.settings import Settings
from tokenbook.core.text import printable
from tokenbook.frontends.configure.choice import BREAK, PRESETS, Choice, Row, choice_in
from tokenbook.frontends.configure.conf_file import ConfFile
from tokenbook.frontends.configure.sample import Sample
from tokenbook.statusline import layout
from tokenbook.statusline.registry import SEGMENTS

_WIDTHS = (80, 60, 120, 40)
_SAVED = "Your line"
_NOTHING_PICKED = "Pick at least one segment."


class Editor(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "tokenbook configure"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_row", "Show/hide"),
        Binding("u,shift+up", "move(-1)", "Move up"),
        Binding("d,shift+down", "move(1)", "Move down"),
        Binding("n", "new_line", "New line"),
        Binding("t", "style", "Style"),
        Binding("w", "width", "Width"),
        Binding("s,ctrl+s", "save", "Save"),
        Binding("q,escape,ctrl+c", "quit", "Quit"),
        Binding("left", "focus('presets')", show=False),
        Binding("right", "focus('rows')", show=False),
    ]

    def __init__(self, file: ConfFile, clock: Callable[[], int]) -> None:
        super().__init__()
        self.has_saved = False
        self._file, self._clock = file, clock
        self._saved = self._choice = choice_in(file.settings())
        self._widths, self._may_discard = _WIDTHS, False
        self._presets = OptionList(_SAVED, *PRESETS, id="presets")
        self._rows, self._preview, self._notice = (
            OptionList(id="rows"),
            Static(),
            Static(id="notice"),
        )

    def compose(self) -> ComposeResult:
        self._presets.border_title, self._presets.border_subtitle = "Presets", "Enter uses one"
        self._rows.border_subtitle = "↑ ↓ choose · ← presets"
        yield Horizontal(self._presets, self._rows)
        with ScrollableContainer(id="preview") as box:
            box.border_title = "Preview, with made-up figures"
            box.border_subtitle = "Tab comes here, to scroll"
            yield self._preview
        yield self._notice
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._show(self._choice, 0)
        self._rows.focus()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_list is self._rows:
            self._show(self._choice.toggled(event.option_index), self._at)
        else:
            self._use_preset(event.option_index)

    def on_option_list_option_highlighted(self) -> None:
        self._draw_preview()

    def action_toggle_row(self) -> None:
        if self._presets.has_focus:
            self._use_preset(self._presets.highlighted or 0)
        else:
            self._show(self._choice.toggled(self._at), self._at)

    def action_move(self, by: int) -> None:
        if 0 <= (target := self._at + by) < len(self._choice.rows):
            self._show(self._choice.swapped(min(self._at, target)), target)

    def action_new_line(self) -> None:
        """The segment under the cursor starts a line."""
        self._show(self._choice.with_break(self._at), self._at + 1)

    def action_style(self) -> None:
        self._show(self._choice.in_other_style(), self._at)

    def action_width(self) -> None:
        self._widths = (*self._widths[1:], self._widths[0])
        self._draw_preview()

    def action_save(self) -> None:
        if not self._choice.lines():
            return self._say(_NOTHING_PICKED, is_urgent=True)
        try:
            # Read again, to keep what another program has written since.
            ConfFile(self._file.named).write(self._choice)
            self._file = ConfFile(self._file.named)
        except (TokenbookError, OSError) as error:
            return self._say(f"Not saved: {error}", is_urgent=True)
        self._saved, self.has_saved = self._choice, True
        return self._say(f"Saved in {self._file.named}")

    async def action_quit(self) -> None:
        if self._may_discard or self._choice.is_like(self._saved):
            return self.exit()
        self._may_discard = True
        return self._say("Press s to save your changes, or q again to lose them.", is_urgent=True)

    @property
    def _at(self) -> int:
        return min(self._rows.highlighted or 0, len(self._choice.rows) - 1)

    def _use_preset(self, at: int) -> None:
        self._show([self._saved, *PRESETS.values()][at], 0)

    def _show(self, choice: Choice, at: int) -> None:
        self._choice, self._may_discard, scrolled = choice, False, self._rows.scroll_y
        self._rows.set_options(map(_row_text, choice.rows))
        self._rows.scroll_y = scrolled
        self._rows.highlighted = min(at, len(choice.rows) - 1)
        self._rows.border_title = f"Segments, in the {choice.style} style"
        self._say("Not saved yet." if not choice.is_like(self._saved) else self._file.named)
        self._draw_preview()

    def _draw_preview(self) -> None:
        if not self._choice.lines():
            return self._preview.update(_NOTHING_PICKED)
        settings = Settings(self._file.text_with(self._choice))
        sample = Sample(settings, self._clock() / 1000, self._choice.rows[self._at].name)
        parts = []
        for columns in self._widths:
            width = layout.width_within(columns)
            parts.append(Text(f"In a terminal of {columns} columns ".ljust(width, "┈"), "italic"))
            parts.append(Text.from_ansi(layout.render(sample, width, coloured=True)))
        return self._preview.update(Text("\n", no_wrap=True).join(parts))

    def _say(self, words: str, is_urgent: bool = False) -> None:
        self._notice.update(Text(printable(words)))
        self._notice.set_class(is_urgent, "urgent")


def _row_text(row: Row) -> Text:
    if row.name == BREAK:
        return Text("─── new line (space removes it) ───", "dim")
    about = SEGMENTS[row.name][1] if row.name in SEGMENTS else "not a segment, so it shows nothing"
    name = f"[{'x' if row.is_shown else ' '}] {printable(row.name):<13}"
    return Text.assemble((name, "bold" if row.is_shown else ""), (about, "dim"))
