"""Keep long results of commands and MCP tools out of the context."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenbook.analysis.replay.changes import Changes, ResultCap
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core import client_settings
from tokenbook.core.numbers import counted
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.book.threads import MAIN
from tokenbook.model.records import MCP_TOOL
from tokenbook.present import cells
from tokenbook.present.cells import say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, at_most
from tokenbook.reports.advise.scope import time_of
from tokenbook.trial.advised import Contrast

_CHARACTERS = 8000
_QUIET_DAYS = 7  # of work with no such result, after which a limit seems to be in place


class _Limit(NamedTuple):
    code: str
    what: str
    cap: ResultCap
    settings: dict[str, object]


_LIMITS = (
    _Limit(
        "bash_results",
        "Bash",
        ResultCap("Bash", _CHARACTERS, client_settings.BASH_NOTE_CHARACTERS),
        client_settings.bash_result_limit(_CHARACTERS),
    ),
    _Limit(
        "mcp_results",
        "MCP",
        ResultCap(f"{MCP_TOOL}*", _CHARACTERS, client_settings.MCP_NOTE_CHARACTERS),
        client_settings.mcp_result_limit(_CHARACTERS // 4),
    ),
)


class LargeResults(Adviser):
    def candidates(self) -> list[Changes]:
        return [Changes(result_caps=(limit.cap,)) for limit in _LIMITS]

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        for limit, replay in zip(_LIMITS, replays, strict=True):
            topic = f"long {limit.what} results"
            if not self.scope.is_worthwhile(replay.costs.saving_usd):
                yield Passed(limit.code, topic)
            elif self._has_stopped(replay):
                state = f"there were none in the last {_QUIET_DAYS} days of this period."
                yield Passed(limit.code, topic, state)
            else:
                yield _advice(limit, replay)

    def _has_stopped(self, replay: Replay) -> bool:
        scope = self.scope
        since = max(map(time_of, scope.replies(MAIN)), default=0) - _QUIET_DAYS * DAY_MS
        recent = {scope.thread(piece).session for piece in scope.pieces if time_of(piece) >= since}
        return recent.isdisjoint(replay.sessions)


def _advice(limit: _Limit, replay: Replay) -> Advice:
    """The agent may read the whole file, so the replay's hopeful end is only an upper bound."""
    return Advice(
        code=limit.code,
        title=f"Keep long {limit.what} results out of the context",
        worth=at_most({key: one.most_saving_usd for key, one in replay.prompts.items()}),
        evidence=say(
            "{} had over {} characters, and later requests paid for that text again.",
            counted(replay.effects.results_capped, f"{limit.what} result"),
            cells.count(_CHARACTERS),
        ),
        action="A longer result then goes to a file, and the agent gets a note with its path.",
        settings=limit.settings,
        risk="The agent may miss something. Or it may read the whole file anyway, and that costs"
        " more than it does now.",
        trial=Contrast(limit.settings, f"Choose tasks that have long {limit.what} results."),
    )
