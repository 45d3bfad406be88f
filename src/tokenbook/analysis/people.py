"""Why a person's work costs more or less than the team's median, in terms that they can change.

The measure is all of a person's cost over their main threads' responses. It is about the product
of four things: the model's price, the context's size, and what rebuilds and subagents add.
"""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from msgspec import Struct
from msgspec.structs import astuple

from tokenbook.analysis.conversation.cache_use import cache_use
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import Piece, added, priced_pieces
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import CACHE

MODEL, CONTEXT, REBUILDS, SUBAGENTS = "model", "context", "rebuilds", "subagents"
_NOTABLE = 1.25  # times the median, or its inverse
_NOTABLE_CAUSE = 1.1
FEWEST_RESPONSES = 10  # below this, a difference says little


class Habits(Struct, frozen=True):
    """Of priced responses. Each is None if the logs cannot tell."""

    usd_per_main_response: float | None
    input_usd_per_million: float | None  # the list price of the main threads' models, by tokens
    context_per_response: float | None
    rebuild_share: float | None  # of the cost, like the next
    subagent_share: float | None


class Person(Struct):
    name: str
    totals: Measures
    repos: list[tuple[str | None, Measures]]  # the most expensive first
    main_model: str | None
    main_responses: int
    habits: Habits
    ratio: float | None = None  # of `usd_per_main_response` to the median, if that is notable
    causes: list[str] = []  # those that push it that way, the strongest first


class Team(Struct, frozen=True):
    people: list[Person]  # by name
    totals: Measures
    median: Habits


def team(book: Book) -> Team | None:
    """None unless the book has several people's work."""
    if len(grouped(book.at_list_price(), ["person"]).rows) < 2:
        return None
    pieces, person_of = priced_pieces(book, ["person", "repo"]), KEYS["person"].reader(book)
    by_person: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        by_person[person_of(piece.sums) or ""].append(piece)
    rebuilt: dict[str | None, float] = defaultdict(float)
    for rebuild in cache_use(book.able_to(CACHE).at_list_price()).rebuilds:
        rebuilt[person_of(rebuild.step.request)] += rebuild.extra_usd or 0
    names = sorted(by_person, key=str.casefold)
    people = [_person(book, name, by_person[name], rebuilt[name]) for name in names]
    compared = [one for one in people if one.main_responses >= FEWEST_RESPONSES]
    columns = zip(*(astuple(one.habits) for one in compared or people), strict=True)
    usual = Habits(*map(_median, columns))
    for person in compared:
        _compare(person, usual)
    return Team(people, added(pieces), usual)


def _person(book: Book, name: str, pieces: list[Piece], rebuilt_usd: float) -> Person:
    def of_role(role: str) -> list[Piece]:
        return [one for one in pieces if one.price and book.threads[one.sums.thread].role == role]

    main, totals, able = of_role(MAIN), added(pieces), sources_with(CACHE)
    usd, responses, tokens = (
        float(totals.priced_usd),
        added(main).responses,
        added(main).prompt_tokens,
    )
    rates = sum(one.price.input * one.measures.prompt_tokens for one in main if one.price)
    shows_rebuilds = any(book.view.roots[one.sums.root].source in able for one in pieces)
    habits = Habits(
        usd / responses if responses else None,
        10**6 * rates / tokens if tokens else None,
        tokens / responses if responses else None,
        rebuilt_usd / usd if usd and shows_rebuilds else None,
        float(added(of_role(UNTYPED_SUBAGENT)).priced_usd) / usd if usd else None,
    )
    repos = [(row.key[0], row.measures) for row in grouped(book, ["repo"], pieces).rows]
    model = next((row.key[0] for row in grouped(book, ["model"], main).rows), None)
    return Person(name, totals, repos, model, responses, habits)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None


def _compare(person: Person, usual: Habits) -> None:
    own = person.habits
    ratio = _ratio(own.usd_per_main_response, usual.usd_per_main_response)
    if 1 / _NOTABLE < ratio < _NOTABLE:
        return
    factors = {
        MODEL: _ratio(own.input_usd_per_million, usual.input_usd_per_million),
        CONTEXT: _ratio(own.context_per_response, usual.context_per_response),
        REBUILDS: _ratio(_rest(usual.rebuild_share), _rest(own.rebuild_share)),
        SUBAGENTS: _ratio(_rest(usual.subagent_share), _rest(own.subagent_share)),
    }
    pushes = {cause: factor if ratio > 1 else 1 / factor for cause, factor in factors.items()}
    person.ratio = ratio
    person.causes = [
        cause
        for cause in sorted(pushes, key=pushes.__getitem__, reverse=True)
        if pushes[cause] >= _NOTABLE_CAUSE
    ]


def _rest(share: float | None) -> float | None:
    return None if share is None else 1 - share


def _ratio(one: float | None, other: float | None) -> float:
    return one / other if one and other else 1
