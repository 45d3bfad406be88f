"""Histories that call for a change, and the change made at a chosen time."""

import json

from tests.support.lines import line, millis, prompt, reply

OPUS = "claude-opus-5"  # $6.25 and $10 writes, $0.50 reads, $25 output
SONNET = "claude-sonnet-5-6"  # $2.50 and $4 writes, $0.10 reads, $10 output
DAY = 86_400


def advice(world, *args):
    return {one["code"]: one for one in world.json("advise", *args)["advice"]}


def tool(name, tokens=1000):
    """Its definition has four bytes for each token."""
    bare = len(json.dumps({"name": name, "description": ""}, separators=(",", ":")))
    return {"name": name, "description": "x" * (4 * tokens - bare)}


def session(world, number, steps, tools=(), at=None, for_each_prompt=2, **fields):
    """`steps` has the counts of each reply, or other lines. It begins `number` hours after noon."""
    name, at = f"s{number}", 3600 * number if at is None else at
    lines = [line("api-request-shape", at, name, shape={"tools": list(map(tool, tools))})]
    lines = lines if tools else []
    for n, step in enumerate(steps):
        if "type" in step:
            lines.append(step | line(step["type"], at + 2 * n + 1, name))
            continue
        if n % for_each_prompt == 0:
            lines.append(prompt(at=at + 2 * n, session=name, promptId=f"p{number}-{n}"))
        lines.append(reply(f"{name}-{n}", at + 2 * n + 1, session=name, **fields | step))
    world.write(*lines, name=f"{name}.jsonl")


def short(start_up=20_000, replies=4):
    return [{"w": start_up}, *[{"r": start_up}] * (replies - 1)]


def with_idle_tools(world):
    for number in range(10):
        session(world, number, short(), ("Bash", "Workflow", "ListAgents", "AskUserQuestion"))


def growing(top=120_000, staying=80):
    """From 20,000 tokens, by 10,000 a reply."""
    grow = [{"r": size, "w": 10_000} for size in range(20_000, top, 10_000)]
    return [{"w": 20_000}, *grow, *[{"r": top}] * staying]


def apply_at(world, seconds, *args):
    world.run("apply", "--yes", *args)
    record = world.data / "applied.json"
    changes = json.loads(record.read_text())
    changes[-1]["time"] = millis(seconds)
    record.write_text(json.dumps(changes))
