"""Each prompt's cost and work, or one prompt's responses."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from operator import attrgetter

from msgspec import Struct, field

from tokenbook.analysis.conversation.prompt_costs import Prompt, Turn, Work, prompts_of, work_of
from tokenbook.analysis.conversation.prompt_words import Words, opening_words
from tokenbook.analysis.conversation.steps import cost_of
from tokenbook.analysis.counter.gaps import Counted, counted_by_client
from tokenbook.core.errors import BadInput, NotFound
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import future_start, midnight
from tokenbook.engine.book.query import ONLY_ONE_CHOOSER
from tokenbook.engine.keys.lookup import find_session
from tokenbook.engine.keys.prompts import find_prompt
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.filters import chosen_threads
from tokenbook.engine.totals.grouping import future_responses, grouped
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.present.cells import Text
from tokenbook.reports.listing import Sorts, arranged
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.no_history import no_responses_warning

DEFAULT_DAYS = 7
TABLE_ROWS = 50
_REDACTED = "--redact leaves out the prompts' words, even with --text."


class PromptRow(Struct):
    prompt: Prompt
    first_time: datetime | None
    last_time: datetime | None
    work: Work = field(default_factory=Work)  # filled in only for the rows that need it
    words: Words | None = None

    @property
    def rebuilds(self) -> int | None:
        return None if self.work.rebuilds is None else len(self.work.rebuilds)


class Response(Struct, frozen=True):
    turn: Turn
    time: datetime | None
    cost_usd: float | None


class Prompts(Struct):
    rows: list[PromptRow]  # those that --sort and --top leave
    in_table: list[PromptRow]
    count: int  # of all the rows
    is_sorted: bool
    totals: Measures
    of_subagents: Measures
    unpriced_models: list[str]
    gives_text: bool  # --text: the words may be in data, and not only in the view
    shows_words: bool
    scope: str = ""
    responses: list[Response] | None = None  # if the question is about one prompt
    by_client: Counted = Counted()
    future_responses: int = 0
    notes: list[Text] = []
    warnings: list[Text] = []


SORTS: Sorts[PromptRow] = {
    **measures.measure_sorts("prompt.measures"),
    "time": attrgetter("first_time"),
    "length": attrgetter("prompt.seconds"),
    "subagents": lambda row: row.prompt.of_subagents.cost_usd,
    "tools": attrgetter("work.tool_calls"),
    "rebuilds": attrgetter("rebuilds"),
}
_SORTS_OF_WORK = ("tools", "rebuilds")


def compute(
    book: Book,
    id: str | None = None,
    sort: str | None = None,
    top: int | None = None,
    text: bool = False,
    on_own_screen: bool = False,
) -> Prompts:
    named = _named(book, id) if id is not None else book
    book = _latest_days(named)
    found = prompt_list(book, sort, top, text, on_own_screen)
    if len(book.query.where.get("prompt", ())) == 1 and found.rows and found.rows[0].prompt.id:
        found.responses = [_response(book, turn) for turn in found.rows[0].work.turns]
    found.scope = book.query.in_words()
    found.by_client, found.future_responses = counted_by_client(book), future_responses(book)
    found.notes = [
        *measures.caveats(found.totals, found.unpriced_models, has_tokens=bool(found.responses)),
        *measures.counter_notes(found.by_client),
        *measures.future_notes(found.future_responses),
    ]
    if book.span != named.span:
        found.notes.insert(
            0, f"These are the last {DEFAULT_DAYS} days up to the newest response. See --since."
        )
    found.warnings += book.remarks
    if not found.rows:
        found.warnings.append(no_responses_warning(named))
    return found


def prompt_list(
    book: Book,
    sort: str | None = None,
    top: int | None = None,
    text: bool = False,
    on_own_screen: bool = False,
) -> Prompts:
    """The rows and totals of exactly what the book covers."""
    pieces, where = priced_pieces(book, ["prompt"]), book.query.where
    every = [
        PromptRow(one, _moment(book, one.first_time), _moment(book, one.last_time))
        for one in prompts_of(book, pieces)
    ]
    is_one = len(where.get("prompt", ())) == 1
    if sort in _SORTS_OF_WORK:
        _add_work(book, every, is_one)
    rows = arranged(every, SORTS, sort, top)
    if sort not in _SORTS_OF_WORK:
        _add_work(book, rows, is_one)

    in_table = rows
    if not (top or "session" in where):
        in_table = rows[:TABLE_ROWS] if sort else rows[-TABLE_ROWS:]
    shows_words = (text or on_own_screen) and not book.query.redact
    if shows_words:
        words = opening_words(book, [row.prompt for row in (rows if text else in_table)])
        for row in rows:
            row.words = words.get(row.prompt.id or "")
    by_role = grouped(book, ["role"], pieces)
    return Prompts(
        rows,
        in_table,
        len(every),
        bool(sort or top),
        by_role.totals,
        total(row.prompt.of_subagents for row in every),
        by_role.unpriced_models,
        text,
        shows_words,
        warnings=[_REDACTED] if text and book.query.redact else [],
    )


def _named(book: Book, typed: str) -> Book:
    """An id is a session's if it can be, and else a prompt's."""
    if book.query.file or {"session", "project"} & set(book.query.where):
        raise BadInput(ONLY_ONE_CHOOSER)
    with suppress(NotFound):
        return book.only("session", find_session(book.view, typed))
    # A redacted book knows an id that could hold a name only by its placeholder.
    for spelling in (typed, book.redaction.hide("prompt", typed)) if book.redaction else (typed,):
        with suppress(NotFound):
            return book.only("prompt", find_prompt(book, spelling))
    raise NotFound(f"no session's or prompt's id starts with {typed!r}")


def _latest_days(book: Book) -> Book:
    """A question that names no period, session or prompt is about the latest days of work."""
    if book.span or {"session", "prompt"} & set(book.query.where):
        return book
    threads = chosen_threads(book)
    if not all(KEYS[key].has or key == "source" for key in book.query.where):
        return book  # the newest response that matches could be of any age
    every = [thread.id for thread in book.threads.of_sessions()] if threads is None else threads
    latest = book.view.latest(every, future_start(book.now))
    if not (latest and latest.time):
        return book
    start = midnight(book.moment(latest.time).date() - timedelta(DEFAULT_DAYS - 1), book.zone)
    return book.within(Span(start)) if book.view.first_time(Span(0, start), threads) else book


def _add_work(book: Book, rows: Sequence[PromptRow], with_turns: bool) -> None:
    work = work_of(book, [row.prompt for row in rows], with_turns)
    for row in rows:
        row.work = work[row.prompt.id]


def _response(book: Book, turn: Turn) -> Response:
    return Response(turn, _moment(book, turn.step.request.time), cost_of(book, turn.step))


def _moment(book: Book, time: int | None) -> datetime | None:
    return book.moment(time) if time else None
