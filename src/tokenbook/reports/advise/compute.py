"""What to change, ranked by what it would have been worth."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from itertools import chain, islice
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.agent_settings.applied import read_applied
from tokenbook.analysis.conversation.steps import SessionLog
from tokenbook.analysis.conversation.stored import by_session
from tokenbook.analysis.replay.changes import together
from tokenbook.analysis.replay.run import Replayer, SessionReplays
from tokenbook.analysis.replay.summary import of_its_people
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.prompts import prompt_names
from tokenbook.engine.totals.grouping import totals
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.present.cells import Text
from tokenbook.reports.advise import commands, findings
from tokenbook.reports.advise.advice import (
    REPLAY,
    Advice,
    Passed,
    Seen,
    Tally,
    Worth,
    already,
    not_known,
    replayed,
)
from tokenbook.reports.advise.follow_up import Outcome, outcomes
from tokenbook.reports.advise.kinds import advisers
from tokenbook.reports.advise.large_costs import large_costs
from tokenbook.reports.advise.result import Advised, Combined, Example, Item
from tokenbook.reports.advise.scope import Scope, pieces_of, scopes_of, with_default_period
from tokenbook.reports.advise.weekly import WeeklyLimit, weekly_limit
from tokenbook.reports.parts.no_history import no_responses_warning
from tokenbook.sources.registry import SOURCES

__all__ = ["Advised", "compute"]

_EXAMPLES = 3


def compute(book: Book, detail: bool = False) -> Advised:
    chosen = with_default_period(of_its_people(book))
    pieces = pieces_of(chosen)
    sources = [chosen.view.roots[piece.sums.root].source for piece in pieces]
    unknown = {name for name in set(sources) if not SOURCES[name].levers().file_name}
    result = Advised(
        chosen.query.in_words(),
        totals(chosen),
        sorted({piece.tariff.model for piece in pieces if piece.price is None}),
        sum(p.measures.responses for p, of in zip(pieces, sources, strict=True) if of in unknown),
        sorted(unknown),
        names_agents=len(set(sources)) > 1,
        is_default_period=chosen.span != book.span,
        is_detailed=detail,
        detail_command=commands.detail_command(book),
    )
    try:
        made = read_applied(book.workspace.home)
    except TokenbookError as error:  # the advice does not need that record
        made, result.warnings = [], [str(error)]
    result.applied = outcomes(chosen, made)
    joints = []
    for scope in scopes_of(chosen, pieces):
        advice, passed = _considered(scope, result.applied)
        weekly = weekly_limit(scope) if advice else None
        asked, same = book, chosen
        if result.names_agents:
            asked, same = (one.only("source", scope.source) for one in (book, chosen))
        names = _prompt_names(scope.book, advice)
        result.items += [
            _item(scope, one, weekly, _prompts(names, one.worth), asked, same) for one in advice
        ]
        result.passed += passed
        result.large_costs += large_costs(scope, advice, passed)
        result.weekly += filter(None, [weekly])
        joints.append(_joint(scope, advice))
    result.items.sort(key=lambda one: _rank(one.advice))
    result.combined = _combined(result, [whole for whole, _ in joints], with_trade_offs=True)
    result.same_work = _combined(result, [same for _, same in joints], with_trade_offs=False)
    result.findings = [*findings.findings(result), *findings.cautions(result, book)]
    result.notes = findings.notes(result)
    result.warnings += book.remarks
    if not result.totals.responses:
        result.warnings.append(no_responses_warning(book))
    return result


def _rank(advice: Advice) -> tuple[bool, bool, float]:
    return advice.trades_quality, not advice.worth.is_sure, -advice.worth.saving_usd


class _OfSession(Struct, array_like=True):
    replays: SessionReplays
    tallies: list[Tally]
    conversations: int


def _considered(scope: Scope, made: list[Outcome]) -> tuple[list[Advice], list[Passed]]:
    """Every adviser and every replay share one reading of each session, whose result is stored."""
    kinds = [kind(scope) for kind in advisers()]
    asked = [adviser.candidates() for adviser in kinds]
    replayer = Replayer(scope.book, list(chain.from_iterable(asked)), most_prompts=_EXAMPLES)

    def look_at(log: SessionLog) -> _OfSession:
        tallies, conversations = [Tally() for _ in kinds], log.conversations()
        for steps in conversations:
            for adviser, tally in zip(kinds, tallies, strict=True):
                adviser.see(steps, tally)
        return _OfSession(replayer.of(log), tallies, len(conversations))

    sessions = dict(by_session(scope.book, "advise", replayer.terms, look_at, _OfSession))
    replays = iter(replayer.results({name: one.replays for name, one in sessions.items()}))
    has_requests = any(one.conversations for one in sessions.values())
    advice, passed = [], []
    for number, (adviser, candidates) in enumerate(zip(kinds, asked, strict=True)):
        seen = Seen({name: one.tallies[number] for name, one in sessions.items()})
        for one in adviser.conclude(seen, list(islice(replays, len(candidates)))):
            if isinstance(one, Advice) and (state := _why_in_force(scope, one, made)):
                one = already(one.code, adviser.topics[one.code], state)
            if isinstance(one, Advice):
                advice.append(one)
                continue
            if adviser.needs_conversations and not (has_requests or one.is_in_force):
                one = not_known(one.code, one.topic, "these logs give totals, not conversations")
            passed.append(replace(one, source=scope.source, lines=adviser.lines))
    return advice, passed


def _why_in_force(scope: Scope, advice: Advice, made: list[Outcome]) -> Text:
    """Empty unless the settings already have the change, whoever made it."""
    gains = advice.worth.by_session
    if advice.rule and scope.has_rule(advice.rule, max(gains, key=gains.__getitem__)):
        return f"{scope.levers.memory_file} already has that rule"
    if not (advice.entries and scope.is_own):
        return ""
    if not scope.is_worthwhile(sum(map(gains.__getitem__, scope.lacking(advice.entries, gains)))):
        return "your settings already have it"
    # A second step in the same direction must be judged by the work after the first.
    start = scope.book.span.start if scope.book.span else 0
    for one in made if advice.trades_quality else ():
        change = one.change
        is_same = (change.code, change.source, change.project) == (advice.code, scope.source, "")
        if is_same and one.is_set and change.time > start:
            return f"you changed it on {one.when:%Y-%m-%d}, and this period has work from before"
    return ""


def _item(
    scope: Scope,
    advice: Advice,
    weekly: WeeklyLimit | None,
    prompts: list[Example],
    asked: Book,
    same: Book,
) -> Item:
    worth, levers = advice.worth, scope.levers
    sessions = _largest(worth.by_session)
    is_ours = bool(advice.entries) and scope.is_own
    settings = scope.settings("") if is_ours else None
    obstacles = map(settings.obstacle, advice.entries) if settings else ()
    fixed = next((one for one in obstacles if one and one.is_fixed), None)
    has_trial = levers.has_trials and advice.trial_hint and (advice.entries or advice.rule)
    return Item(
        advice=advice,
        source=scope.source,
        share=worth.saving_usd / scope.whole_usd,
        weekly_points=weekly.points_a_week(worth.saving_usd) if weekly else None,
        session_count=len(sessions),
        losing_sessions=sum(round(usd, 9) < 0 for usd in worth.by_session.values()),
        sessions=sessions[:_EXAMPLES],
        prompts=prompts,
        whatif=commands.whatif_command(same, advice),
        trial=commands.trial_command(asked, advice) if has_trial else None,
        apply=commands.apply_command(asked, advice) if is_ours and not asked.query.redact else None,
        obstacle=fixed,
    )


def _largest(amounts: dict[str, float]) -> list[Example]:
    gains = [Example(key, round(usd, 9)) for key, usd in amounts.items() if usd > 0]
    return sorted(gains, key=lambda one: (-one.saving_usd, one.id))


def _prompt_names(book: Book, advice: list[Advice]) -> dict[tuple[str, str], str]:
    """As `tokenbook prompts` has them, in the sessions with each item's largest prompts."""
    sessions = {session for one in advice for session in _with_largest_prompts(one.worth)}
    if not sessions:
        return {}
    name, pieces = prompt_names(book), priced_pieces(book.only("session", *sessions), ["prompt"])
    return {
        (book.threads[p.sums.thread].session, p.sums.prompt_id): name(p.sums) or "" for p in pieces
    }


def _with_largest_prompts(worth: Worth) -> set[str]:
    largest = nlargest(_EXAMPLES, worth.by_prompt.items(), key=itemgetter(1))
    return {session for (session, _), _ in largest}


def _prompts(names: dict[tuple[str, str], str], worth: Worth) -> list[Example]:
    sessions, by_name = _with_largest_prompts(worth), defaultdict[str, float](float)
    for key, prompt in names.items():
        if prompt and key[0] in sessions:
            by_name[prompt] += worth.by_prompt.get(key, 0)
    return _largest(by_name)[:_EXAMPLES]


def _joint(scope: Scope, advice: list[Advice]) -> tuple[Worth | None, Worth | None]:
    """Of all the replayed changes, and of those that leave the work as it is.

    Gains overlap, so they cannot be added. An upper bound has no place in a replay.
    """
    every = sorted((one for one in advice if one.worth.basis == REPLAY), key=lambda one: one.code)
    sets = [every, [one for one in every if not one.trades_quality]]
    several = [some for n, some in enumerate(sets) if len(some) > 1 and (n == 0 or some != every)]
    worths = {len(some): some[0].worth for some in sets if len(some) == 1}
    if several:
        changes = [together([one.changes for one in some if one.changes]) for some in several]
        replayer = Replayer(scope.book, changes, most_prompts=0)
        found = by_session(scope.book, "together", replayer.terms, replayer.of, SessionReplays)
        for some, replay in zip(several, replayer.results(dict(found)), strict=True):
            worths[len(some)] = replayed(replay)
    return worths.get(len(sets[0])), worths.get(len(sets[1]))


def _combined(
    result: Advised, by_agent: Sequence[Worth | None], with_trade_offs: bool
) -> Combined | None:
    """Different agents' sessions do not affect each other, so their savings add up."""
    if not (worths := list(filter(None, by_agent))):
        return None
    ends = zip(*((one.saving_usd, one.low_usd, one.high_usd) for one in worths), strict=True)
    saving, low, high = (round(sum(column), 9) for column in ends)
    items = [one for one in result.items if with_trade_offs or not one.advice.trades_quality]
    inside = [one for one in items if one.advice.worth.basis == REPLAY]
    sources = {one.source for one in inside}
    weekly = next((one for one in result.weekly if {one.source} == sources), None)
    return Combined(
        Worth(saving, low, high, REPLAY),
        saving / float(result.totals.priced_usd),
        weekly.points_a_week(saving) if weekly else None,
        inside,
        [one for one in items if one.advice.worth.basis != REPLAY],
    )
