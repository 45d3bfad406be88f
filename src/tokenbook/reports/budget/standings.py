"""Each budget against what has been used. The report, the warnings and the stops all ask this."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.budgets import Spending, audience, spending_limits, spendings
from tokenbook.analysis.readings.context_size import current_context, reply_threads
from tokenbook.core import budgets, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import period_label
from tokenbook.engine.book.threads import UNTYPED_SUBAGENT
from tokenbook.engine.book.workspace import BUDGETS, Workspace
from tokenbook.engine.config.records import SpendingLimit
from tokenbook.engine.keys.prompts import prompt_names
from tokenbook.engine.totals.pieces import Piece, added, priced_pieces
from tokenbook.ledger.read.requests import Request
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import LIMITS, STATUS_LINE
from tokenbook.statusline import readings

# Why the amount that was used is not known.
MATCHES_NOTHING, BEFORE_HISTORY, NO_SESSION = "matches_nothing", "before_history", "no_session"
NO_READING = "no_fresh_reading"

FRESH_MS = 15 * 60_000  # an older reading of a limit stops nothing
_HOUR_SECONDS = 3600  # also the lifetime of a cache whose maker publishes none


class Rule(Struct, frozen=True):
    """A budget as it is set."""

    name: str  # one of `budgets.KINDS`
    limit: float
    stops: bool = False
    sources: tuple[str, ...] = ()  # the agents that it counts. None listed means every agent
    where: Mapping[str, str] = {}  # the group, repo or person that it is for

    def counted(self, book: Book) -> Book:
        whole = book.whole().at_list_price()
        return whole.of_sources(*self.sources) if self.sources else whole

    @property
    def as_limit(self) -> SpendingLimit:
        return SpendingLimit(self.name, Decimal(str(self.limit)), dict(self.where))


class Budget(Struct, frozen=True):
    rule: Rule
    subject: str | None  # the prompt, session, day or month, or the first day of the week
    used: float | None  # in the unit of the rule's limit
    is_lower_bound: bool = False
    tokens: int | None = None
    window: int | None = None
    is_window_assumed: bool = False
    why_unknown: str | None = None
    audience: list[str] | None = None  # the sessions and folders that it concerns; None for all
    unpriced: tuple[str, ...] = ()  # the models whose cost it leaves out

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def limit(self) -> float:
        return self.rule.limit

    @property
    def where(self) -> Mapping[str, str]:
        return self.rule.where

    @property
    def exceeded(self) -> bool:
        return is_over(self.rule, self.used)


def is_over(rule: Rule, used: float | None) -> bool:
    """A prompt may start as many subagents as its budget says. Any other amount ends at its own."""
    if rule.name == "subagents":
        return used is not None and used > rule.limit
    return budgets.is_crossed(used, rule.limit)


def chosen_rules(workspace: Workspace) -> list[Rule]:
    """Those of `budget set`."""
    try:
        return [Rule(kind, *one) for kind, one in budgets.chosen(workspace.home).items()]
    except ValueError as error:
        raise TokenbookError(str(error)) from error


def written_rules(book: Book) -> list[Rule]:
    """Those of statusline.conf and config.toml. They only warn, and count `budget_sources`."""
    named = book.workspace.sources_for(BUDGETS)
    sources = () if len(named) == len(SOURCES) else tuple(named)
    amounts = {kind: book.settings[f"budget_{kind}"] for kind in ("context", "session")}
    return [
        *(Rule(kind, amount, False, sources) for kind, amount in amounts.items() if amount),
        *(Rule(x.period, float(x.usd), False, sources, x.where) for x in spending_limits(book)),
    ]


class SessionCosts:
    """One session's responses, by prompt."""

    def __init__(self, book: Book, session: str) -> None:
        self.book = book = book.whole().at_list_price().only("session", session)
        self.by_prompt: dict[str | None, list[Piece]] = defaultdict(list)
        for piece in priced_pieces(book, ["prompt"]):
            self.by_prompt[prompt_names(book)(piece.sums)].append(piece)

    def latest_prompt(self, agent_id: str, since: int = 0) -> str | None:
        """That of the newest response of the main thread, or of one subagent."""
        threads = self.book.threads
        own = [
            (time, name or "")
            for name, pieces in self.by_prompt.items()
            for piece in pieces
            if (time := piece.sums.last_time or 0) >= since
            and threads[piece.sums.thread].agent_id == agent_id
        ]
        return max(own)[1] or None if own else None


def session_costs(book: Book, session: str) -> SessionCosts:
    return book.once((SessionCosts, session), lambda: SessionCosts(book, session))


def subagents_in(book: Book, pieces: Sequence[Piece]) -> set[str]:
    threads = (book.threads[piece.sums.thread] for piece in pieces)
    return {one.agent_id for one in threads if one.role == UNTYPED_SUBAGENT}


def standing(book: Book, rule: Rule, session: str | None, prompt: str | None) -> Budget:
    """As it is now. The book's filters do not apply."""
    book = rule.counted(book)
    if rule.name in budgets.CALENDAR:
        [[spending]] = spendings(book, [rule.as_limit])
        told = audience(book, spending) if spending.is_crossed else None
        return replace(of_period(book, rule, spending), audience=told)
    if rule.name in budgets.LIMITS:
        return _of_limit(book, rule, session)
    if session is None:
        return Budget(rule, None, None)
    if rule.name == "context":
        return _of_context(book, rule, session)
    if rule.name == "cold":
        return _of_cache(book, rule, session)
    if rule.name == "session":
        return of_pieces(rule, session, priced_pieces(book.only("session", session)))
    pieces = session_costs(book, session).by_prompt.get(prompt, []) if prompt else []
    if rule.name == "subagents":
        return Budget(rule, prompt, len(subagents_in(book, pieces)))
    return of_pieces(rule, prompt, pieces)


def of_period(book: Book, rule: Rule, one: Spending) -> Budget:
    return of_pieces(rule, period_label(rule.name, one.first_day, book.first_weekday), one.pieces)


def of_pieces(rule: Rule, subject: str | None, pieces: Sequence[Piece]) -> Budget:
    unpriced = sorted({one.tariff.model for one in pieces if one.measures.unpriced_responses})
    return replace(of_cost(rule, subject, added(pieces)), unpriced=tuple(unpriced))


def of_cost(rule: Rule, subject: str | None, spent: Measures) -> Budget:
    return Budget(rule, subject, spent.cost_usd, spent.is_lower_bound)


def _of_context(book: Book, rule: Rule, session: str) -> Budget:
    context = current_context(book, session)
    tokens, window = context.tokens, context.compacts_at or context.window
    share = tokens / window if tokens is not None and window else None
    return Budget(rule, session, share, False, tokens, window, context.is_window_assumed)


class Reading(NamedTuple):
    is_own: bool  # the session's own comes first, since another session may be another account's
    time: int
    resets_at: int  # in seconds
    percent: float


def newest_reading(book: Book, limit: str, session: str | None) -> Reading | None:
    """Of a window that is still open, among the agents whose logs the book looked for."""
    found = []
    for root in book.roots:
        if STATUS_LINE in SOURCES[root.source].abilities:  # sooner than a sync would bring it
            live = paths.live_dir(root.path, book.workspace.home)
            time, resets, percent = readings.latest_limit(live, limit)
            found.append(Reading(False, round(1000 * time), resets, percent))
        elif LIMITS in SOURCES[root.source].abilities:
            facts = book.of_sources(root.source).view.facts
            for one in facts.limit_levels(limit, book.now // 1000, book.now + FRESH_MS):
                is_own = one.session == session and book.now - one.last < FRESH_MS
                found.append(Reading(is_own, one.last, one.resets_at, one.percent))
    return max((one for one in found if 1000 * one.resets_at > book.now), default=None)


def _of_limit(book: Book, rule: Rule, session: str | None) -> Budget:
    reading = newest_reading(book, rule.name, session)
    if reading is None or book.now - reading.time >= FRESH_MS:
        return Budget(rule, None, None, why_unknown=NO_READING)
    resets = book.moment(1000 * reading.resets_at + 30_000)  # it wavers by some seconds
    return Budget(rule, f"{resets:%Y-%m-%d %H:%M}", reading.percent / 100)


def _of_cache(book: Book, rule: Rule, session: str) -> Budget:
    replies = book.view.requests(reply_threads(book, session))
    if not replies:
        return Budget(rule, session, 0)
    *_, (last, lifetime) = cache_lifetimes(book, replies)
    tokens = current_context(book, session).tokens
    used = rebuild_cost(book, last, lifetime, tokens, book.now)
    return Budget(rule, f"{session} {last.time}", used, tokens=tokens)


def cache_lifetimes(book: Book, replies: Sequence[Request]) -> Iterator[tuple[Request, int]]:
    """Each reply of one thread, with the seconds for which it leaves its context in the cache."""
    usual = {}
    for number, tariff in book.tariffs.items():
        rule = book.prices.cache_rule(tariff.model)
        usual[number] = rule.lifetimes[0] if rule and rule.lifetimes else _HOUR_SECONDS
    is_long = False
    for one in replies:
        is_long = bool(one.cache_write_1h) if one.cache_write else is_long
        yield one, _HOUR_SECONDS if is_long else usual[one.tariff]


def rebuild_cost(
    book: Book, last: Request, lifetime: int, tokens: int | None, at: int
) -> float | None:
    """What a prompt at that time first pays to put the context in the cache again."""
    if last.time is None or at - last.time <= 1000 * lifetime:
        return 0
    price = book.pricer.tiers(book.tariffs[last.tariff], at).at(tokens or 0)
    if price is None or tokens is None:
        return None
    write = price.write_1h if lifetime == _HOUR_SECONDS else price.write_5m
    return tokens * max(write, price.input)
