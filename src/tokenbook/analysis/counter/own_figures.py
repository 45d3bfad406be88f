"""Our figures against other agents' own: the cost of each response, and each thread's tokens."""

from collections import defaultdict

from msgspec import Struct

from tokenbook.analysis.conversation.steps import cost_of, session_logs
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, known_sum, total
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.model.bounds import NANO
from tokenbook.model.records import Tally

_WIDE_RATIO, _WIDE_USD = 1.25, 0.01  # price lists differ by less


class OwnCost(Struct):
    """Of one agent's priced responses with one model, where it logged a cost."""

    source: str
    model: str
    responses: int = 0
    our_usd: float = 0
    own_usd: float = 0

    @property
    def differs_widely(self) -> bool:
        low, high = sorted((self.our_usd, self.own_usd))
        return high > low * _WIDE_RATIO and high - low >= _WIDE_USD


class TokenCounter(Struct, frozen=True):
    """A whole session, against the agent's own totals."""

    session: str
    project: str
    source: str
    logged: Measures
    counter_tokens: int | None  # None if a thread has no counter
    counter_usd: float | None
    own_usd: float  # the agent's own cost of the logged responses

    @property
    def logged_tokens(self) -> int:
        return self.logged.total_tokens

    @property
    def unlogged_tokens(self) -> int | None:
        """Negative where the counter has lost something, such as a message that was undone."""
        return None if self.counter_tokens is None else self.counter_tokens - self.logged_tokens

    @property
    def is_complete(self) -> bool:
        return self.unlogged_usd is not None and not self.logged.is_lower_bound

    @property
    def unlogged_usd(self) -> float | None:
        """At the agent's own prices."""
        if self.unlogged_tokens is None or self.unlogged_tokens <= 0:
            return None if self.unlogged_tokens is None else 0.0
        return max(round((self.counter_usd or 0) - self.own_usd, 9), 0) or None


def own_costs(book: Book) -> list[OwnCost]:
    """The largest difference comes first."""
    pieces = [one for one in priced_pieces(book, ["session"]) if one.sums.logged_nanousd]
    sessions = sorted({book.threads[piece.sums.thread].session for piece in pieces})
    found: dict[tuple[str, str], OwnCost] = {}
    for step in (step for log in session_logs(book, sessions) for step in log.steps):
        ours = cost_of(book, step) if step.is_selected and step.request.logged_nanousd else None
        if ours is not None:
            key = book.view.roots[step.request.root].source, step.tariff.model
            one = found.setdefault(key, OwnCost(*key))
            one.responses += 1
            one.our_usd += ours
            one.own_usd += step.request.logged_nanousd / NANO
    return sorted(found.values(), key=lambda one: -abs(one.our_usd - one.own_usd))


def token_counters(book: Book) -> list[TokenCounter]:
    """Of the sessions with a response in the book. A counter cannot be split, so each is whole."""
    chosen = _by_session(book)
    if not chosen:
        return []
    whole, counters = _by_session(book.unfiltered()), []
    for session in chosen:
        pieces, tallies = whole[session], book.view.facts.tallies(session)
        threads = [book.threads[piece.sums.thread] for piece in pieces]
        is_whole = {thread.agent_id for thread in threads} <= {one.agent for one in tallies}
        counters.append(
            TokenCounter(
                session,
                threads[0].project,
                book.view.roots[pieces[0].sums.root].source,
                total(piece.measures for piece in pieces),
                sum(map(_tokens, tallies)) if is_whole else None,
                known_sum(one.cost_usd for one in tallies) if is_whole else None,
                sum(piece.sums.logged_nanousd for piece in pieces) / NANO,
            )
        )
    return sorted(counters, key=lambda one: (-abs(one.unlogged_tokens or 0), -one.logged_tokens))


def _by_session(book: Book) -> dict[str, list[Piece]]:
    found = defaultdict(list)
    for piece in priced_pieces(book, ["session"]):
        if piece.sums.thread:
            found[book.threads[piece.sums.thread].session].append(piece)
    return found


def _tokens(tally: Tally) -> int:
    return tally.input + tally.output + tally.cache_write + tally.cache_read
