"""A home with every kind of input, so that each report has something in every key."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.lines import (
    agent_reply,
    boundary,
    calling,
    encode,
    line,
    millis,
    prompt,
    reply,
    result,
)

HERE = Path(__file__).parent
DATA = HERE.parent / "data"
EVENING = 5 * 86_400 + 5 * 3600  # 17:00 on 2026-12-25, the day of the samples
NOW = millis(EVENING + 3600) / 1000
PAYLOAD = DATA / "payloads" / "statusline" / "subscriber_worktree_over_200k.json"
MEMORY = {
    "CLAUDE.md": "Be brief. See @docs/guide.md\n",
    "CLAUDE.original.md": "Please be as brief as you can in all of your replies.\n" * 9,
    "docs/guide.md": "How the shop works.\n" * 20,
    ".agent/DEVELOPMENT-README.md": "Where to look.\n" * 20,
    ".agent/tasks/one.md": "A task.\n" * 50,
}


def build(home, claude, data, env):
    """`home` is also the project of the session `rich`, and holds the files that commands name."""
    for sample in sorted((DATA / "client").iterdir()):
        shutil.copytree(sample / "projects", claude / "projects", dirs_exist_ok=True)
    shutil.copytree(DATA / "client" / "interactive_basic", home / "no-readings")
    for agent in ("codex", "gemini"):
        shutil.copytree(DATA / "agents" / agent, home / f".{agent}")
    shutil.copy(HERE / "statusline.conf", claude)
    shutil.copy(DATA / "dump-1.jsonl", home / "released.dump")
    for name, text in MEMORY.items():
        _write(home / name, text.encode())
    _write(home / "trial.csv", _trial().encode())
    _write(home / "payload.json", json.dumps(_payload(home, 3000, 60)).encode())
    # Where `trial run` leaves its verdict on the mode `full`.
    _write(data / "trials" / "0000000066756c6c.json", (HERE / "trial-link.json").read_bytes())

    project = claude / "projects" / "shop"
    own = {"session": "rich", "cwd": str(home)}
    _write(project / "rich.jsonl", encode(_rich_session(own, home)))
    helper = [agent_reply("sub", EVENING + 125, i=9, o=50, w=4000, **own)]
    _write(project / "rich" / "subagents" / "agent-a1.jsonl", encode(helper))
    _write(project / "rich" / "subagents" / "agent-a1.meta.json", b'{"agentType":"Explore"}')
    for day in range(-12, 4, 2):
        earlier = reply(f"day{day}", day * 86_400, i=5, o=90, w=900, r=9000, session=f"day{day}")
        _write(project / f"day{day}.jsonl", encode([earlier]))
    odd = reply("odd", 60, i=5, o=5, model="no-such-model", session="odd")
    _write(project / "odd.jsonl", encode([odd, b'{"type":"assistant","message":{"usage"\n']))
    _other_tools_files(claude)
    for at, percent in ((200, 10), (1100, 30), (2000, 45), (3000, 60), (3500, 70)):
        _status_line(_payload(home, at, percent), millis(EVENING + at) / 1000, env)


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _rich_session(own, home):
    def at(seconds):
        return EVENING + seconds

    credit = {
        "attributionSkill": "review",
        "attributionPlugin": "kit",
        "attributionMcpServer": "github",
        "attributionMcpTool": "get_issue",
        "effort": "high",
    }
    lines = [prompt("Look at the shop.", at(0), **own)]
    for n in range(4):
        read = calling("Read", f"t{n}", file_path=str(home / "docs" / "guide.md"))
        read = calling("mcp__github__get_issue", "t3") if n == 3 else read
        sizes = {"i": 5, "o": 200, "w": 10_000 if n else 30_000, "r": n and 20_000 + 10_000 * n}
        lines.append(reply(f"read{n}", at(10 + 30 * n), message=read, **sizes, **own))
        lines.append(result("x" * 36_000, f"t{n}", at(20 + 30 * n), **own))
    missed = {"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}
    searched = {"server_tool_use": {"web_search_requests": 2}}
    used = {"inputTokens": 50, "outputTokens": 2000, "cacheReadInputTokens": 9000, "costUSD": 3.0}
    return [
        *lines,
        reply("missed", at(150), i=5, o=200, w=70_000, message=missed, **credit, **own),
        prompt("Go on.", at(900), **own),
        reply("expired", at(910), i=5, o=200, w=71_000, more=searched, **own),
        agent_reply("summary", at(919), "acompact-1", i=5, o=900, r=71_000, **own),
        boundary(at(920), trigger="auto", preTokens=71_000, postTokens=9000)
        | {"sessionId": "rich", "cwd": own["cwd"]},
        reply("compacted", at(930), i=5, o=200, w=9000, **own),
        reply("unfinished", at(935), i=5, o=1, r=9000, stop=None, **own),
        reply("switched", at(940), i=5, o=200, w=9500, model="claude-opus-4-6", **own),
        line("custom-title", None, customTitle="Tidy the shop", **own),
        {
            "type": "cost-state",
            "sessionId": "rich",
            "totalCostUSD": 3.0,
            "totalAPIDuration": 40_000,
            "totalDuration": 950_000,
            "totalLinesAdded": 12,
            "totalLinesRemoved": 3,
            "startTime": millis(at(-1)),
            "modelUsage": {"claude-sonnet-4-6": used},
        },
        reply("last", at(3400), i=5, o=200, w=9900, model="claude-opus-4-6", **own),
    ]


def _other_tools_files(claude):
    """context-stats' state of a session with no transcript, and caveman's modes and history."""
    states = (
        f"{millis(EVENING - 900 + 60 * n) // 1000},{9000 * n},300,5,300,900,{9000 * n},{n / 10},"
        f"{n},1,sampled,claude-opus-4-6,/work/shop,200000,{2000 * n}\n"
        for n in (1, 2, 3)
    )
    _write(claude / "statusline" / "statusline.sampled.state", "".join(states).encode())
    changes = [
        {"ts": millis(EVENING + 50), "mode": "full", "prev": None, "session_id": "rich"},
        {"ts": millis(EVENING + 925), "mode": "ultra", "prev": "full", "session_id": "rich"},
    ]
    _write(claude / ".caveman-mode-log.jsonl", encode(changes))
    _write(claude / ".caveman-active", b"ultra")
    past = {"ts": millis(0), "session_id": "gone", "output_tokens": 1500, "turns": 2}
    later = {"session_id": "gone-too", "cache_read_input_tokens": 20_000, "mode_attribution": "log"}
    history = [past, past | later | {"output_tokens_by_mode": {"full": 1500}}]
    _write(claude / ".caveman-history.jsonl", encode(history))


def _trial():
    rows = [
        "task,arm,repeat,output_tokens,cost_usd,passed,input_tokens,cache_write_tokens,"
        "cache_read_tokens,turns,seconds,status,lower_bounds"
    ]
    for task in range(1, 9):
        for arm, size in (("baseline", 1000), ("terse", 600)):
            for repeat in (1, 2):
                output = size + 37 * task + 11 * repeat
                rows.append(
                    f"t{task},{arm},{repeat},{output},{output / 20_000},{task + repeat != 4},50,"
                    f"900,9000,3,{output / 50},ok,"
                )
    rows += [
        "alone,baseline,1,900,0.04,True,50,900,9000,3,20,ok,",
        "t1,baseline,3,900,0.04,False,50,900,9000,3,20,timeout,cost_usd",
        # Too few tasks for a verdict, and one of them with nothing known.
        "t1,barely-tried,1,500,0.02,True,40,700,7000,2,10,ok,",
        "t2,barely-tried,1,,,False,,,,,,failed,",
    ]
    return "\n".join(rows) + "\n"


def _payload(home, at, percent):
    payload = json.loads(PAYLOAD.read_text())
    payload |= {"session_id": "rich", "cwd": str(home), "pr": {"number": 7}}
    payload["workspace"] |= {"current_dir": str(home), "project_dir": str(home)}
    payload["cost"] |= {"total_cost_usd": 3.0 if at > 950 else 0.5, "total_api_duration_ms": at}
    payload["prompt_cache"]["expires_at"] = int(NOW) + 600
    payload["rate_limits"] = {
        "five_hour": {"used_percentage": percent, "resets_at": int(NOW) + 3 * 3600},
        "seven_day": {"used_percentage": percent / 2, "resets_at": int(NOW) + 3 * 86_400},
    }
    return payload


def clock_at(now):
    """Code that stops the clock of another process."""
    return f"import time; time.time = lambda: {now}; time.time_ns = lambda: {int(now * 1e9)}\n"


def _status_line(payload, now, env):
    code = (
        clock_at(now) + "import runpy; runpy.run_module('claude_statusline', run_name='__main__')"
    )
    subprocess.run(
        [sys.executable, "-c", code],
        input=json.dumps(payload).encode(),
        env=os.environ | env,
        capture_output=True,
        check=True,
    )
