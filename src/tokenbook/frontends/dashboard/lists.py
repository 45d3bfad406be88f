"""The session picker, the history that drills down to it, and a session's prompts."""

from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, OptionList, Static

from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.frontends.dashboard.answers import AnswerScreen
from tokenbook.frontends.dashboard.feed import Feed
from tokenbook.frontends.dashboard.picker import (
    Listing,
    history_listing,
    prompt_listing,
    session_listing,
)
from tokenbook.present.blocks import Table
from tokenbook.present.terminal_table import lay_out

_HISTORY_KEYS = ("day", "project", "model")


class _ListScreen(Screen[str | None]):
    """A table to choose a row from. It ends with a session's id, or with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed
        self.listing = Listing("Reading the ledger…", Table([]), [])

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        yield OptionList()
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.reload()

    def on_resize(self) -> None:
        self._fill(self.listing)

    def read(self) -> Listing:
        raise NotImplementedError

    @work(thread=True, exclusive=True)
    def reload(self) -> None:
        try:
            listing = self.read()
        except (TokenbookError, OSError) as error:
            listing = Listing(str(error), Table([]), [])
        self.app.call_from_thread(self._fill, listing)

    def _fill(self, listing: Listing) -> None:
        if not self.is_attached:
            return
        options, is_same = self.query_one(OptionList), listing is self.listing
        self.listing, highlighted = listing, options.highlighted if is_same else 0
        heading = [Text(printable(listing.title), "bold")]
        options.clear_options()
        if listing.values:
            header, rows, _ = lay_out(listing.table, self.size.width - 3)
            heading += map(Text.from_ansi, header)
            options.add_options([Text.from_ansi("\n".join(row), no_wrap=True) for row in rows])
            options.highlighted = highlighted or 0
        self.query_one("#heading", Static).update(Text("\n").join(heading))


class SessionPicker(_ListScreen):
    def __init__(self, feed: Feed, within: tuple[str, str | None] | None = None) -> None:
        """`within` is a key of the history, and the value that was chosen there."""
        super().__init__(feed)
        self._within = within

    def read(self) -> Listing:
        if self._within is None:
            found = self.feed.usage(["session"])
            return session_listing(found.usage, found.sampled or [])
        key, value = self._within
        return session_listing(self.feed.usage([key, "session"]).usage, [], (value,))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self.listing.values[event.option_index])


class History(_ListScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key[0], f"by('{key}')", key.title()) for key in _HISTORY_KEYS
    ]
    _key = _HISTORY_KEYS[0]

    def read(self) -> Listing:
        return history_listing(self.feed.usage([self._key]).usage)

    def action_by(self, key: str) -> None:
        self._key = key
        self.reload()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        within = (self.listing.key, self.listing.values[event.option_index])
        self.app.push_screen(SessionPicker(self.feed, within), self._picked)

    def _picked(self, session: str | None) -> None:
        if session:
            self.dismiss(session)


class PromptList(_ListScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "order(None)", "Newest"),
        Binding("c", "order('cost')", "Most expensive"),
    ]
    _sort: str | None = None

    def __init__(self, feed: Feed, session: str) -> None:
        super().__init__(feed)
        self._session = session

    def read(self) -> Listing:
        return prompt_listing(self.feed.prompts(self._session, self._sort))

    def action_order(self, sort: str | None) -> None:
        self._sort = sort
        self.reload()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if prompt := self.listing.values[event.option_index]:
            self.app.push_screen(AnswerScreen(lambda: self.feed.prompt(self._session, prompt)))
