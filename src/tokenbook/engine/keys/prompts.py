"""Which prompt a response belongs to. The grouping key and every report follow this one rule."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tokenbook.core.errors import NotFound
from tokenbook.core.text import encodable
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import MAIN, UNTYPED_SUBAGENT, NamedThread
from tokenbook.engine.keys.key import Keyed, the_only
from tokenbook.ledger.read.sums import Span, Sums
from tokenbook.model.events import SUGGESTION

# A subagent that starts later than this after a prompt's last response was not launched by it.
_LAUNCH_MS = 5 * 60_000
_NUMBER_IN = "/"

_Part = tuple[str, str]  # a thread's agent id, and the prompt id that its log gives


class _Run(NamedTuple):
    first_time: int
    last_time: int
    logged_id: str


class PromptNames:
    """The reader of the key `prompt`. It looks at whole sessions, so no filter changes a name."""

    def __init__(self, book: Book) -> None:
        self._book, self._threads = book, book.threads
        self._launchers: dict[str, dict[_Part, str]] = {}

    def __call__(self, row: Keyed) -> str | None:
        thread, logged = self._threads[row.thread], row.prompt_id
        if thread.role != MAIN:
            if thread.session not in self._launchers:
                self._launchers[thread.session] = _launchers(self._book, thread.session)
            logged = self._launchers[thread.session].get((thread.agent_id, logged), logged)
        return _unique(logged, thread.session) or None


def prompt_names(book: Book) -> PromptNames:
    return book.once(PromptNames, lambda: PromptNames(book))


def logged_id(prompt: str) -> str:
    """The id as the prompt's log has it."""
    number = prompt.partition(_NUMBER_IN)[0]
    return number if number.isdecimal() else prompt


def find_prompt(book: Book, typed: str) -> str:
    """The prompt with this id, or the only one whose id starts so."""
    prefix, name = encodable(typed.strip()).lower(), prompt_names(book)
    start = logged_id(prefix)
    near = [sums for sums in _sums(book, None) if sums.prompt_id.lower().startswith(start)]
    book.threads.load({sums.thread for sums in near})
    found = {one for one in map(name, near) if prefix and one and one.lower().startswith(prefix)}
    if not found:
        raise NotFound(f"no prompt's id starts with {typed!r}")
    whole = [one for one in found if one.lower() == prefix]
    return the_only(whole or found, typed, "prompts", "Type more of its id")


def _unique(logged: str, session: str) -> str:
    """An agent that numbers its prompts starts again in every session."""
    return f"{logged}{_NUMBER_IN}{session}" if logged.isdecimal() else logged


def _sums(book: Book, threads: Collection[int] | None) -> Iterator[Sums]:
    tariffs = book.tariffs
    for span in (Span(), None):
        yield from book.view.sums(span, tariffs, threads=threads, split=("thread", "prompt_id"))


def _launchers(book: Book, session: str) -> dict[_Part, str]:
    """The prompt that each side thread serves, if its log names none of the main thread's."""
    threads = {thread.id: thread for thread in book.threads.of_sessions([session])}
    main: dict[str, _Run] = {}
    starts: dict[_Part, tuple[int, NamedThread]] = {}
    for sums in _sums(book, threads):
        thread, logged = threads[sums.thread], sums.prompt_id
        first, last = sums.first_time, sums.last_time
        if first is None or last is None:
            continue
        if thread.role == MAIN:
            run = main.get(logged, _Run(first, last, logged))
            main[logged] = _Run(min(first, run.first_time), max(last, run.last_time), logged)
        elif (part := (thread.agent_id, logged)) not in starts or first < starts[part][0]:
            starts[part] = first, thread

    runs, found = sorted(main.values()), {}
    for (agent, logged), (start, thread) in starts.items():
        begun = bisect_right(runs, start, key=lambda run: run.first_time)
        if not begun or (logged and logged in main):
            continue
        # After the run, a compaction or a thread with an id of its own may be a typed command.
        follows = thread.kind == SUGGESTION or (thread.role == UNTYPED_SUBAGENT and not logged)
        grace = _LAUNCH_MS if follows else 0
        if start <= (run := runs[begun - 1]).last_time + grace:
            found[agent, logged] = run.logged_id or logged
    return found
