"""What a conversation goes on from: the session that it forked, or the thread that launched it."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from tokenbook.agent_settings.claude import FORK_AGENT
from tokenbook.ledger.read.facts import SessionFacts
from tokenbook.model.records import MAIN_THREAD, NEVER, PRUNING, Input

if TYPE_CHECKING:
    from tokenbook.analysis.conversation.steps import Step

decode_inputs = msgspec.json.Decoder(list[Input]).decode
_ONLY_AFTER_A_REPLY = ("summary", "tool_result")
_MOST_AHEAD = 8  # steps that the main thread may take while a subagent waits for its first reply


class Ancestors:
    """Reads each session that was forked once, however many forks it has."""

    def __init__(self, facts: SessionFacts, read: Callable[[str], list["Step"]]) -> None:
        """`read` gives a session's own steps in its main conversation."""
        self._facts = facts
        self._steps = cache(lambda session: inherited(read(session)))

    def heritage(self, session: str) -> list["Step"]:
        """What a fork's main conversation goes on from, oldest first."""
        parts, until = [], NEVER
        for fork in self._facts.ancestry(session):
            until, steps = min(until, fork.copied_until), self._steps(fork.parent)
            parts.append(steps[: bisect_right(steps, until, key=time_of)])
        return list(chain.from_iterable(reversed(parts)))


def time_of(step: "Step") -> int:
    return step.request.time or 0


def inputs_of(step: "Step") -> list[Input]:
    return decode_inputs(step.request.inputs) if step.request.inputs else []


def is_pruned(step: "Step") -> bool:
    return PRUNING in step.request.inputs and any(one.kind == PRUNING for one in inputs_of(step))


def inherited(steps: Sequence["Step"]) -> list["Step"]:
    return [
        step if step.is_inherited else replace(step, is_selected=False, is_inherited=True)
        for step in steps
    ]


def inherited_count(steps: Sequence["Step"]) -> int:
    """How many steps of a conversation come before its own."""
    return bisect_right(steps, False, key=lambda step: not step.is_inherited)


def is_forked_subagent(first: "Step") -> bool:
    """Its type may be missing or redacted, but only a fork is sent the result of its own launch."""
    if first.thread.agent_id == MAIN_THREAD:
        return False
    return first.thread.agent == FORK_AGENT or any(
        (one.kind, one.name) == ("tool_result", "Agent") for one in inputs_of(first)
    )


def until_launch(main: list["Step"], first: "Step") -> list["Step"]:
    """The main conversation, up to the step that launched the subagent that begins with `first`."""
    end = bisect_right(main, time_of(first), key=time_of)
    # The main thread may have gone on, and grown, before the subagent had its first reply.
    for count in range(end, max(end - _MOST_AHEAD, 0), -1):
        if main[count - 1].request.context <= first.request.context:
            return main[:count]
    return []  # another subagent launched it


def start_up_tokens(steps: Sequence["Step"]) -> int | None:
    """The first request of a conversation. None if even that holds an earlier conversation."""
    first = steps[0]
    goes_on = (
        first.follows_resume
        or first.follows_compaction
        or is_forked_subagent(first)
        or first.labels.miss_reason.endswith(("_changed", "_not_found"))  # since an earlier one
        or any(one.kind in _ONLY_AFTER_A_REPLY for one in inputs_of(first))
    )
    return None if goes_on else first.request.context
