"""The live dashboard. A worker builds each snapshot; the screen only paints it."""

import queue
import threading
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.frontends.dashboard.feed import Feed
from tokenbook.frontends.dashboard.panels import TABS, Charts, Gauge, Panel, Summary, Title
from tokenbook.reports.graph.detail import SessionDetail

_ACTIVE_MS = 30_000
_SPINNER = "◐◓◑◒"
_HELP = """\
1-7, ← →   choose a chart
p          what each prompt cost
w          why did it cost that?
s          pick a session
h          history by day, project, model
f          follow the newest session
esc        go back
q          quit

Costs are at the API's list prices.
≥ means at least, and ~ an estimate.
"""
_PLAIN_HELP = """\
A response is one API request and its
reply. One prompt can need many.
The context is all that is sent with
a request. Its size in words, and the
room score (1 is empty, 0 is full),
are rough guides, not measurements.
Other words: tokenbook help glossary"""
_CONTEXT_STATS_HELP = """\
A turn is one main-thread response.
MI is a rough guide to how full the
context is, not a measurement."""


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,question_mark,enter", "dismiss", "Close"),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self, terms: str) -> None:
        super().__init__()
        self._terms = terms

    def compose(self) -> ComposeResult:
        yield Static(_HELP + self._terms, markup=False)


class Snapshot(Message):
    def __init__(self, asked: str | None, detail: SessionDetail | None, error: str = "") -> None:
        super().__init__()
        self.asked, self.detail, self.error = asked, detail, error


class Dashboard(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "tokenbook"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "help", "Help"),
        Binding("q,ctrl+c", "quit", "Quit"),
        Binding("p", "prompts", "Prompts"),
        Binding("w", "why", "Why"),
        Binding("s", "sessions", "Sessions"),
        Binding("h", "history", "History"),
        Binding("f", "follow", "Follow"),
        Binding("left", "step(-1)", show=False),
        Binding("right", "step(1)", show=False),
        *(Binding(str(n), f"chart('{kind}')", show=False) for n, kind in enumerate(TABS, 1)),
    ]

    def __init__(
        self, feed: Feed, first: SessionDetail | None, pinned: str | None, kind: str = "cumulative"
    ) -> None:
        """With no `pinned` session, it follows whichever is newest."""
        super().__init__()
        self._feed, self._detail, self._pinned = feed, first, pinned
        self._heading, self._charts, self._summary = Title(), Charts(), Summary()
        self._charts.set_reactive(Charts.kind, kind if kind in TABS else "cumulative")
        self._panels: list[Panel] = [self._heading, Gauge(), self._charts, self._summary]
        self._notice = Static(id="notice")
        self._wanted: queue.Queue[None] = queue.Queue()
        self._ended = threading.Event()
        self._is_still = feed.workspace.settings()["reduced_motion"]
        if self._is_still:
            self.animation_level = "none"

    def compose(self) -> ComposeResult:
        yield self._notice
        yield from self._panels
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.on_snapshot(Snapshot(self._pinned, self._detail))
        self.set_interval(1, self._tick)
        self.call_after_refresh(self._start_workers)

    def on_unmount(self) -> None:
        self._ended.set()
        self._wanted.put(None)

    def on_snapshot(self, snapshot: Snapshot) -> None:
        if snapshot.asked != self._pinned:
            return  # the user has moved on, and another is on its way
        if not snapshot.error:
            self._detail = snapshot.detail
        detail = self._detail
        is_waiting = detail is None or detail.is_empty
        places = ", ".join(self._feed.projects or [root.path for root in self._feed.roots])
        waiting = f"Waiting for the first response, in {places}"
        self._notice.update(Text(printable(snapshot.error or waiting)))
        self._notice.display = bool(snapshot.error) or is_waiting
        self._notice.set_class(is_waiting, "alone")
        for panel in self._panels:
            panel.display = not is_waiting
            panel.show(detail)
        self._tick()

    def action_chart(self, kind: str) -> None:
        self._charts.kind = kind

    def action_step(self, by: int) -> None:
        kinds = list(TABS)
        self._charts.kind = kinds[(kinds.index(self._charts.kind) + by) % len(kinds)]

    def action_help(self) -> None:
        is_classic = self._feed.workspace.has_context_stats_words
        self.push_screen(Help(_CONTEXT_STATS_HELP if is_classic else _PLAIN_HELP))

    def action_prompts(self) -> None:
        from tokenbook.frontends.dashboard.lists import PromptList

        if self._detail:
            self.push_screen(PromptList(self._feed, self._detail.report.session))

    def action_why(self) -> None:
        from tokenbook.frontends.dashboard.why import WhyScreen

        if self._detail:
            self.push_screen(WhyScreen(self._feed, self._detail.report.session))

    def action_sessions(self) -> None:
        from tokenbook.frontends.dashboard.lists import SessionPicker

        self.push_screen(SessionPicker(self._feed), self._pin)

    def action_history(self) -> None:
        from tokenbook.frontends.dashboard.lists import History

        self.push_screen(History(self._feed), self._pin)

    def action_follow(self) -> None:
        self._pinned = None
        self._wanted.put(None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in ("help", "quit") or len(self.screen_stack) == 1

    def _pin(self, session: str | None) -> None:
        if session:
            self._pinned = session
            self._wanted.put(None)

    def _tick(self) -> None:
        now = self._feed.workspace.clock()
        last = self._detail.points[-1].time if self._detail and self._detail.points else None
        is_active = last is not None and now - last < _ACTIVE_MS
        mark = "●" if self._is_still else _SPINNER[now // 1000 % len(_SPINNER)]
        mode = "pinned" if self._pinned else "following"
        self._heading.status = f"{mark} {mode}" if is_active else f"idle, {mode}"
        self._summary.tick(now)

    def _start_workers(self) -> None:
        self.run_worker(self._watch, thread=True)
        self.run_worker(self._build, thread=True)

    def _watch(self) -> None:
        for _ in self._feed.changes(self._ended):
            self._wanted.put(None)

    def _build(self) -> None:
        """One snapshot serves every request that came while the last was being built."""
        while self._wanted.get() is None and not self._ended.is_set():
            if not self._wanted.empty():
                continue
            asked = self._pinned
            try:
                self.post_message(Snapshot(asked, self._feed.detail(asked)))
            except (TokenbookError, OSError) as error:
                self.post_message(Snapshot(asked, None, str(error)))
