"""The screen that answers "why did it cost that?" for the session on view."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from tokenbook.frontends.dashboard.answers import AnswerScreen, Question
from tokenbook.frontends.dashboard.feed import Feed
from tokenbook.present.blocks import Heading
from tokenbook.reports.documents.why import QUESTIONS


class WhyScreen(AnswerScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(n), f"ask('{name}')", name.title()) for n, name in enumerate(QUESTIONS, 1)
    ]

    def __init__(self, feed: Feed, session: str) -> None:
        self._feed, self._session = feed, session
        super().__init__(self._question(next(iter(QUESTIONS))))

    def action_ask(self, name: str) -> None:
        self.ask(self._question(name))

    def _question(self, name: str) -> Question:
        return lambda: [Heading(QUESTIONS[name]), *self._feed.answer(name, self._session)]
