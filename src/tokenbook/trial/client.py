"""One run of the user's own `claude -p`, and what it used."""

import glob
import json
import os
import re
import shutil
import subprocess
import sys
from typing import Any

import msgspec
from msgspec import Struct

from tokenbook.analysis.counter.gaps import counted_by_client
from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.engine.totals import grouping
from tokenbook.ledger.db.database import Root, open_ledger
from tokenbook.ledger.sync.sync import sync_files
from tokenbook.sources.claude.files import companions
from tokenbook.sources.claude.wire import ApiUsage, ModelUsage
from tokenbook.sources.decoding import Amount, Total
from tokenbook.sources.registry import CLAUDE
from tokenbook.trial import processes
from tokenbook.trial.definition import Arm, Slot, Trial
from tokenbook.trial.results import CAPPED, CLIENT_ERROR, FAILED, TIMEOUT, TOKENS, USAGE, Result

_MAX_WINDOWS_COMMAND, _MAX_BATCH_COMMAND = 32_000, 8000
_CLIENT_NAMES = {
    "output_tokens": "output_tokens",
    "input_tokens": "input_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
}


class _Answer(Struct):
    total_cost_usd: Amount
    subtype: str = ""
    is_error: bool = False
    num_turns: Total | None = None
    result: Any = None
    usage: ApiUsage | None = None
    model_usage: dict[str, ModelUsage] = msgspec.field(default={}, name="modelUsage")


def find_client(trial: Trial) -> str:
    if program := shutil.which(trial.claude):
        program = os.path.abspath(program)
        if sys.platform == "win32":
            check_for_windows(trial, program)
        return program
    raise TokenbookError(
        f"cannot find `{trial.claude}`. Install Claude Code, or set `claude` in the trial file."
    )


def check_for_windows(trial: Trial, program: str) -> None:
    """A command is one short string there, and a batch file hands it to cmd.exe to interpret."""
    is_batch = program.lower().endswith((".cmd", ".bat"))
    limit = _MAX_BATCH_COMMAND if is_batch else _MAX_WINDOWS_COMMAND
    for slot in (slot for slot in trial.schedule() if slot.repeat == 1):
        words = command(trial, slot, "0" * 36, trial.cap_usd)
        what = f"task {slot.task.name}, arm {slot.arm.name}"
        if is_batch and any(re.search(r'["%!^&|<>\r\n]', word) for word in words):
            raise TokenbookError(
                f"{what}: {program} would garble the quotes, line breaks or %!^&|<> in its"
                " arguments. Set `claude` in the trial file to the path of claude.exe."
            )
        if len(subprocess.list2cmdline([program, *words])) > limit:
            raise TokenbookError(
                f"{what}: Windows allows {limit:,} characters; shorten the prompts"
            )


def client_version(program: str, folder: str) -> str:
    found = re.search(r"\d+(\.\d+)+", processes.run([program, "--version"], folder, 60).out)
    return found[0] if found else ""


def command(trial: Trial, slot: Slot, session: str, budget: float) -> list[str]:
    """Without the program. No permission is passed that the trial file does not give."""
    arm, prompt = slot.arm, slot.task.prompt
    settings = (
        arm.settings if isinstance(arm.settings, str) else json.dumps(arm.settings, default=str)
    )
    options = [
        ("--output-format", "json"),
        ("--session-id", session),
        ("--max-budget-usd", f"{budget:.6f}".rstrip("0").rstrip(".")),
        ("--model", arm.model),
        ("--append-system-prompt", arm.append_system_prompt),
        ("--settings", settings),
        *(("--plugin-dir", folder) for folder in arm.plugin_dirs),
        ("--permission-mode", trial.permission_mode),
        *(("--allowedTools", tool) for tool in trial.allowed_tools),
    ]
    given = [word for option in options if option[1] for word in option]
    return ["-p", f" {prompt}" if prompt.startswith("-") else prompt, *given]


def record_answer(result: Result, ended: processes.Ended, arm: Arm) -> None:
    """Fill in what Claude Code says that it used; failing that, what its transcript shows."""
    answer = _answer(ended.out)
    if answer is None:
        record_transcript(result, arm)
        result.status = TIMEOUT if ended.code is None else FAILED
        result.error = _error("no answer in time" if ended.code is None else ended.err or ended.out)
        return
    _record_usage(result, answer)
    if answer.is_error and not answer.total_cost_usd:
        record_transcript(result, arm)  # after a failure, the answer may have empty counters
    result.model = max(
        answer.model_usage,
        key=lambda name: answer.model_usage[name].cost_usd or 0,
        default=arm.model,
    )
    if "max_budget" in answer.subtype:
        result.status, result.error = CAPPED, _error("stopped at the trial's cap")
    elif answer.is_error or ended.code != 0:
        result.status, result.error = FAILED, _error(str(answer.result or answer.subtype))


def _record_usage(result: Result, answer: _Answer) -> None:
    parts: list[ModelUsage | ApiUsage | None] = [*answer.model_usage.values()] or [answer.usage]
    for measure, name in _CLIENT_NAMES.items():
        counts: list[Any] = [getattr(part, name, None) for part in parts]
        is_known = all(isinstance(count, int) for count in counts)
        setattr(result, measure, sum(counts) if is_known else None)
    if not answer.model_usage:
        result.mark_lower_bounds(TOKENS)  # `usage` lacks subagents and hidden calls
    is_unpriced = not answer.total_cost_usd and any(getattr(result, name) for name in TOKENS)
    result.cost_usd = None if is_unpriced else answer.total_cost_usd
    result.turns = answer.num_turns


def record_transcript(result: Result, arm: Arm) -> None:
    """For a run that gave no answer. The figures are lower bounds, or stay unknown."""
    claude = str(arm.env.get("CLAUDE_CONFIG_DIR") or paths.claude_dir())
    for path in glob.glob(
        os.path.join(glob.escape(claude), "projects", "*", f"{glob.escape(result.session)}.jsonl")
    )[:1]:
        root = Root(CLAUDE.name, claude)
        with open_ledger(None) as ledger:
            sync_files(ledger, root, [path, *companions(path)])
            query = Query(where={"session": (result.session,)})
            with book_of(user_workspace(), ledger, query, [root]) as book:
                totals, unitemised = grouping.totals(book), counted_by_client(book).unitemised_usd
        if totals.responses or unitemised:
            result.cost_usd = (totals.cost_usd or 0) + (unitemised or 0) or None
            for measure in TOKENS:
                setattr(result, measure, getattr(totals, measure) if totals.responses else None)
            result.mark_lower_bounds(USAGE)


def _answer(out: str) -> _Answer | None:
    """With `verbose` in the user's settings, the answer is the last of a list of messages."""
    for text in (out, *out.splitlines()[-1:]):
        try:
            document = json.loads(text)
            return msgspec.convert(
                document[-1] if isinstance(document, list) else document, _Answer
            )
        except (ValueError, IndexError, RecursionError, msgspec.ValidationError):
            continue
    return None


def _error(text: str) -> str:
    return CLIENT_ERROR + (printable(" ".join(text.split())[:200]) or "no answer")
