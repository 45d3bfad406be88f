"""What a replay found, in sentences."""

from collections.abc import Collection, Iterator

from tokenbook.analysis.replay.changes import NO_CHANGE
from tokenbook.analysis.replay.outcome import Replay, RuleCheck
from tokenbook.core.numbers import counted
from tokenbook.engine.book.abilities import titles
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, Text, at_least, joined, say
from tokenbook.sources.registry import SOURCES


def findings(replay: Replay, sources: Collection[str]) -> list[Finding]:
    if not replay.history.responses:
        return [Finding("There are no responses to replay.")]
    if not replay.history.is_priced:
        return [Finding("No response has a known price, so both costs are unknown.")]
    limits = _agents_limits(replay, sorted(sources))
    return [_headline(replay), *_obstacles(replay), *limits, *_rule(replay.history.rule)]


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
            say("The replay finds no difference: {} still cost {}.", responses, recorded), done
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
        which = counted(slowed, "response") if slowed else "no response"
        yield f"The logs show {which} in fast mode or a priority tier."
    if changes.effort:
        lowered = effects.lowered_responses
        which = counted(lowered, "response") if lowered else "no response"
        yield f"The logs count thinking tokens for {which} that may have had a higher effort."
    if changes.result_caps:
        capped = effects.results_capped
        which = counted(capped, "result") if capped else "no result"
        yield f"The logs show {which} that such a limit would shorten."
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
    effects = replay.effects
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
            "Their model is not known to offer that lifetime.",
        )
    if count := effects.cannot_compact:
        yield Finding(
            f"{counted(count, 'response')} could not be compacted to below that size.",
            "The start-up load (a thread's first request) and a summary are already that large"
            " together, so these responses stay as recorded.",
        )
    if count := effects.trimmed_to_nothing:
        yield Finding(
            f"--trim-start removes the whole start-up load of {counted(count, 'thread')}.",
            "No real thread starts empty, so the saving there is too high.",
        )


def _agents_limits(replay: Replay, sources: list[str]) -> Iterator[Finding]:
    """Where an agent's own settings cannot do what was replayed."""
    changes = replay.changes
    for source in sources:
        least, most = SOURCES[source].levers().compaction_points
        if changes.compact_at and not least <= changes.compact_at <= most:
            setting = f"{titles([source])}'s setting for this"
            yield Finding(
                say("{} goes only from {} to {}.", setting, *map(cells.size, (least, most)))
            )
    if changes.result_caps and (others := [one for one in sources if not changes.caps_for(one)]):
        yield Finding(
            f"--tool-output leaves out {titles(others)}: tokenbook knows no such setting there."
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
