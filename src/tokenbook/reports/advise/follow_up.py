"""What came of the changes that `apply` made.

The sessions that began since a change are compared with those of the 30 days before it, in the
quantity that the change aims at. Nothing is claimed unless the logs show the change in effect, and
totals are never compared, because the amount of work differs.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from statistics import fmean, variance
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.agent_settings.applied import Applied, undo_command
from tokenbook.analysis.conversation.steps import SessionLog
from tokenbook.analysis.conversation.stored import by_session
from tokenbook.analysis.replay.run import Replayer
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS, future_start
from tokenbook.engine.book.threads import MAIN
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import REPLY
from tokenbook.reports.advise.advice import REPLAY, Worth
from tokenbook.reports.advise.check import Check, Sample, share_showing
from tokenbook.reports.advise.kinds import advisers
from tokenbook.reports.advise.scope import DEFAULT_DAYS, own_roots, settings_of
from tokenbook.reports.advise.weekly import are_enough, rises
from tokenbook.trial.statistics import HIGHER, INCONCLUSIVE, LOWER, t_critical

IN_EFFECT: Final = "in effect"
NOT_IN_EFFECT: Final = "not in effect"
TOO_EARLY: Final = "too early"
LEAST_SESSIONS = 3  # on each side, to compare them
_LEAST_READS, _MORE_READS = 5, 1.5


class Side(Struct, frozen=True):
    value: float | None
    count: int
    sessions: int | None = None


class Compared(Struct, frozen=True):
    quantity: str
    unit: str
    counted: str  # what `Side.count` counts
    before: Side
    after: Side
    verdict: str | None = None  # LOWER, HIGHER, INCONCLUSIVE or TOO_EARLY; None if it has no test


class Outcome(Struct, kw_only=True):
    change: Applied
    when: datetime
    check: type[Check]
    undo_command: str
    is_set: bool  # whether the settings still hold it
    obstacle: str  # what overrides it, if that is known
    is_redacted: bool
    status: str
    sessions: int  # that began since
    sessions_for: int
    sessions_against: int
    share_before: float  # of the earlier sessions, that looked like it with no change
    # The rest is only for a change that is in effect.
    measured: list[Compared] = []
    saving: Worth | None = None  # what those of the sessions that show it would have cost more
    harms: list[Compared] = []
    harmless: list[Compared] = []  # signs of harm that were looked for, with enough sessions


def outcomes(book: Book, made: list[Applied]) -> list[Outcome]:
    """Whatever the book's period and filters, if it has the logs that a change bears on."""
    checks = {code: check for adviser in advisers() for code, check in adviser.checks.items()}
    workspace = book.workspace
    return [
        _outcome(book, change, checks[change.code], undo_command(change, made))
        for change in made
        if change.code in checks
        and change.source in workspace.own_roots
        and change.logs == workspace.own_roots[change.source].path
        and own_roots(book, change.source)
    ]


def _outcome(asked: Book, change: Applied, kind: type[Check], undo: str) -> Outcome:
    own = asked.unredacted.of_roots(own_roots(asked, change.source)).whole()
    span = Span(change.time - DEFAULT_DAYS * DAY_MS, future_start(asked.now))
    book = (own.only("project", change.project) if change.project else own).within(span)
    check = kind(book, change)
    samples = list(_samples(check))
    before = [one for one in samples if one.began < change.time]
    after = [one for one in samples if one.began >= change.time]
    showing = [one for one in after if one.shows_effect]
    against = sum(bool(one.signs_against) and not one.shows_effect for one in after)
    status = NOT_IN_EFFECT if against and against >= len(showing) else TOO_EARLY
    if len(showing) > against and check.is_clear(before, after):
        status = IN_EFFECT
    settings = settings_of(book.workspace, change.source, change.project)
    obstacle = next(filter(None, map(settings.obstacle, change.entries)), None)
    found = Outcome(
        change=change,
        when=asked.moment(change.time),
        check=kind,
        undo_command=undo,
        is_set=settings.holds(change.entries),
        obstacle=obstacle.place if obstacle and not asked.query.redact else "",
        is_redacted=asked.query.redact,
        status=status,
        sessions=len(after),
        sessions_for=len(showing),
        sessions_against=against,
        share_before=share_showing(before),
    )
    if status == IN_EFFECT:
        words = kind.quantity, kind.unit, kind.counted
        found.measured = [_compared(words, before, after, lambda one: (one.amount, one.count))]
        if kind.unit == "usd" and not change.project:
            found.measured += _limit_points(own, span, change.time)
        found.saving = _saving(kind, found.measured[0], showing, found.share_before)
        for sign, is_harm in _signs_of_harm(check, before, after):
            if is_harm or sign.verdict != TOO_EARLY:
                (found.harms if is_harm else found.harmless).append(sign)
    return found


def _saving(
    kind: type[Check], measured: Compared, showing: list[Sample], share_before: float
) -> Worth | None:
    if not kind.assumes:
        ends = [sum(s.least_extra_usd for s in showing), sum(s.most_extra_usd for s in showing)]
        ends += [usd * (1 - share_before) for usd in ends]  # some might have been so anyway
    elif measured.verdict == LOWER:
        fall = (measured.before.value or 0) - (measured.after.value or 0)
        ends = [fall * sum(one.usd_a_unit for one in showing)]
    else:
        return None
    low, high = round(min(ends), 9), round(max(ends), 9)
    return Worth(round((low + high) / 2, 9), low, high, REPLAY)


def _samples(check: Check) -> Iterator[Sample]:
    book, change, reverse = check.book, check.change, check.reverse()
    replayer = Replayer(book, [reverse] if reverse else [])

    def sample_of(log: SessionLog) -> Sample:
        sample = Sample(began=next((one.request.time or 0 for one in log.steps), 0))
        if sample.began < change.time:  # it went on with the settings that it began with
            log = replace(log, steps=[s for s in log.steps if (s.request.time or 0) < change.time])
        elif reverse and (outcome := replayer.of(log).outcomes[0]) and (costs := outcome.costs):
            sample.would_add(-costs.most_saving_usd, -costs.least_saving_usd)
        for steps in log.conversations():
            check.see(steps, sample)
        mains = [s for s in log.steps if s.is_selected and s.thread.role == MAIN]
        prompts = [s.request.prompt_id for s in mains if s.thread.kind == REPLY]
        sample.responses, sample.prompts = len(prompts), len(set(prompts) - {""})
        return sample

    name, terms = f"since {change.code}", (change.time, change.aim, replayer.terms)
    return (sample for _, sample in by_session(book, name, terms, sample_of, Sample))


def _compared(
    words: tuple[str, str, str],
    before: Sequence[Sample],
    after: Sequence[Sample],
    read: Callable[[Sample], tuple[float, int]],
) -> Compared:
    """`read` gives a session's amount, and what that is to be divided by."""
    sides, means = [], []
    for samples in (before, after):
        pairs = [pair for pair in map(read, samples) if pair[1]]
        amount, count = sum(one[0] for one in pairs), sum(one[1] for one in pairs)
        sides.append(Side(round(amount / count, 9) if count else None, count, len(pairs)))
        means.append([amount / count for amount, count in pairs])
    verdict = _verdict(*means)
    # The sessions' own means must agree with the figures that are shown, which weigh them.
    if verdict in (LOWER, HIGHER) and (verdict == LOWER) != (
        (sides[1].value or 0) < (sides[0].value or 0)
    ):
        verdict = INCONCLUSIVE
    return Compared(*words, sides[0], sides[1], verdict)


def _verdict(before: list[float], after: list[float]) -> str:
    """Welch's t at 95%, with a session as the unit, since its requests are much alike."""
    if (fewest := min(len(before), len(after))) < LEAST_SESSIONS:
        return TOO_EARLY
    rise = fmean(after) - fmean(before)
    spread = math.sqrt(variance(before) / len(before) + variance(after) / len(after))
    if abs(rise) <= max(t_critical(fewest - 1) * spread, 0.01 * fmean(before)):
        return INCONCLUSIVE
    return HIGHER if rise > 0 else LOWER


def _limit_points(book: Book, span: Span, time: int) -> list[Compared]:
    """For a subscriber whose readings cover both sides."""
    sides = []
    for part in (Span(span.start, time), Span(time, span.end)):
        found = rises(book, part, is_cut=True)
        prompts = {
            (book.threads[piece.sums.thread].session, piece.sums.prompt_id)
            for rise in found
            for piece in priced_pieces(book.within(rise.span), ["prompt"])
            if piece.sums.prompt_id
        }
        if not (prompts and are_enough(found)):
            return []
        sides.append(Side(round(sum(one.points for one in found) / len(prompts), 3), len(prompts)))
    quantity = "Points of the weekly limit for a prompt"
    return [Compared(quantity, "points", "prompt", sides[0], sides[1])]


def _signs_of_harm(
    check: Check, before: Sequence[Sample], after: Sequence[Sample]
) -> Iterator[tuple[Compared, bool]]:
    if check.change.trades_quality:
        words = "Responses for a prompt", "responses", "prompt"
        steps = _compared(words, before, after, lambda one: (one.responses, one.prompts))
        yield steps, steps.verdict == HIGHER
    if check.counts_reads:
        words = "Files read again after a compaction, in 100 responses", "reads", "response"
        reads = _compared(words, before, after, lambda one: (100 * one.reads_again, one.responses))
        # Few sessions compact, so a test by session would miss it.
        is_more = (reads.after.value or 0) > _MORE_READS * (reads.before.value or 0)
        yield reads, is_more and sum(one.reads_again for one in after) >= _LEAST_READS
