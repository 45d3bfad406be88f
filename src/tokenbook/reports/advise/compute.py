"""What to change, ranked by what it would have been worth."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from tokenbook.analysis.conversation.steps import SessionLog, active_sessions, session_logs
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.run import Replayer, replay
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.keys.prompts import prompt_names
from tokenbook.engine.totals.grouping import totals
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.ledger.read.view import View
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text
from tokenbook.reports.advise import findings
from tokenbook.reports.advise.advice import REPLAY, Advice, Passed, Worth, replayed
from tokenbook.reports.advise.advisers import ADVISERS, WITHOUT_SETTINGS
from tokenbook.reports.advise.commands import trial_command, whatif_command
from tokenbook.reports.advise.scope import Scope, with_default_period
from tokenbook.reports.advise.weekly import WeeklyLimit, weekly_limit
from tokenbook.reports.parts.no_history import no_history_warnings
from tokenbook.sources.source import CACHE, STATUS_LINE

_EXAMPLES = 3


class Example(NamedTuple):
    id: str  # of a session or a prompt
    saving_usd: float


class Item(Struct, frozen=True):
    advice: Advice
    share: float  # of the scope's known cost
    weekly_points: float | None
    session_count: int
    sessions: list[Example]  # where most of its worth lies, like `prompts`
    prompts: list[Example]
    whatif: str | None
    trial: str | None
    losing_sessions: int = 0


class Combined(Struct, frozen=True):
    """One replay with the changes of several items."""

    worth: Worth
    share: float
    weekly_points: float | None
    codes: list[str]
    left_out: list[str]


class Advised(Struct):
    scope: str  # in words
    totals: Measures
    unpriced_models: list[str]
    other_responses: int  # from agents whose settings we do not know
    items: list[Item] = []  # sure gains first, then the most valuable
    passed: list[Passed] = []
    combined: Combined | None = None
    weekly: WeeklyLimit | None = None
    findings: list[Finding] = []
    notes: list[Text] = []
    warnings: list[str] = []
    is_default_period: bool = False
    knows_settings: bool = True  # if not, it is all about other agents


def compute(book: Book, read: Mapping[View, list[SessionLog]] | None = None) -> Advised:
    """`read` has the sessions that were already read with the book's query."""
    # The agent that runs our status line is the one whose settings we know.
    chosen = with_default_period(book.able_to(STATUS_LINE))
    scope = Scope(chosen)
    whole = scope.totals if chosen.view is book.view else totals(book.within(chosen.span))
    others = whole.responses - scope.totals.responses
    if others and not scope.totals.responses:
        chosen = with_default_period(book.able_to(CACHE))
        scope = Scope(chosen, knows_settings=False)
    unpriced = sorted({piece.tariff.model for piece in scope.pieces if piece.price is None})
    result = Advised(chosen.query.in_words(), scope.totals, unpriced, others)
    result.knows_settings = scope.knows_settings
    result.is_default_period = chosen.span != book.span
    if scope.totals.priced_usd:
        advice, result.passed = _considered(scope, (read or {}).get(chosen.view, []))
        result.weekly = weekly_limit(scope) if advice and scope.knows_settings else None
        same = chosen
        if others and "source" not in chosen.query.where:
            same = chosen.only("source", *sorted({r.source for r in chosen.view.roots.values()}))
        result.items = [_item(scope, one, result.weekly, book, same) for one in advice]
        result.combined = _combined(scope, advice, result.weekly)
    result.findings = [*findings.findings(result), *findings.cautions(result, book)]
    result.notes = findings.notes(result)
    result.warnings = [*book.remarks, *no_history_warnings(book)]
    return result


def _logs(book: Book, read: list[SessionLog]) -> Iterator[SessionLog]:
    """A session is read again only if the book's period leaves out some of its chosen steps."""
    sessions, has_time = active_sessions(book), book.query.has_time
    active = set(sessions)
    same = {
        log.session: log
        for log in read
        if log.session in active
        and all(has_time(step.request.time) for step in log.steps if step.is_selected)
    }
    others = session_logs(book, [one for one in sessions if one not in same])
    return (same.get(session) or next(others) for session in sessions)


def _considered(scope: Scope, read: list[SessionLog]) -> tuple[list[Advice], list[Passed]]:
    """Every adviser and every replay share one reading of the sessions."""
    advisers = [kind(scope) for kind in (ADVISERS if scope.knows_settings else WITHOUT_SETTINGS)]
    asked = [adviser.candidates() for adviser in advisers]
    replayer = Replayer(scope.book, list(chain.from_iterable(asked)))
    for log in _logs(scope.book, read):
        replayer.add(log)
        for steps in log.conversations():
            for adviser in advisers:
                adviser.see(log, steps)
    replays = iter(replayer.results())
    found = [
        one
        for adviser, candidates in zip(advisers, asked, strict=True)
        for one in adviser.conclude(list(islice(replays, len(candidates))))
    ]
    advice = [one for one in found if isinstance(one, Advice)]
    advice.sort(key=lambda one: (not one.worth.is_sure, -one.worth.saving_usd))
    return advice, [one for one in found if isinstance(one, Passed)]


def _item(
    scope: Scope, advice: Advice, weekly: WeeklyLimit | None, asked: Book, same: Book
) -> Item:
    worth = advice.worth
    sessions = _largest(worth.by_session())
    return Item(
        advice,
        worth.saving_usd / float(scope.totals.priced_usd),
        weekly.points_a_week(worth.saving_usd) if weekly else None,
        len(sessions),
        sessions[:_EXAMPLES],
        _prompts(scope.book, worth),
        whatif_command(same, advice),
        trial_command(asked, advice),
        sum(round(usd, 9) < 0 for usd in worth.by_session().values()),
    )


def _largest(amounts: dict[str, float]) -> list[Example]:
    gains = [Example(key, round(usd, 9)) for key, usd in amounts.items() if usd > 0]
    return sorted(gains, key=lambda one: (-one.saving_usd, one.id))


def _prompts(book: Book, worth: Worth) -> list[Example]:
    """By the names that `tokenbook prompts` has for them."""
    amounts, name = worth.by_prompt, prompt_names(book)
    largest = sorted(amounts, key=lambda key: -amounts[key])[:_EXAMPLES]
    sessions = {session for session, _ in largest}
    names = {
        (book.threads[piece.sums.thread].session, piece.sums.prompt_id): name(piece.sums)
        for piece in priced_pieces(book.only("session", *sessions), ["prompt"])
    }
    by_name: dict[str, float] = {}
    for key, prompt in names.items():
        if prompt:
            by_name[prompt] = by_name.get(prompt, 0) + amounts.get(key, 0)
    return _largest(by_name)[:_EXAMPLES]


def _combined(scope: Scope, advice: list[Advice], weekly: WeeklyLimit | None) -> Combined | None:
    """Gains overlap, so they cannot be added. An upper bound has no place in a replay."""
    parts = [one for one in advice if one.changes and one.worth.basis == REPLAY]
    if not parts:
        return None
    worth = parts[0].worth
    if len(parts) > 1:
        joint = Changes()
        for one in parts:
            assert one.changes
            joint = replace(joint, **{k: v for k, v in asdict(one.changes).items() if v})
        worth = replayed(replay(scope.book, [joint])[0])
    codes = [one.code for one in parts]
    return Combined(
        worth,
        worth.saving_usd / float(scope.totals.priced_usd),
        weekly.points_a_week(worth.saving_usd) if weekly else None,
        codes,
        [one.code for one in advice if one.code not in codes],
    )
