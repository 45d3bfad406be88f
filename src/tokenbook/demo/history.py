"""Writes two months of made-up Claude Code transcripts. Only their dates depend on the clock."""

import json
import os
import random
import uuid
from collections import Counter
from datetime import UTC, date, datetime
from functools import cache
from itertools import accumulate, count
from typing import Any

from tokenbook.agent_settings.applied import Aim, Applied, Edit, write_applied
from tokenbook.agent_settings.claude import DEFAULT_COMPACT_AT, ClaudeLevers
from tokenbook.agent_settings.levers import as_table
from tokenbook.core import files, paths
from tokenbook.demo.words import (
    CONFIG,
    FILES,
    PROJECTS,
    PROMPTS,
    REPOS,
    SPARE_TOOLS,
    listings,
    shape,
)
from tokenbook.model.records import TOOL
from tokenbook.pricing.load import load_prices
from tokenbook.pricing.table import Billed
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000
_DAYS = 30
_WEEK_RESETS_IN = 250_000  # seconds
_WEEK_USED, _HOURS_USED = 38, 61  # per cent of each limit
_LONG_SESSIONS, _FORKED = (47, 38, 24, 17, 9), 9  # days ago
_SESSIONS_PER_PULL_REQUEST = 8
_CHANGED = 16  # days ago, when the user applied one piece of advice

_TOOL_RESULT_BYTES = {"Read": 14_000, "Bash": 2500, "Edit": 200, "mcp__github__get_issue": 6000}
_SPARE_TOKENS = sum(SPARE_TOOLS.values()) * 3 // 8  # as dense as the rest of the start-up load
_prices = cache(load_prices)


class _Transcript:
    """One thread, whose cache behaves as the real one does."""

    def __init__(self, rng: random.Random, time: int, model: str, **common: Any) -> None:
        self.time, self.model, self.common = time, model, common
        self.lines: list[dict[str, Any]] = []
        self.requests: list[tuple[int, dict[str, Any]]] = []  # time, and usage
        self.subagents: dict[str, _Transcript] = {}
        self.context = 0
        self._rng = rng
        self._lifetime = 5 * _MINUTE if "agentId" in common else _HOUR
        self._unsent = rng.randrange(14_000, 22_000) + (0 if "agentId" in common else 9000)
        self._last_request = time

    def add(self, kind: str, seconds: float, **fields: Any) -> None:
        self.time += int(seconds * 1000)
        own = {"type": kind, "uuid": _new_id(self._rng), "timestamp": self.time}
        self.lines.append(own | self.common | fields)

    def load_tools(self, has_spare_ones: bool) -> None:
        self.lines.append(
            {"type": "api-request-shape", "shape": shape(has_spare_ones)} | self.common
        )
        if not has_spare_ones:
            self._unsent -= _SPARE_TOKENS

    def prompt(self, seconds: float) -> None:
        words = self._rng.choice(PROMPTS).format(self._rng.choice(FILES))
        self._unsent += len(words) // 4
        self.add("user", seconds, message={"role": "user", "content": words})

    def reply(self, blocks: list[dict[str, Any]], **attribution: str) -> None:
        is_cached = self.time - self._last_request < self._lifetime
        read = self.context if is_cached else 0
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
            "output_tokens_details": {"thinking_tokens": output // 3},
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
            given["file_path"] = f"{self.common['cwd']}/{self._rng.choice(FILES)}"
        if tool.startswith("mcp__"):
            attribution["attributionMcpServer"] = "github"
        self.reply([{"type": "tool_use", "id": call, "name": tool, "input": given}], **attribution)
        size = int(_TOOL_RESULT_BYTES[tool] * self._rng.lognormvariate(0, 0.6))
        self._unsent += size // 4
        result = {"type": "tool_result", "tool_use_id": call, "content": "x" * size}
        self.add("user", self._rng.uniform(0.2, 8), message={"role": "user", "content": [result]})

    def compact(self) -> None:
        before, self.context, self._unsent = self.context, 14_000, 24_000
        about = {"trigger": "auto", "preTokens": before, "postTokens": 38_000}
        self.add("system", 40, subtype="compact_boundary", compactMetadata=about)

    def end_at(self, end: int) -> None:
        """A session's length is known only once it is made, so it is moved back to end on time."""
        shift = end - self.time
        for thread in (self, *self.subagents.values()):
            thread.time, thread._last_request = thread.time + shift, thread._last_request + shift
            thread.requests = [(time + shift, usage) for time, usage in thread.requests]
            for line in thread.lines:
                if "timestamp" in line:
                    line["timestamp"] += shift

    def fork(self) -> "_Transcript":
        """As `/branch` makes it: a new session that begins with a copy of every message."""
        parent, session = self.common["sessionId"], _new_id(self._rng)
        common = self.common | {"sessionId": session}
        fork = _Transcript(self._rng, self.time, self.model, **common)
        marks = {"sessionId": session, "forkedFrom": {"sessionId": parent}}
        fork.lines = [line | marks for line in self.lines if "uuid" in line]
        fork.context, fork._unsent = self.context, self._unsent
        return fork

    def costs(self) -> list[tuple[int, float]]:
        """The time and list price of each request, with those of its subagents."""
        prices, costs = _prices(), []
        for time, usage in self.requests:
            fresh, output, write, read, split, _ = usage.values()
            hour = split["ephemeral_1h_input_tokens"]
            if rates := prices.rates(self.model, date.max, fresh + write + read):
                billed = Billed(fresh, write - hour, hour, read, output)
                costs.append((time, float(prices.cost(billed, rates, date.max))))
        return costs + [cost for one in self.subagents.values() for cost in one.costs()]


def write_history(claude_dir: str, home: str, now: int) -> None:
    # The earlier month is only there to compare with, and has its own seed.
    earlier, latest, sessions = random.Random(8), random.Random(7), list[_Transcript]()
    for days_ago in range(2 * _DAYS, 0, -1):
        day, rng = now - days_ago * _DAY, earlier if days_ago > _DAYS else latest
        for _ in range(rng.choice((0, 1, 1, 2, 2))):
            [project] = rng.choices(list(PROJECTS), (5, 3, 1))
            end = day + rng.randrange(-4 * _HOUR, 4 * _HOUR)
            sessions.append(_session(rng, project, rng.randrange(2, 10), end, days_ago))
        if days_ago in _LONG_SESSIONS:
            sessions.append(_session(rng, "shop", rng.randrange(28, 36), day, days_ago))
        if days_ago == _FORKED:
            sessions.append(fork := sessions[-1].fork())
            _work(rng, fork, "Try the other approach", 4)
    sessions.append(_session(rng, "shop", 29, now - _MINUTE, 0))
    _link_pull_requests(sessions)
    _write_the_change(claude_dir, home, now - _CHANGED * _DAY - 18 * _HOUR)
    files.replace(paths.config_file(home), CONFIG.encode())
    for main in sessions:
        session, project = main.common["sessionId"], main.common["cwd"].replace("/", "-")
        start = os.path.join(claude_dir, "projects", project, session)
        _save(f"{start}.jsonl", main.lines)
        for agent, thread in main.subagents.items():
            _save(os.path.join(start, "subagents", f"agent-{agent}.jsonl"), thread.lines)
    _replay_status_line(rng, paths.live_dir(claude_dir, home), sessions, now)


def _write_the_change(claude_dir: str, home: str, time: int) -> None:
    """As `apply unused_tools` would have left the settings and its record."""
    entries = tuple(entry for name in SPARE_TOOLS for entry in ClaudeLevers().without(TOOL, name))
    settings = os.path.join(claude_dir, "settings.json")
    files.replace(settings, json.dumps(as_table(entries), indent=2).encode() + b"\n")
    change = Applied(
        code="unused_tools",
        source="claude",
        title=f"Stop loading {len(entries)} unused built-in tools",
        time=time,
        logs=os.path.realpath(claude_dir),
        file=settings,
        language="json",
        entries=entries,
        aim=Aim(tokens=_SPARE_TOKENS, names=tuple((TOOL, name) for name in SPARE_TOOLS)),
        trades_quality=False,
        edits=tuple(Edit(one.keys, one.value, 0, is_item=True) for one in entries),
    )
    write_applied(home, [change])


def _link_pull_requests(sessions: list[_Transcript]) -> None:
    """Some sessions end with a pull request. These links also give each project its repo."""
    seen, numbers = Counter[tuple[str, str]](), count(101)
    for main in sessions:
        project, branch = main.common["cwd"].rpartition("/")[2], main.common["gitBranch"]
        seen[project, branch] += 1
        if seen[project, branch] % _SESSIONS_PER_PULL_REQUEST == 3:
            link = {"prRepository": REPOS[project], "prNumber": next(numbers)}
            main.lines.append({"type": "pr-link", "sessionId": main.common["sessionId"], **link})


def _replay_status_line(
    rng: random.Random, live: str, sessions: list[_Transcript], now: int
) -> None:
    """The readings of this week: all of the newest session's, and some of the others'."""
    resets = now // 1000 + _WEEK_RESETS_IN
    began = 1000 * resets - 7 * _DAY
    recent = [main for main in sessions if main.time > began]
    costs = sorted(cost for main in recent for cost in main.costs() if cost[0] > began)
    spent = dict(zip((time for time, _ in costs), accumulate(usd for _, usd in costs), strict=True))
    whole, documents = max(spent.values()), []
    soon = now + 50 * _MINUTE
    earlier = sum(usd for time, usd in costs if time <= soon - 5 * _HOUR)
    for main in recent:
        api_ms = added = 0
        for number, (time, usage) in enumerate(main.requests, 1):
            api_ms += int(1000 * (1 + usage["output_tokens"] / rng.uniform(55, 80)))
            added += rng.randrange(9)
            is_newest, is_last = main is sessions[-1], number == len(main.requests)
            if time not in spent or not (is_newest or number % 8 == 1 or is_last):
                continue
            used = round(_WEEK_USED * spent[time] / whole)
            limits = {"seven_day": {"used_percentage": used, "resets_at": resets}}
            document = {
                "session_id": main.common["sessionId"],
                "model": {"id": main.model},
                "cwd": main.common["cwd"],
                "context_window": {"context_window_size": 1_000_000, "current_usage": usage},
                "rate_limits": limits,
            }
            if is_newest:
                if time > soon - 5 * _HOUR:
                    used = round(_HOURS_USED * (spent[time] - earlier) / (whole - earlier))
                    limits["five_hour"] = {"used_percentage": used, "resets_at": soon // 1000}
                document["cost"] = {
                    "total_api_duration_ms": api_ms,
                    "total_lines_added": added,
                    "total_lines_removed": added // 3,
                }
            documents.append((time, document))
    for time, document in sorted(documents, key=lambda one: one[0]):
        readings.record(live, Payload(document), time / 1000)


def _session(
    rng: random.Random, project: str, prompts: int, end: int, days_ago: int
) -> _Transcript:
    model, branches, titles = PROJECTS[project]
    common = {
        "sessionId": _new_id(rng),
        "cwd": f"/home/dev/{project}",
        "gitBranch": rng.choice(branches),
        "version": "2.1.358",
    }
    main = _Transcript(rng, end, model, **common)
    main.load_tools(has_spare_ones=days_ago > _CHANGED)
    for listing in listings():
        main.add("attachment", 0, attachment=listing)
    _work(rng, main, rng.choice(titles), prompts)
    main.end_at(end)
    main.lines.append(_counter(main))
    return main


def _work(rng: random.Random, main: _Transcript, title: str, prompts: int) -> None:
    main.lines.append({"type": "ai-title", "aiTitle": title, "sessionId": main.common["sessionId"]})
    for _ in range(prompts):
        main.common["promptId"] = _new_id(rng)
        main.prompt(4500 if rng.random() < 0.07 else rng.uniform(20, 500))
        skill = {"attributionSkill": "review", "attributionPlugin": "team"}
        attribution = skill if rng.random() < 0.1 else {}
        for _ in range(rng.randrange(1, 12)):
            main.use_tool(**attribution)
        if rng.random() < 0.2:
            agent = f"a{rng.getrandbits(64):016x}"
            main.subagents[agent] = _subagent(rng, main, agent)
        main.reply([], **attribution)
        if main.context > DEFAULT_COMPACT_AT:
            main.compact()


def _counter(main: _Transcript) -> dict[str, Any]:
    """What Claude Code would have counted: every request, and a little for calls never written."""
    session = main.common["sessionId"]
    rng = random.Random(session)
    spent = rng.uniform(0.005, 0.06) + sum(usd for _, usd in main.costs())
    added = sum(rng.randrange(9) for _ in main.requests)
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


def _save(path: str, lines: list[dict[str, Any]]) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        for line in lines:
            written = dict(line)
            if "timestamp" in line:
                moment = datetime.fromtimestamp(line["timestamp"] / 1000, UTC)
                written["timestamp"] = moment.isoformat(timespec="milliseconds")
            print(json.dumps(written), file=file)


def _new_id(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))
