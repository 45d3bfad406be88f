"""From `assistant` lines to responses. docs/counting.md gives the rules."""

from collections import Counter
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenbook.model.records import (
    ADVISOR,
    COMPACTION,
    DECLINED,
    REPLY,
    OldKey,
    Omission,
    ResponseGroup,
    ResponseUsage,
    Setting,
    Tariff,
)
from tokenbook.sources.claude import wire
from tokenbook.sources.claude.attribution import UNMARKED_COPY, setting_of
from tokenbook.sources.claude.gateways import gateway_key
from tokenbook.sources.claude.limit_hits import SYNTHETIC
from tokenbook.sources.claude.prompts import prompt_of
from tokenbook.sources.claude.released_keys import released_key
from tokenbook.sources.claude.state import State, remember
from tokenbook.sources.decoding import decode_as, milliseconds
from tokenbook.sources.registry import CLAUDE

VERSION = CLAUDE.version

# A refusal before any output is billed only in these categories.
# platform.claude.com/docs/en/build-with-claude/refusals-and-fallback/pricing
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_EXTRA_ITERATIONS = {"advisor_message": ADVISOR, "compaction": COMPACTION}
_encode_json = msgspec.json.Encoder().encode


class _Run(Struct, gc=False):
    """Consecutive lines of one response that differ only in that their output grows."""

    key: str
    time: datetime | None
    line: int
    inputs: str
    counts: wire.ApiUsage
    finished: bool
    traits: tuple[Any, ...]
    setting: Setting
    request_id: str
    prompt_id: str
    old_key: str  # empty unless the released parser's was another


def note_refusal(state: State, response: str, record: bytes | memoryview) -> None:
    """Take in a line with a `fallback` block, which says why a model declined."""
    message = decode_as(wire.HandoverLine, record).message
    for block in message.content if message else ():
        if block.declined_by and block.trigger is not None:
            category = str(block.trigger.get("category"))
            remember(state.refusals, f"{response}/{block.declined_by.get('model')}", category[:40])


class ResponseCollector:
    """Gathers one file's responses.

    The ledger settles every copy that it is given. Folding a response's lines into one, and
    grouping responses with the same model, session, thread and labels, therefore changes no
    result. It saves most of the time of a first sync.
    """

    def __init__(self, state: State, origin: int) -> None:
        self._state = state
        self._origin = origin
        self._runs: dict[str, _Run] = {}  # by thread, since older clients interleave them
        self._groups: dict[Setting, list[ResponseUsage]] = {}
        self._latest: tuple[Setting | None, str | None, str | None] = (None, None, None)
        self._latest_group: list[ResponseUsage] = []
        self._new_keys: dict[str, str] = {}  # by old key
        self.omissions: list[Omission] = []

    def add(
        self,
        line: wire.Line,
        message: wire.Message,
        number: int,
        time: datetime | None,
        agent: str,
        relayed: bool,
        kind: str = REPLY,
    ) -> None:
        counts, state = message.usage, self._state
        if counts is None or message.model == SYNTHETIC:
            return
        if not counts.output_tokens and counts == wire.EMPTY_USAGE:
            return
        start = state.file_start
        file_existed = time is not None and start is not None and start <= time
        # With these four fields cleared, lines of one model, thread and place are equal. So one
        # quick comparison tells whether the previous line's setting can be used again.
        uuid, request_id = line.uuid, line.request_id
        line.message = line.timestamp = line.uuid = line.request_id = None
        traits = (
            line,
            message.model,
            message.diagnostics,
            state.session,
            start,
            file_existed,
            relayed,
            kind,
        )
        run = self._runs.get(agent)
        if run is not None and run.traits == traits:
            if message.id == run.key and _continues(run, counts, time, message.stop_reason):
                run.counts = counts
                if message.stop_reason:
                    run.finished = True
                return
            setting = run.setting
        else:
            setting = setting_of(
                line, message, state, agent, kind, file_existed, relayed, VERSION, self._origin
            )

        key, old_key = message.id, ""
        if not key:
            key = uuid or f"{setting.claim.session}/{agent}/{milliseconds(time)}/{number}"
        elif not request_id and not key.startswith("msg_"):
            old_key, session = released_key(state, setting, key, counts), setting.claim.session
            if setting.place.rank >= UNMARKED_COPY and not (
                _prompt(counts) or counts.output_tokens
            ):
                key = ""  # a fork zeroed the counts that would have told us which response it is
            else:
                name = f"{uuid or number}/{milliseconds(time) or session}"
                key = gateway_key(state, session, agent, message, counts, name)
            if old_key and not self._new_keys.get(old_key):
                self._new_keys[old_key] = key
            if not key:
                return

        inputs = ""
        if state.latest.get(agent) != key:
            state.last_response = state.latest[agent] = key
            if unsent := state.unsent.pop(agent, None):
                inputs = _encode_json(unsent).decode()
        if run is not None:
            self._close(run)
        self._runs[agent] = _Run(
            key,
            time,
            number,
            inputs,
            counts,
            bool(message.stop_reason),
            traits,
            setting,
            request_id or "",
            prompt_of(state, line, agent),
            old_key,
        )

    def finish(self) -> list[ResponseGroup]:
        for run in self._runs.values():
            self._close(run)
        return [ResponseGroup(setting, usages) for setting, usages in self._groups.items()]

    def old_keys(self) -> list[OldKey]:
        """Complete after `finish`."""
        return [OldKey(*pair) for pair in self._new_keys.items()]

    def _close(self, run: _Run) -> None:
        counts, context = run.counts, 0
        # A single ordinary iteration, which is the rule, only repeats the top-level counts.
        if (steps := counts.iterations) and (len(steps) > 1 or steps[0].type != "message"):
            # A stream names the model that was asked, even if another one answers.
            answers = [step.model for step in steps if step.type == "fallback_message"]
            if answers and answers[-1]:
                tariff = replace(run.setting.tariff, model=answers[-1])
                run = replace(run, setting=replace(run.setting, tariff=tariff))
            self._close_extras(run, steps, bool(answers))
            executed = [step for step in steps if step.type not in _EXTRA_ITERATIONS]
            context = _prompt(executed[-1]) if executed else 0
        setting, speed, geo = self._latest
        if run.setting is not setting or counts.speed != speed or counts.inference_geo != geo:
            self._latest = (run.setting, counts.speed, counts.inference_geo)
            tariff = _tariff(run.setting.tariff.model, counts.speed, counts.inference_geo)
            self._latest_group = self._groups.setdefault(replace(run.setting, tariff=tariff), [])
        self._latest_group.append(_usage(run, run.key, run.inputs, counts, context))

    def _close_extras(self, run: _Run, iterations: list[wire.ApiUsage], fell_back: bool) -> None:
        """The iterations that are billed outside the top-level counts."""
        seen = Counter[str]()
        outer, place = run.counts, run.setting.place
        for step in iterations:
            kind = _EXTRA_ITERATIONS.get(step.type or "")
            if not kind and fell_back and self._is_billed_refusal(run, step, iterations):
                kind = DECLINED
            if not kind:
                continue
            seen[kind] += 1
            own = kind != COMPACTION
            model, speed = (
                (step.model, step.speed) if own else (run.setting.tariff.model, outer.speed)
            )
            setting = replace(
                run.setting,
                tariff=_tariff(model, speed, outer.inference_geo),
                place=replace(place, thread=replace(place.thread, kind=kind)),
                labels=replace(run.setting.labels, miss_reason=""),
            )
            suffix = f"#{kind}{seen[kind]}"
            usage = _usage(run, run.key + suffix, "", step, 0)
            if run.old_key:
                self._new_keys[run.old_key + suffix] = usage.key
            self._groups.setdefault(setting, []).append(usage)

    def _is_billed_refusal(
        self, run: _Run, step: wire.ApiUsage, iterations: list[wire.ApiUsage]
    ) -> bool:
        if step.type != "message" or step.model in (None, run.setting.tariff.model):
            return False
        if any(one.output_tokens for one in iterations if one.model == step.model):
            return True
        if (category := self._state.refusals.get(f"{run.key}/{step.model}")) is None:
            session, agent = run.setting.claim.session, run.setting.place.thread.agent
            time = milliseconds(run.time)
            self.omissions.append(Omission(session, run.key, time, DECLINED, run.key, agent))
        return category in _BILLED_REFUSALS


def _continues(run: _Run, counts: wire.ApiUsage, time: datetime | None, stop: str | None) -> bool:
    """Whether settling this line with the run would keep all of the run but its counts."""
    so_far = run.counts
    if time is None or run.time is None or time < run.time:
        return False
    if counts.output_tokens == so_far.output_tokens:
        return counts == so_far
    return (
        (counts.output_tokens or 0) > (so_far.output_tokens or 0)
        and counts.input_tokens == so_far.input_tokens
        and counts.cache_creation_input_tokens == so_far.cache_creation_input_tokens
        and counts.cache_read_input_tokens == so_far.cache_read_input_tokens
        and not so_far.iterations
        and (bool(stop) or not run.finished)
    )


def _tariff(model: str | None, speed: str | None, geo: str | None) -> Tariff:
    return Tariff(model or "", speed or "", geo or "")


def _prompt(counts: wire.ApiUsage) -> int:
    return (
        (counts.input_tokens or 0)
        + (counts.cache_creation_input_tokens or 0)
        + (counts.cache_read_input_tokens or 0)
    )


def _usage(
    run: _Run, key: str, inputs: str, counts: wire.ApiUsage, last_prompt: int
) -> ResponseUsage:
    fresh = counts.input_tokens or 0
    write = counts.cache_creation_input_tokens or 0
    read = counts.cache_read_input_tokens or 0
    split, tools = counts.cache_creation, counts.server_tool_use
    thinking = details.thinking_tokens if (details := counts.output_tokens_details) else 0
    hour = (split.ephemeral_1h_input_tokens or 0) if split else 0
    return ResponseUsage(
        key,
        milliseconds(run.time),
        1 if run.finished else 0,
        run.line,
        inputs,
        counts.output_tokens or 0,
        fresh,
        write,
        read,
        hour if hour < write else write,
        (tools.web_search_requests or 0) if tools else 0,
        last_prompt or fresh + write + read,
        run.request_id,
        run.prompt_id,
        0,
        min(thinking, counts.output_tokens or 0) if type(thinking) is int and thinking > 0 else 0,
    )
