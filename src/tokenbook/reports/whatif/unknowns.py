"""What a replay cannot know, for the changes that it made."""

from collections.abc import Iterator

from tokenbook.analysis.replay.conversation import ASSUMED_START_UP
from tokenbook.analysis.replay.outcome import History, Replay, Summary
from tokenbook.analysis.replay.walk import MOST_READ_AGAIN
from tokenbook.core.numbers import counted
from tokenbook.engine.book.measures import Measures
from tokenbook.present import cells
from tokenbook.present.cells import Text, say
from tokenbook.reports.parts.measures import lower_bound_notes


def unknowns(replay: Replay, missing: Measures) -> list[Text]:
    of_changes = _of_changes(replay) if replay.history.responses else ()
    return [*of_changes, *_gaps(replay.history), *lower_bound_notes(missing)]


def _of_changes(replay: Replay) -> Iterator[Text]:
    changes, effects = replay.changes, replay.effects
    lifetimes = (changes.main_lifetime, changes.subagent_lifetime)
    if effects.moved_responses:
        yield (
            "Another model would have given other answers, perhaps worse ones. It may also count"
            " the same text as more or fewer tokens. The replay keeps the recorded counts. Only"
            " a trial (`tokenbook trial`) shows whether the work still gets done."
        )
        if effects.rebuilds_avoided:
            yield "Each model has its own cache, so fewer changes of model mean fewer rebuilds."
    if any(lifetimes) and replay.sessions:
        yield (
            "Sessions and subagents can share the start of their context in the cache. The replay"
            " does not change how much the first response of each one read from the cache."
        )
    if "5m" in lifetimes and effects.rebuilds_added and replay.costs.is_range:
        yield (
            "After a pause, another session may have kept that shared start in the cache. The low"
            " end of the range assumes that it did, and the high end that it did not."
        )
    if replay.summary and effects.compactions_added:
        yield _summary(replay.summary)
        yield say(
            "After a compaction, the agent may need to read some files again. The low end of the"
            " range assumes that it reads nothing again. The high end assumes that it fills half of"
            " the freed room, up to {} tokens. A summary also loses detail, which may make the work"
            " worse.",
            cells.size(MOST_READ_AGAIN),
        )
        if count := replay.history.unlogged_compactions:
            yield (
                f"The cost of {counted(count, 'recorded compaction')} is not in the logs, but the"
                " replay pays for each one that it adds. So the true saving may be a little higher."
            )
    if changes.compact_at:
        yield "The replay can only compact earlier than recorded, never later."
    if changes.trim_start:
        yield (
            "The replay removes these tokens from the end of the first request of every session and"
            " subagent. It assumes that the agent never needed them."
        )
    if count := effects.assumed_start_ups:
        yield say(
            "The log begins in the middle of {}. The replay assumes that the first request there"
            " had at most {} tokens.",
            counted(count, "thread"),
            cells.size(ASSUMED_START_UP),
        )
    if effects.lowered_responses:
        yield (
            "The logs cannot tell how much less the model would think. The low end of the range"
            " assumes no thinking at all, and the high end no change. The answers may be worse."
        )
    if effects.results_capped:
        yield (
            "The low end of the range assumes that the agent never needs the rest of a shortened"
            " result. The high end assumes that it then reads all of it."
        )
    if effects.slowed_responses:
        yield "Replies would come more slowly. The replay keeps the recorded times."


def _summary(summary: Summary) -> Text:
    basis = (
        f"That is about the median of {counted(summary.compactions, 'compaction')} of your own."
        if summary.compactions
        else "That is a default, because your logs have no compaction to measure."
    )
    return say(
        "The replay assumes that each added compaction writes {} tokens of output, and leaves a"
        " summary of {} tokens in the context. {}",
        cells.count(summary.output),
        cells.count(summary.tokens),
        basis,
    )


def _gaps(history: History) -> Iterator[Text]:
    if count := history.unpriced_responses:
        yield f"Both costs leave out {counted(count, 'response')} with no known price."
    if count := history.unfinished_responses:
        yield (
            f"The logs have no final count of output tokens for {counted(count, 'response')}, so"
            " both costs may be too low."
        )
