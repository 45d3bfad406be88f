"""One run of the user's own `claude -p`, and what it used."""

import glob
import json
import os
import re
import shutil
from typing import Any

import msgspec
from msgspec import Struct

from tokenbook.analysis.book import Book
from tokenbook.analysis.session import session_report
from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.ledger.database import Root, open_ledger
from tokenbook.ledger.sync import sync_files
from tokenbook.ledger.view import open_view
from tokenbook.pricing.load import load_prices
from tokenbook.sources.claude.files import companions
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.claude.wire import Amount, ModelUsage, Total, Usage
from tokenbook.trial import processes
from tokenbook.trial.definition import Arm, Slot, Trial
from tokenbook.trial.results import CAPPED, FAILED, TIMEOUT, Result


class _Answer(Struct):
    total_cost_usd: Amount
    subtype: str = ""
    is_error: bool = False
    num_turns: Total | None = None
    result: Any = None
    usage: Usage | None = None
    model_usage: dict[str, ModelUsage] = msgspec.field(default={}, name="modelUsage")


def find_client(trial: Trial) -> str:
    if program := shutil.which(trial.claude):
        return os.path.abspath(program)
    raise TokenbookError(
        f"cannot find `{trial.claude}`. Install Claude Code, or set `claude` in the trial file."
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
    """Fill in what the client says that it used; failing that, what its transcript shows."""
    answer = _answer(ended.out)
    if answer is None:
        record_transcript(result, arm)
        result.status = TIMEOUT if ended.code is None else FAILED
        result.error = _error("no answer in time" if ended.code is None else ended.err or ended.out)
        return
    result.cost_usd, result.turns = answer.total_cost_usd, answer.num_turns
    # `modelUsage` has subagents and hidden calls too, which `usage` lacks.
    parts: list[ModelUsage | Usage] = [*answer.model_usage.values()] or [
        *filter(None, [answer.usage])
    ]
    if parts:
        result.input_tokens = sum(one.input_tokens or 0 for one in parts)
        result.output_tokens = sum(one.output_tokens or 0 for one in parts)
        result.cache_write_tokens = sum(one.cache_creation_input_tokens or 0 for one in parts)
        result.cache_read_tokens = sum(one.cache_read_input_tokens or 0 for one in parts)
    result.model = max(
        answer.model_usage,
        key=lambda name: answer.model_usage[name].cost_usd or 0,
        default=arm.model,
    )
    if "max_budget" in answer.subtype:
        result.status, result.error = CAPPED, _error("stopped at the trial's cap")
    elif answer.is_error or ended.code != 0:
        result.status, result.error = FAILED, _error(str(answer.result or answer.subtype))


def record_transcript(result: Result, arm: Arm) -> None:
    """For a run that gave no answer. The figures are lower bounds, or stay unknown."""
    claude = str(arm.env.get("CLAUDE_CONFIG_DIR") or paths.claude_dir())
    for path in glob.glob(
        os.path.join(glob.escape(claude), "projects", "*", f"{glob.escape(result.session)}.jsonl")
    )[:1]:
        root = Root(CLAUDE.name, claude)
        with open_ledger(None) as ledger:
            sync_files(ledger, root, [path, *companions(path)])
            with open_view(ledger, [root]) as view:
                report = session_report(
                    Book(view, load_prices(paths.prices_file()), None, 0), result.session
                )
        totals = report.totals
        if totals.responses or report.unitemised_usd:
            result.cost_usd = (totals.cost_usd or 0) + (report.unitemised_usd or 0) or None
            result.input_tokens, result.output_tokens = totals.input_tokens, totals.output_tokens
            result.cache_write_tokens = totals.cache_write_tokens
            result.cache_read_tokens = totals.cache_read_tokens


def _answer(out: str) -> _Answer | None:
    """With `verbose` in the user's settings, the answer is the last of a list of messages."""
    for text in (out, *out.splitlines()[-1:]):
        try:
            document = json.loads(text)
            return msgspec.convert(
                document[-1] if isinstance(document, list) else document, _Answer
            )
        except (ValueError, IndexError):
            continue
    return None


def _error(text: str) -> str:
    return "client: " + (printable(" ".join(text.split())[:200]) or "no answer")
