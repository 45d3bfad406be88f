"""Make changes between sessions: one in the middle of a session loses the cache."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tokenbook.analysis.conversation.rebuilds import rebuilds_in
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.periods import HOUR_MS
from tokenbook.present import cells
from tokenbook.present.cells import Text, joined, say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, Seen, Tally, at_most

CODE, _TOPIC = "mid_session_changes", "changes in the middle of a session"
_MOST_NAMES = 3
# A cause of rebuilds -> what changed, and the habit that avoids it.
_CAUSES = {
    "model_changed": (
        "the model",
        "Choose the model before the first prompt. To ask another model, give it a subagent.",
    ),
    "effort_changed": ("the effort", "Choose the effort before the first prompt."),
    "speed_changed": ("the speed", "Turn fast mode on or off only between sessions."),
    "lifetime_changed": ("the cache's lifetime", "Set the cache's lifetime, so that it stays."),
    "tools_changed": (
        "the tools",
        "Connect MCP servers, and turn plugins on or off, before you start. Turn off a server that"
        " keeps reconnecting.",
    ),
    "system_changed": (
        "the system prompt",
        "Change the output style, settings and memory files between sessions. After such a change"
        " or an update, start a new session in place of resuming a long one.",
    ),
}


class MidSessionChanges(Adviser):
    lines = tuple(_CAUSES)

    def see(self, steps: list[Step], tally: Tally) -> None:
        for rebuild in rebuilds_in(steps):
            # After so long a pause, the cache would have been lost anyway.
            if rebuild.cause in _CAUSES and 1000 * (rebuild.idle_seconds or 0) <= HOUR_MS:
                tally.count(rebuild.cause)
                tally.charge(rebuild.cause, rebuild.step, rebuild.extra_usd or 0)
                for name in rebuild.changed:
                    tally.count(f"{rebuild.cause} {name}")

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        worth = at_most(seen.amounts(*_CAUSES))
        if not self.scope.is_worthwhile(worth.middle_usd):
            yield Passed(CODE, _TOPIC)
            return
        costs = Counter({cause: seen.usd(cause) for cause in _CAUSES if seen.counts[cause]})
        causes = [cause for cause, _ in costs.most_common()]
        large = [cause for cause in causes if 5 * costs[cause] >= costs[causes[0]]]
        yield Advice(
            code=CODE,
            title="Make changes between sessions, not during one",
            worth=worth,
            trades_quality=False,
            evidence=say(
                "You paid for the cached conversation again after a change of {}.",
                joined([_what(seen, cause) for cause in causes], "; "),
            ),
            action=" ".join(_CAUSES[cause][1] for cause in large),
            risk="Some changes are worth their price, and the agent makes others by itself.",
            lines=tuple(causes),
        )


def _what(seen: Seen, cause: str) -> Text:
    start = f"{cause} "
    named = [
        key.removeprefix(start) for key, _ in seen.counts.most_common() if key.startswith(start)
    ]
    what = f"{_CAUSES[cause][0]}, {counted(seen.counts[cause], 'time')}"
    if not named:
        return what
    return say("{} ({})", what, joined([*map(cells.name, named[:_MOST_NAMES])], ", "))


ADVISER = MidSessionChanges
