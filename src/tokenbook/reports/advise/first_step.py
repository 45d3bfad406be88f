"""One thing to do, from sums alone, for a screen that cannot wait for replays."""

from collections.abc import Callable

from tokenbook.agent_settings.applied import read_applied
from tokenbook.agent_settings.levers import cheaper_model
from tokenbook.analysis.replay.routes import COSTLY_SPEEDS
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.book.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import say
from tokenbook.pricing.model_ids import base_name
from tokenbook.reports.parts import measures

_DAYS = 7
_LEAST_SHARE = 0.1
_LONG_CONTEXT = 150_000  # tokens in the average request of a thread
_COMMAND = "tokenbook advise"


def first_step(book: Book) -> Finding:
    """A recorded fact about the last week that `advise` can act on. It names no saving."""
    try:
        made = read_applied(book.workspace.home)
    except TokenbookError:  # `advise` says so
        made = []
    if made and 1 <= (days := (book.now - made[-1].time) // DAY_MS) <= 2 * _DAYS:
        ago = "yesterday" if days == 1 else f"{days} days ago"
        return Finding(f"You changed a setting {ago}. To see what came of it:", _COMMAND)
    week = book.within(Span(book.now - _DAYS * DAY_MS, book.now + 1))
    pieces = [one for one in priced_pieces(week, ["agent"]) if one.price and one.sums.responses]
    whole = sum(one.measures.priced_usd for one in pieces)

    def is_costly(piece: Piece, role: str) -> bool:
        is_of_role = book.threads[piece.sums.thread].role == role
        return is_of_role and bool(cheaper_model(base_name(piece.tariff.model)))

    leads: dict[str, tuple[str, Callable[[Piece], bool]]] = {
        "fast_mode": ("Responses at a higher speed", lambda one: one.tariff.speed in COSTLY_SPEEDS),
        "compact_at": ("Sessions with a long context", _is_long),
        "subagent_model": (
            "Subagents on a top model",
            lambda one: is_costly(one, UNTYPED_SUBAGENT),
        ),
        "main_model": ("Main conversations on a top model", lambda one: is_costly(one, MAIN)),
    }
    for code, (what, fits) in leads.items():
        part = total([Measures(), *(one.measures for one in pieces if fits(one))])
        is_large = whole and float(part.priced_usd / whole) >= _LEAST_SHARE
        if is_large and all(one.code != code for one in made):
            share = cells.share(float(part.priced_usd / whole))
            statement = "{} cost {} in the last {} days ({}). To see what you could change:"
            return Finding(say(statement, what, measures.cost(part), str(_DAYS), share), _COMMAND)
    return Finding("To see what you could change:", _COMMAND)


def _is_long(piece: Piece) -> bool:
    sums = piece.sums
    return sums.input + sums.cache_write + sums.cache_read >= _LONG_CONTEXT * sums.responses
