"""Carries a trial out, run by run, so that it can be interrupted and resumed at any moment."""

import hashlib
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.trial import client, processes, workspace
from tokenbook.trial.definition import Slot, Trial
from tokenbook.trial.results import (
    CAPPED,
    CHECK_TIMEOUT,
    FAILED,
    OK,
    TIMEOUT,
    USAGE,
    Result,
    read_results,
    write_results,
)

_LEAST_BUDGET = 0.0001
_FAILURES_TO_STOP = 3  # in a row, with no cost seen: Claude Code cannot work, or spends unseen


class _State(Struct):
    """Beside the results: what they were measured with, and the runs that never ended."""

    commits: dict[str, str] = {}  # "task revision" -> the commit that it first meant
    definitions: dict[str, str] = {}
    running: Result | None = None
    interrupted: list[Result] = []


class Spending(NamedTuple):
    known: float | None  # None if there were runs, and none of them has a cost
    unsure_runs: int  # their cost is unknown, or only a lower bound
    held_back: float  # an estimate of what those cost beyond `known`
    left: float


def spending(runs: Sequence[Result], cap: float, planned: int) -> Spending:
    """An unsure run counts as the most expensive so far, or else as an even share of the cap."""
    costs = [one.cost_usd for one in runs if one.cost_usd is not None]
    unsure = [one for one in runs if not one.has_full_cost]
    assumed = max(costs, default=0) or cap / planned
    held_back = sum(assumed - (one.cost_usd or 0) for one in unsure)
    known = sum(costs) if costs or not runs else None
    return Spending(known, len(unsure), held_back, cap - sum(costs) - held_back)


class Runner:
    def __init__(self, trial: Trial, path: str) -> None:
        """Checks all that can be checked, and neither spends nor writes anything."""
        self.trial, self.path = trial, path
        self.program = client.find_client(trial)
        self.results = read_results(path) if os.path.exists(path) else []
        self._has_unwritten = False
        self._state = self._load_state()
        self._commits = {
            task.name: self._state.commits.setdefault(
                f"{task.name} {task.commit}",
                workspace.resolve_commit(trial.repository, task.commit, f"tasks[{n}].commit"),
            )
            for n, task in enumerate(trial.tasks)
        }
        if (cut := self._state.running) and cut.key not in {one.key for one in self.results}:
            self._take_back(cut)
        self._state.running = None
        self._check_definitions()
        for one in self.interrupted:
            if one.turns is None:  # no answer came; older state files do not mark that
                one.mark_lower_bounds(USAGE)

    @property
    def interrupted(self) -> list[Result]:
        return self._state.interrupted

    @property
    def spent(self) -> Spending:
        planned = self.trial.runs + len(self.interrupted)
        return spending([*self.results, *self.interrupted], self.trial.cap_usd, planned)

    @property
    def can_spend(self) -> bool:
        return self.spent.left >= _LEAST_BUDGET

    def remaining(self) -> list[Slot]:
        done = {one.key for one in self.results}
        return [slot for slot in self.trial.schedule() if slot.key not in done]

    def commit_of(self, task: str) -> str:
        return self._commits[task]

    def run(self) -> Iterator[Result]:
        """Each run as it ends, until none is left or the cap is reached."""
        version, hopeless = client.client_version(self.program, os.path.dirname(self.program)), 0
        for slot in self.remaining():
            if not self.can_spend:
                return
            result = self._run_one(slot, version)
            self._save(result)
            self.results.append(result)
            self._has_unwritten = True
            self.write()
            yield result
            is_hopeless = result.status in (FAILED, TIMEOUT) and not result.cost_usd
            hopeless = hopeless + 1 if is_hopeless else 0
            if hopeless == _FAILURES_TO_STOP and self.remaining():
                raise TokenbookError(
                    f"stopped after {hopeless} failures in a row ({result.error_in_words})."
                    " The results so far are in"
                    f" {self.path}; to try a run again, delete its row."
                )
            if result.status == CAPPED:
                return

    def write(self) -> None:
        """Any finished run that is not yet in the results file."""
        if not self._has_unwritten:
            return
        order = {arm.name: n for n, arm in enumerate(self.trial.arms)}  # the baseline first
        try:
            write_results(
                self.path, sorted(self.results, key=lambda one: order.get(one.arm, len(order)))
            )
        except PermissionError as error:
            raise TokenbookError(
                f"cannot write {self.path}. If a spreadsheet has it open, close it; then run this"
                " again. No run is lost."
            ) from error
        self._has_unwritten = False
        self._save(None)

    def _take_back(self, cut: Result) -> None:
        """The run that was in hand when the last attempt ended."""
        if cut.finished_at:
            self.results.append(cut)
            self._has_unwritten = True
            return
        if cut.cost_usd is None:
            arms = self.trial.arms
            client.record_transcript(cut, next((a for a in arms if a.name == cut.arm), arms[0]))
        self._state.interrupted.append(cut)

    def _run_one(self, slot: Slot, version: str) -> Result:
        trial, (task, arm, repeat) = self.trial, slot.key
        result = Result(
            task=task, arm=arm, repeat=repeat, client_version=version, session=str(uuid.uuid4())
        )
        command = [self.program, *client.command(trial, slot, result.session, self.spent.left)]
        with workspace.fresh_copy(
            trial.repository, self._commits[task], slot.arm.overlay
        ) as folder:
            self._save(result)
            began, env = (
                time.monotonic(),
                {name: str(value) for name, value in slot.arm.env.items()},
            )
            ended = processes.run(command, folder, trial.timeout_seconds, env)
            result.seconds = round(time.monotonic() - began, 2)
            client.record_answer(result, ended, slot.arm)
            self._save(result)
            if result.status != OK:
                result.passed = False
            elif slot.task.check:
                code = processes.run(slot.task.check, folder, trial.check_timeout_seconds).code
                result.passed = code == 0
                if code is None:
                    result.status = CHECK_TIMEOUT
                    result.error = "check: ran past check_timeout_seconds"
        result.finished_at = datetime.now(UTC).isoformat(timespec="seconds")
        return result

    def _check_definitions(self) -> None:
        """Results of different work must not be mixed under one name."""
        used = {name for one in self.results for name in (f"task {one.task}", f"arm {one.arm}")}
        parts: dict[str, object] = {f"task {task.name}": task for task in self.trial.tasks}
        parts |= {
            f"arm {arm.name}": msgspec.structs.replace(arm, mode="") for arm in self.trial.arms
        }
        for name, part in parts.items():
            digest = hashlib.sha256(msgspec.json.encode(part, order="sorted")).hexdigest()[:16]
            if name in used and self._state.definitions.get(name, digest) != digest:
                raise TokenbookError(
                    f"{name} has changed since {self.path} was begun. Change it back, rename it, or"
                    " start again with another --results file."
                )
            self._state.definitions[name] = digest

    def _load_state(self) -> _State:
        """It counts even without results, as the first run may have been the one interrupted."""
        try:
            state = msgspec.json.decode(
                files.read(f"{self.path}.state", 2**26) or b"{}", type=_State
            )
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise TokenbookError(
                f"{self.path}.state is damaged ({error}); remove it to go on"
            ) from error
        return state if self.results or state.running else _State()

    def _save(self, running: Result | None) -> None:
        self._state.running = running
        files.replace(f"{self.path}.state", msgspec.json.encode(self._state))
