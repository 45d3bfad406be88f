"""A screen that shows a report's blocks, which a worker fetches."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from tokenbook.core.errors import TokenbookError
from tokenbook.present.blocks import Block, Notes
from tokenbook.present.terminal import terminal_text

Question = Callable[[], Sequence[Block]]


class AnswerScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(self, question: Question) -> None:
        super().__init__()
        self._asked = question
        self._blocks: Sequence[Block] = [Notes(["Reading the ledger…"])]
        self._text = Static(id="answer")

    def compose(self) -> ComposeResult:
        yield VerticalScroll(self._text)
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.ask(self._asked)

    def on_resize(self) -> None:
        self._show(self._asked, self._blocks)

    def ask(self, question: Question) -> None:
        self._asked = question
        self._answer(question)

    @work(thread=True)
    def _answer(self, question: Question) -> None:
        try:
            blocks = question()
        except (TokenbookError, OSError) as error:
            blocks = [Notes([str(error)])]
        self.app.call_from_thread(self._show, question, blocks)

    def _show(self, question: Question, blocks: Sequence[Block]) -> None:
        if question is self._asked:
            self._blocks = blocks
            self._text.update(Text.from_ansi(terminal_text(blocks, max(self.size.width - 4, 20))))
