"""What a replay found, in sentences."""

from collections.abc import Iterator

from tokenbook.analysis.replay.changes import NO_CHANGE
from tokenbook.analysis.replay.outcome import Replay, RuleCheck
from tokenbook.core.client_settings import MAX_COMPACT_AT, MIN_COMPACT_AT
from tokenbook.core.numbers import counted
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, Text, at_least, joined, say


def findings(replay: Replay) -> list[Finding]:
    if not replay.history.responses:
        return [Finding("There are no responses to replay.")]
    if not replay.history.is_priced:
        return [Finding("No response has a known price, so both costs are unknown.")]
    return [_headline(replay), *_obstacles(replay), *_rule(replay.history.rule)]


def _headline(replay: Replay) -> Finding:
    costs, history = replay.costs, replay.history
    responses = counted(history.responses - history.unpriced_responses, "response")
    recorded = cells.usd(costs.recorded_usd, at_least(history.is_lower_bound))
    replayed = cells.usd(costs.replayed_usd, ESTIMATE)
    if replay.changes == NO_CHANGE:
        same = "You asked for no change. {} cost {}, and the replay gives {}."
        basis = at_least(history.is_lower_bound)
        return Finding(say(same, responses, recorded, cells.usd(costs.replayed_usd, basis)))
    done = joined(list(_effects(replay)))
    if not replay.sessions:
        return Finding(
            say("This changes nothing: {} would still cost {}.", responses, recorded), done
        )
    statement = say(
        "With this change, {} would cost {} instead of {}", responses, replayed, recorded
    )
    if costs.least_saving_usd < 0 < costs.most_saving_usd:
        statement = say("{}. It could cost more or less.", statement)
    else:
        saving = costs.saving_usd
        amount = cells.usd(abs(saving), ESTIMATE)
        change = cells.change(-saving / costs.recorded_usd if costs.recorded_usd else None, 1)
        statement = say(
            "{}: {} {} ({}).", statement, amount, "less" if saving >= 0 else "more", change
        )
    if costs.is_range:
        ends = (cells.usd(usd, ESTIMATE) for usd in (costs.low_usd, costs.high_usd))
        done = joined([say("That is the middle of a range from {} to {}.", *ends), done])
    return Finding(statement, done)


def _effects(replay: Replay) -> Iterator[Text]:
    changes, effects = replay.changes, replay.effects
    if changes.models:
        moved = effects.moved_responses
        yield (
            f"It moves {counted(moved, 'response')} to another model."
            if moved
            else "No response moves to another model: check --model and --model-for."
        )
    if changes.no_fast:
        slowed = effects.slowed_responses
        yield f"{counted(slowed, 'response') if slowed else 'No response'} used fast mode."
    if changes.compact_at:
        added = effects.compactions_added
        yield (
            f"It adds {counted(added, 'compaction')}, where a summary replaces the conversation."
            if added
            else "It adds no compaction."
        )
    if avoided := effects.compactions_avoided:
        yield f"{counted(avoided, 'recorded compaction')} would then not be needed."
    if effects.rebuilds_avoided:
        yield f"It avoids {counted(effects.rebuilds_avoided, 'cache rebuild')}."
    if effects.rebuilds_added:
        yield f"It causes {counted(effects.rebuilds_added, 'cache rebuild')}."
    if effects.rebuilds_avoided or effects.rebuilds_added:
        yield "In a rebuild, you pay again for tokens that were in the cache."
    if "1h" in (changes.main_lifetime, changes.subagent_lifetime) and replay.sessions:
        yield "A cache that lasts an hour costs more to write than one that lasts five minutes."


def _obstacles(replay: Replay) -> Iterator[Finding]:
    effects, point = replay.effects, replay.changes.compact_at
    if count := effects.over_window:
        yield Finding(
            f"{counted(count, 'response')} would not fit in the new model's context window.",
            "The replay prices them as if they did. Add --compact-at to make them fit.",
        )
    if count := effects.without_new_price:
        yield Finding(
            f"{counted(count, 'response')} would have no known price after the change.",
            "They keep their recorded prices.",
        )
    if count := effects.without_lifetime_choice:
        yield Finding(
            f"The cache lifetime was not changed for {counted(count, 'response')}.",
            "Their model does not offer that lifetime.",
        )
    if count := effects.cannot_compact:
        yield Finding(
            f"{counted(count, 'response')} could not be compacted to below that size.",
            "The start-up load (a thread's first request) and a summary are already that large"
            " together, so these responses stay as recorded.",
        )
    if point and not MIN_COMPACT_AT <= point <= MAX_COMPACT_AT:
        limits = cells.size(MIN_COMPACT_AT), cells.size(MAX_COMPACT_AT)
        yield Finding(say("Claude Code's setting for this goes only from {} to {}.", *limits))
    if count := effects.trimmed_to_nothing:
        yield Finding(
            f"--trim-start removes the whole start-up load of {counted(count, 'thread')}.",
            "No real thread starts empty, so the saving there is too high.",
        )


def _rule(check: RuleCheck) -> Iterator[Finding]:
    if check.responses:
        yield Finding(
            say(
                "As a check, the replay predicts {} of your recorded cache hits and misses"
                " ({} of {}).",
                cells.share(check.accuracy, 1),
                cells.count(check.right),
                cells.count(check.responses),
            ),
            joined(list(_errors(check))),
        )


def _errors(check: RuleCheck) -> Iterator[str]:
    yield (
        "A miss is a request that could not use the cache. The replay expects one only after a"
        " pause, a change of model or a compaction."
    )
    if count := check.unexpected_misses:
        misses = count + check.misses_predicted
        yield f"Misses with another cause stay as they were recorded: {count:,} of {misses:,}."
    if count := check.unexpected_hits:
        yield f"It expected a miss for {counted(count, 'recorded hit')}."
