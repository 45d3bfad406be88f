"""Replays the chosen history under several sets of changes, in one pass over its sessions."""

from collections.abc import Iterable, Sequence

from tokenbook.analysis.conversation.steps import SessionLog, session_logs
from tokenbook.analysis.replay.bills import Bill, Meters, Total, compared, cost_of
from tokenbook.analysis.replay.changes import NO_CHANGE, Changes
from tokenbook.analysis.replay.conversation import Conversation, Preparer
from tokenbook.analysis.replay.outcome import Costs, Effects, History, Replay, Summary
from tokenbook.analysis.replay.routes import FAST, Router, check_models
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
    for log in session_logs(book) if logs is None else logs:
        replayer.add(log)
    return replayer.results()


class Replayer:
    """For a caller that walks `session_logs` itself: `add` each log, then ask for `results`."""

    def __init__(
        self, book: Book, candidates: Sequence[Changes], summary: Summary | None = None
    ) -> None:
        for changes in candidates:
            check_models(book, changes)
        if summary is None and any(one.compact_at for one in candidates):
            summary = usual_summary(book)
        meters = Meters(book)
        least = min((cap.limit or 1 for one in candidates for cap in one.result_caps), default=0)
        self._book, self._recorded = book, Total()
        self._preparer = Preparer(book, meters, least)
        self._tallies = [_Tally(book, one, meters, summary) for one in candidates]

    def add(self, log: SessionLog) -> None:
        conversations = list(self._preparer.conversations(log))
        for conversation in conversations:
            self._recorded.add(conversation.bill)
        recorded = _by_prompt(one.bill for one in conversations)
        for tally in self._tallies:
            tally.add(log.session, conversations, recorded)

    def results(self) -> list[Replay]:
        history = self._preparer.history
        return [tally.result(self._book, self._recorded, history) for tally in self._tallies]


class _Tally:
    """One candidate's replay so far."""

    def __init__(
        self, book: Book, changes: Changes, meters: Meters, summary: Summary | None
    ) -> None:
        self._changes, self._meters, self._summary = changes, meters, summary
        self._router = Router(book, changes, meters)
        self._effects, self._ends = Effects(), (Total(), Total())
        self._sessions: dict[str, Costs] = {}
        self._prompts: dict[tuple[str, str], Costs] = {}

    def add(
        self, session: str, conversations: list[Conversation], recorded: dict[str, float]
    ) -> None:
        pairs = [self._bills(one) for one in conversations]
        for pair in pairs:
            self._ends[0].add(pair[0])
            self._ends[1].add(pair[1])
        if all(pair[0] is one.bill for pair, one in zip(pairs, conversations, strict=True)):
            return
        hopeful = doubtful = _by_prompt(pair[0] for pair in pairs)
        if any(pair[0] is not pair[1] for pair in pairs):
            doubtful = _by_prompt(pair[1] for pair in pairs)
        for prompt, was in recorded.items():
            if costs := _changed(was, hopeful.get(prompt, 0), doubtful.get(prompt, 0)):
                self._prompts[session, prompt] = costs
        if costs := _changed(*(sum(one.values()) for one in (recorded, hopeful, doubtful))):
            self._sessions[session] = costs

    def result(self, book: Book, recorded: Total, history: History) -> Replay:
        kinds = [one.by_kind(book) for one in (recorded, *self._ends)]
        was, *ends = map(cost_of, kinds)
        return Replay(
            self._changes,
            Costs(was, min(ends), max(ends)),
            compared(*kinds),
            self._sessions,
            self._prompts,
            self._effects,
            history,
            self._summary if self._changes.compact_at else None,
        )

    def _bills(self, conversation: Conversation) -> tuple[Bill, Bill]:
        """The hopeful and the doubtful one."""
        if not self._may_touch(conversation):
            return conversation.bill, conversation.bill
        shared = conversation, self._changes, self._router, self._meters
        summary = self._summary or DEFAULT_SUMMARY
        hopeful = Walk(*shared, summary, self._effects, is_hopeful=True).through()
        if not hopeful.has_assumed:
            return hopeful.bill, hopeful.bill
        if self._changes == Changes(result_caps=self._changes.result_caps):
            return hopeful.bill, conversation.bill  # at worst the agent reads every file whole
        return hopeful.bill, Walk(*shared, summary, Effects(), is_hopeful=False).through().bill

    def _may_touch(self, conversation: Conversation) -> bool:
        """With no change, everything is walked: that is the check of the replay itself."""
        changes, router, is_main = self._changes, self._router, conversation.is_main
        lifetime = changes.lifetime_of(is_main)
        samples = conversation.tariffs.values()
        # A fork subagent reads what the main thread wrote, for as long as that lives.
        reads_main = not is_main and conversation.first.is_inherited
        return bool(
            changes == NO_CHANGE
            or (changes.compact_at and conversation.peak >= changes.compact_at)
            or (changes.no_fast and any(one.speed == FAST for one in conversation.tariffs))
            or any(
                any(map(cap.covers, conversation.large_results_of)) for cap in changes.result_caps
            )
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
