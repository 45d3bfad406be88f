"""The screen that answers "why did it cost that?" for the session on view."""

from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.dashboard.feed import Feed
from tokenbook.present.blocks import Block, Heading, Notes
from tokenbook.present.terminal import terminal_text
from tokenbook.reports.parts.why import QUESTIONS


class WhyScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        *(Binding(str(n), f"ask('{name}')", name.title()) for n, name in enumerate(QUESTIONS, 1)),
    ]

    def __init__(self, feed: Feed, session: str) -> None:
        super().__init__()
        self._feed, self._session = feed, session
        self._asked = next(iter(QUESTIONS))
        self._blocks: list[Block] = [Notes(["Reading the ledger…"])]
        self._text = Static(id="answer")

    def compose(self) -> ComposeResult:
        yield VerticalScroll(self._text)
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.action_ask(self._asked)

    def on_resize(self) -> None:
        self._show(self._asked, self._blocks)

    def action_ask(self, name: str) -> None:
        self._asked = name
        self._answer(name)

    @work(thread=True)
    def _answer(self, name: str) -> None:
        try:
            blocks = self._feed.answer(name, self._session)
        except (TokenbookError, OSError) as error:
            blocks = [Notes([str(error)])]
        self.app.call_from_thread(self._show, name, [Heading(QUESTIONS[name]), *blocks])

    def _show(self, name: str, blocks: list[Block]) -> None:
        if name == self._asked:
            self._blocks = blocks
            self._text.update(Text.from_ansi(terminal_text(blocks, max(self.size.width - 4, 20))))
