"""Writes a month of made-up Claude Code transcripts. Only their dates depend on the clock."""

import json
import os
import random
import uuid
from datetime import UTC, date, datetime
from functools import cache
from typing import Any

from tokenbook.core import paths
from tokenbook.pricing.load import load_prices
from tokenbook.pricing.table import Billed
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000
_DAYS = 30
_COMPACT_AT = 265_000

# Project -> its usual model, branches and session titles.
_PROJECTS = {
    "shop": (
        "claude-opus-5-6",
        ("main", "checkout-v2", "fix/cart-total"),
        ("Rebuild the checkout flow", "Fix rounding in cart totals", "Add order search"),
    ),
    "api": (
        "claude-sonnet-5-6",
        ("main", "rate-limits"),
        ("Add rate limiting", "Speed up the orders query", "Upgrade the ORM"),
    ),
    "docs-site": ("claude-sonnet-5-6", ("main",), ("Rewrite the quick start", "Fix dead links")),
}
_TOOL_RESULT_BYTES = {"Read": 14_000, "Bash": 2500, "Edit": 200, "mcp__github__get_issue": 6000}
_prices = cache(load_prices)
_FILES = ("src/cart.py", "src/orders.py", "src/models.py", "tests/test_cart.py", "README.md")


class _Transcript:
    """One thread, whose cache behaves as the real one does."""

    def __init__(self, rng: random.Random, time: int, model: str, **common: Any) -> None:
        self.time, self.model, self.common = time, model, common
        self.lines: list[dict[str, Any]] = []
        self.requests: list[tuple[int, dict[str, Any]]] = []  # time, and usage
        self.context = 0
        self._rng = rng
        self._lifetime = 5 * _MINUTE if "agentId" in common else _HOUR
        self._unsent = rng.randrange(14_000, 22_000)
        self._last_request = time

    def add(self, kind: str, seconds: float, **fields: Any) -> None:
        self.time += int(seconds * 1000)
        own = {"type": kind, "uuid": _new_id(self._rng), "timestamp": self.time}
        self.lines.append(own | self.common | fields)

    def prompt(self, seconds: float) -> None:
        size = self._rng.randrange(40, 900)
        self._unsent += size // 4
        self.add("user", seconds, message={"role": "user", "content": "x" * size})

    def reply(self, blocks: list[dict[str, Any]], **attribution: str) -> None:
        warm = self.time - self._last_request < self._lifetime
        read = self.context if warm else 0
        write = self.context + self._unsent - read
        output = int(self._rng.lognormvariate(5.8, 0.8))
        usage = {
            "input_tokens": self._rng.randrange(2, 12),
            "output_tokens": output,
            "cache_creation_input_tokens": write,
            "cache_read_input_tokens": read,
            "cache_creation": {
                "ephemeral_1h_input_tokens": write if self._lifetime == _HOUR else 0
            },
        }
        message = {
            "id": f"msg_{_new_id(self._rng)}",
            "model": self.model,
            "content": blocks,
            "stop_reason": "tool_use" if blocks else "end_turn",
            "usage": usage,
        }
        self._last_request, self.context, self._unsent = self.time, read + write, output
        self.add("assistant", 2 + output / 60, message=message, effort="high", **attribution)
        self.requests.append((self.time, usage))

    def use_tool(self, **attribution: str) -> None:
        [tool] = self._rng.choices(list(_TOOL_RESULT_BYTES), (8, 6, 5, 1))
        call, given = f"toolu_{_new_id(self._rng)}", {}
        if tool in ("Read", "Edit"):
            given["file_path"] = f"{self.common['cwd']}/{self._rng.choice(_FILES)}"
        if tool.startswith("mcp__"):
            attribution["attributionMcpServer"] = "github"
        self.reply([{"type": "tool_use", "id": call, "name": tool, "input": given}], **attribution)
        size = int(_TOOL_RESULT_BYTES[tool] * self._rng.lognormvariate(0, 0.6))
        self._unsent += size // 4
        result = {"type": "tool_result", "tool_use_id": call, "content": "x" * size}
        self.add("user", self._rng.uniform(0.2, 8), message={"role": "user", "content": [result]})

    def compact(self) -> None:
        before, self.context, self._unsent = self.context, 14_000, 9_000
        about = {"trigger": "manual", "preTokens": before, "postTokens": 23_000}
        self.add("system", 40, subtype="compact_boundary", compactMetadata=about)


def write_history(claude_dir: str, home: str, now: int) -> None:
    rng = random.Random(7)
    for days_ago in range(_DAYS, 0, -1):
        for _ in range(rng.choice((0, 1, 2, 2, 3))):
            [project] = rng.choices(list(_PROJECTS), (5, 3, 1))
            end = now - days_ago * _DAY + rng.randrange(-4 * _HOUR, 4 * _HOUR)
            _write_session(rng, claude_dir, project, rng.randrange(2, 10), end)
    newest = _write_session(rng, claude_dir, "shop", 29, now - _MINUTE)
    _replay_status_line(rng, paths.live_dir(claude_dir, home), newest, now)


def _replay_status_line(rng: random.Random, live: str, main: _Transcript, now: int) -> None:
    """The readings that a status line would have taken of the session."""
    api_ms = added = 0
    for number, (time, usage) in enumerate(main.requests, 1):
        api_ms += int(1000 * (1 + usage["output_tokens"] / rng.uniform(55, 80)))
        added += rng.randrange(9)
        seconds, done = (time - main.time + now - _MINUTE) / 1000, number / len(main.requests)
        document = {
            "session_id": main.common["sessionId"],
            "model": {"id": main.model},
            "cwd": main.common["cwd"],
            "context_window": {"context_window_size": 1_000_000, "current_usage": usage},
            "cost": {
                "total_api_duration_ms": api_ms,
                "total_lines_added": added,
                "total_lines_removed": added // 3,
            },
            "rate_limits": {
                "five_hour": {"used_percentage": round(61 * done), "resets_at": now // 1000 + 3000},
                "seven_day": {
                    "used_percentage": round(30 + 8 * done),
                    "resets_at": now // 1000 + 250_000,
                },
            },
        }
        readings.record(live, Payload(document), seconds)


def _write_session(
    rng: random.Random, claude_dir: str, project: str, turns: int, end: int
) -> _Transcript:
    model, branches, titles = _PROJECTS[project]
    session = _new_id(rng)
    common = {
        "sessionId": session,
        "cwd": f"/home/dev/{project}",
        "gitBranch": rng.choice(branches),
        "version": "2.1.358",
    }
    main = _Transcript(rng, end, model, **common)
    files = {f"{session}.jsonl": main}
    main.lines.append({"type": "ai-title", "aiTitle": rng.choice(titles), "sessionId": session})
    for _ in range(turns):
        main.prompt(4500 if rng.random() < 0.07 else rng.uniform(20, 400))
        skill = {"attributionSkill": "review", "attributionPlugin": "team"}
        attribution = skill if rng.random() < 0.1 else {}
        for _ in range(rng.randrange(1, 12)):
            main.use_tool(**attribution)
        if rng.random() < 0.2:
            agent = f"a{rng.getrandbits(64):016x}"
            files[f"{session}/subagents/agent-{agent}.jsonl"] = _subagent(rng, main, agent)
        main.reply([], **attribution)
        if main.context > _COMPACT_AT:
            main.compact()
    main.lines.append(_counter(random.Random(session), session, list(files.values())))
    folder = os.path.join(claude_dir, "projects", f"-home-dev-{project}")
    for name, transcript in files.items():
        _save(os.path.join(folder, name), transcript.lines, main.time - end)
    return main


def _counter(rng: random.Random, session: str, threads: list[_Transcript]) -> dict[str, Any]:
    """What the client would have counted: every request, and a little for calls never written."""
    prices, day, spent = _prices(), date.max, rng.uniform(0.005, 0.06)
    for thread in threads:
        for _, usage in thread.requests:
            fresh, output, write, read, split = usage.values()
            hour = split["ephemeral_1h_input_tokens"]
            if rates := prices.rates(thread.model, day, fresh + write + read):
                spent += float(
                    prices.cost(Billed(fresh, write - hour, hour, read, output), rates, day)
                )
    added = sum(rng.randrange(9) for _ in threads[0].requests)
    lines = {"totalLinesAdded": added, "totalLinesRemoved": added // 3}
    return {"type": "cost-state", "sessionId": session, "totalCostUSD": spent, **lines}


def _subagent(rng: random.Random, main: _Transcript, agent: str) -> _Transcript:
    kind, model = rng.choice((("Explore", "claude-haiku-5-5"), ("general-purpose", main.model)))
    thread = _Transcript(
        rng, main.time, model, **main.common, isSidechain=True, agentId=agent, attributionAgent=kind
    )
    thread.prompt(1)
    for _ in range(rng.randrange(4, 14)):
        thread.use_tool()
    thread.reply([])
    main.time = thread.time
    return thread


def _save(path: str, lines: list[dict[str, Any]], earlier_by: int) -> None:
    """A session's length is known only once it is made, so it is moved back to end on time."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        for line in lines:
            if "timestamp" in line:
                moment = datetime.fromtimestamp((line["timestamp"] - earlier_by) / 1000, UTC)
                line["timestamp"] = moment.isoformat(timespec="milliseconds")
            print(json.dumps(line), file=file)


def _new_id(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))
