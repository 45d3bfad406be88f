"""What a replay cannot know, for the changes that it made."""

from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.engine.replay.conversation import ASSUMED_START_UP
from tokenbook.engine.replay.outcome import History, Replay, Summary
from tokenbook.engine.replay.walk import MOST_READ_AGAIN
from tokenbook.present import cells
from tokenbook.present.cells import Text, say


def unknowns(replay: Replay) -> list[Text]:
    return [*(_of_changes(replay) if replay.history.responses else ()), *_gaps(replay.history)]


def _of_changes(replay: Replay) -> Iterator[Text]:
    changes, effects = replay.changes, replay.effects
    lifetimes = (changes.main_lifetime, changes.subagent_lifetime)
    if effects.moved_responses:
        yield (
            "Another model would have written other tokens, and perhaps worse ones, and may count"
            " the same text differently. The replay keeps the recorded counts. Only a trial"
            " (`tokenbook trial`) shows whether the work still gets done."
        )
        if effects.rebuilds_avoided:
            yield "Each model has its own cache, so a switch that no longer happens costs nothing."
    if any(lifetimes) and replay.sessions:
        yield (
            "Threads can share the start of their cache. The first response of each thread keeps"
            " its recorded hit or miss, whatever the lifetime."
        )
    if "5m" in lifetimes and effects.rebuilds_added and replay.costs.is_range:
        yield (
            "After a pause, another session may have kept that shared start in the cache. The low"
            " end assumes that it did, and the high end that it did not."
        )
    if replay.summary and effects.compactions_added:
        yield _summary(replay.summary)
        yield say(
            "What the agent would read again after a compaction is unknown. The low end assumes"
            " that it reads nothing again, and the high end that it fills half of the freed room,"
            " up to {} tokens. A summary also loses detail, which may make the work worse.",
            cells.size(MOST_READ_AGAIN),
        )
        if count := replay.history.unlogged_compactions:
            yield (
                f"The log lacks the call of {counted(count, 'recorded compaction')}, while the"
                " replay pays for each one that it adds. The true saving is a little higher."
            )
    if changes.compact_at:
        yield "The replay can only compact earlier than recorded, never later."
    if changes.trim_start:
        yield (
            "The replay assumes that the agent never needed what was trimmed, and takes it from"
            " the end of every thread's start-up load, subagents included."
        )
    if count := effects.assumed_start_ups:
        yield say(
            "The log begins in the middle of {}. The start-up load there is taken as at most {}.",
            counted(count, "thread"),
            cells.size(ASSUMED_START_UP),
        )
    if effects.slowed_responses:
        yield "Replies would come more slowly. The replay keeps the recorded times."


def _summary(summary: Summary) -> Text:
    basis = (
        f"the median of {counted(summary.compactions, 'compaction')} of your own"
        if summary.compactions
        else "a default, since your logs have no compaction to measure"
    )
    return say(
        "Each added compaction is taken to write {} tokens, and to leave {} after the start-up"
        " load: {}.",
        cells.count(summary.output),
        cells.count(summary.tokens),
        basis,
    )


def _gaps(history: History) -> Iterator[Text]:
    if count := history.unpriced_responses:
        yield f"Both costs leave out {counted(count, 'response')} with no known price."
    if count := history.unfinished_responses:
        yield (
            f"The log has no final output count for {counted(count, 'response')}, so both costs"
            " may be too low."
        )
