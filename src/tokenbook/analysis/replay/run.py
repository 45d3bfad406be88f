"""Replays the chosen history under several sets of changes, in one pass over its sessions."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from tokenbook.analysis.conversation.steps import SessionLog, session_logs
from tokenbook.analysis.replay.bills import Bill, Meters, Total, added, compared, total_of
from tokenbook.analysis.replay.changes import NO_CHANGE, Changes
from tokenbook.analysis.replay.conversation import Conversation, Preparer
from tokenbook.analysis.replay.outcome import Costs, Effects, History, Replay, Summary, summed
from tokenbook.analysis.replay.routes import COSTLY_SPEEDS, Router, check_models
from tokenbook.analysis.replay.summary import DEFAULT_SUMMARY, usual_summary
from tokenbook.analysis.replay.walk import Walk
from tokenbook.engine.book.book import Book

_NOISE = 1e-9  # dollars, from adding floats in another order


def replay(
    book: Book,
    candidates: Sequence[Changes],
    logs: Iterable[SessionLog] | None = None,
    summary: Summary | None = None,
) -> list[Replay]:
    """One result for each candidate, in their order. Raises BadInput for an unpriced model."""
    replayer = Replayer(book, candidates, summary)
    logs = session_logs(book) if logs is None else logs
    return replayer.results({log.session: replayer.of(log) for log in logs})


class _Outcome(Struct, frozen=True, array_like=True, gc=False):
    """What one candidate did to one session."""

    effects: Effects
    ends: tuple[Total, Total]  # the hopeful and the doubtful one
    costs: Costs | None  # None if they did not change
    prompts: dict[str, Costs]


class SessionReplays(Struct, frozen=True, array_like=True):
    """All that `Replayer.results` needs of a session, as data that can be stored."""

    recorded: Total
    history: History
    outcomes: list[_Outcome | None]  # None for a candidate that does not bear on it


class Replayer:
    """For a caller that walks the sessions itself: take `of` each log, then ask for `results`."""

    def __init__(
        self,
        book: Book,
        candidates: Sequence[Changes],
        summary: Summary | None = None,
        most_prompts: int | None = None,
    ) -> None:
        """`most_prompts` keeps results small, to be stored.

        A session then names only that many prompts, those that save most, and no kinds of token.
        """
        for changes in candidates:
            check_models(book, changes)
        if summary is None and any(one.compact_at for one in candidates):
            summary = usual_summary(book)
        meters = Meters(book)
        least = min((cap.limit or 1 for one in candidates for cap in one.result_caps), default=0)
        self._preparer = Preparer(book, meters, least)
        self._candidates = [_Candidate(book, one, meters, summary) for one in candidates]
        self._most_prompts = most_prompts
        # What a session's replays depend on, besides its own log and the prices.
        sizes = summary and (summary.tokens, summary.output)
        self.terms = [one.terms for one in candidates], sizes, most_prompts

    def of(self, log: SessionLog) -> SessionReplays:
        self._preparer.history = history = History()
        conversations = list(self._preparer.conversations(log))
        bills = [one.bill for one in conversations]
        recorded = _by_prompt(bills)
        outcomes = [
            one.outcome(conversations, recorded, self._most_prompts) for one in self._candidates
        ]
        return SessionReplays(total_of(bills, self._most_prompts is None), history, outcomes)

    def results(self, sessions: Mapping[str, SessionReplays]) -> list[Replay]:
        recorded = added(one.recorded for one in sessions.values())
        history = summed(History(), [one.history for one in sessions.values()])
        replays = []
        for number, candidate in enumerate(self._candidates):
            found = {name: o for name, one in sessions.items() if (o := one.outcomes[number])}
            same = added(one.recorded for name, one in sessions.items() if name not in found)
            ends = [added([same, *(one.ends[end] for one in found.values())]) for end in (0, 1)]
            replays.append(
                Replay(
                    candidate.changes,
                    Costs(recorded.usd, *sorted(end.usd for end in ends)),
                    compared(recorded, *ends),
                    {name: one.costs for name, one in found.items() if one.costs},
                    {(name, p): c for name, one in found.items() for p, c in one.prompts.items()},
                    summed(Effects(), [one.effects for one in found.values()]),
                    history,
                    candidate.summary if candidate.changes.compact_at else None,
                )
            )
        return replays


class _Candidate:
    def __init__(
        self, book: Book, changes: Changes, meters: Meters, summary: Summary | None
    ) -> None:
        self.changes, self.summary, self._meters = changes, summary, meters
        self._router = Router(book, changes, meters)

    def outcome(
        self, conversations: list[Conversation], recorded: dict[str, float], most: int | None
    ) -> _Outcome | None:
        effects = Effects()
        pairs = [self._bills(one, effects) for one in conversations]
        if all(pair[0] is one.bill for pair, one in zip(pairs, conversations, strict=True)):
            return None
        hopeful = doubtful = _by_prompt(pair[0] for pair in pairs)
        best = worst = total_of((pair[0] for pair in pairs), most is None)
        if any(pair[0] is not pair[1] for pair in pairs):
            doubtful = _by_prompt(pair[1] for pair in pairs)
            worst = total_of((pair[1] for pair in pairs), most is None)
        prompts = [
            (prompt, costs)
            for prompt, was in recorded.items()
            if (costs := _changed(was, hopeful.get(prompt, 0), doubtful.get(prompt, 0)))
        ]
        if most is not None:
            prompts = sorted(prompts, key=lambda one: -one[1].saving_usd)[:most]
        whole = _changed(*(sum(one.values()) for one in (recorded, hopeful, doubtful)))
        return _Outcome(effects, (best, worst), whole, dict(prompts))

    def _bills(self, conversation: Conversation, effects: Effects) -> tuple[Bill, Bill]:
        """The hopeful and the doubtful one."""
        if not self._may_touch(conversation):
            return conversation.bill, conversation.bill
        shared = conversation, self.changes, self._router, self._meters
        summary = self.summary or DEFAULT_SUMMARY
        hopeful = Walk(*shared, summary, effects, is_hopeful=True).through()
        if not hopeful.has_assumed:
            return hopeful.bill, hopeful.bill
        if self.changes == Changes(result_caps=self.changes.result_caps):
            return hopeful.bill, conversation.bill  # at worst the agent reads every file whole
        return hopeful.bill, Walk(*shared, summary, Effects(), is_hopeful=False).through().bill

    def _may_touch(self, conversation: Conversation) -> bool:
        """With no change, everything is walked: that is the check of the replay itself."""
        changes, router, is_main = self.changes, self._router, conversation.is_main
        lifetime = changes.lifetime_of(is_main)
        samples, caps = conversation.tariffs.values(), changes.caps_for(conversation.source)
        # A fork subagent reads what the main thread wrote, for as long as that lives.
        reads_main = not is_main and conversation.first.is_inherited
        return bool(
            changes == NO_CHANGE
            or (changes.compact_at and conversation.peak >= changes.compact_at)
            or (changes.no_fast and any(one.speed in COSTLY_SPEEDS for one in conversation.tariffs))
            or any(any(map(cap.covers, conversation.large_results_of)) for cap in caps)
            or (changes.effort and any(map(changes.lowers, conversation.thinks_at)))
            or changes.trim_of(conversation.first.thread)
            or (lifetime and conversation.writes_for_hour != {lifetime == "1h"})
            or (lifetime and any(router.route(one).lacks_lifetime for one in samples))
            or (reads_main and changes.main_lifetime)
            or (changes.models and self._moves(conversation))
        )

    def _moves(self, conversation: Conversation) -> bool:
        router = self._router
        return any(router.fitting(one.model) for one in conversation.tariffs) and any(
            router.target(run.steps[0]) or router.target(run.steps[-1]) for run in conversation.runs
        )


def _by_prompt(bills: Iterable[Bill]) -> dict[str, float]:
    costs: dict[str, float] = {}
    for bill in bills:
        for prompt, cost in bill.prompts.items():
            costs[prompt] = costs.get(prompt, 0) + cost
    return costs


def _changed(recorded: float, one: float, other: float) -> Costs | None:
    if abs(one - recorded) < _NOISE and abs(other - recorded) < _NOISE:
        return None
    return Costs(round(recorded, 9), round(min(one, other), 9), round(max(one, other), 9))
