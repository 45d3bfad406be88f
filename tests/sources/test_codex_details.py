"""What a rollout shows besides counts, and the checks against agents' own figures."""

import shutil
import time

import pytest

from tests.support import agents
from tests.support.world import DATA


def event(kind, line="event_msg", **payload):
    return {
        "timestamp": agents.meta()["timestamp"],
        "type": line,
        "payload": {"type": kind} | payload,
    }


def item(kind, **payload):
    return event(kind, "response_item", **payload)


def prompted(text="Go"):
    content = [{"type": "input_text", "text": text}]
    return [item("message", role="user", content=content), event("user_message", message=text)]


def write(world, *lines):
    """A second apart."""
    lines = [
        agents.meta(),
        event("task_started", model_context_window=258400),
        agents.turn(),
        *lines,
    ]
    start = lines[0]["timestamp"][:14]
    dated = (
        line | {"timestamp": f"{start}{30 + n // 60}:{n % 60:02}Z"} for n, line in enumerate(lines)
    )
    world.write_at_home(agents.ROLLOUT, *dated)


def counts(*prompts):
    """The events of requests with these prompts, and ten tokens of output each."""
    return [
        agents.count((sum(prompts[: n + 1]), 0, 10 * (n + 1)), (prompt, 0, 10))
        for n, prompt in enumerate(prompts)
    ]


def session(world):
    return world.json("session", "--source", "codex")


ANSWER = item("message", role="assistant")


def test_the_window_is_the_logged_one(world):
    write(world, *counts(129_200))
    context = session(world)["context"]
    assert (context["window"], context["window_basis"], context["share"]) == (
        258400,
        "recorded",
        0.5,
    )


@pytest.mark.parametrize(("summary", "is_short"), [("", True), ("So far", False)])
def test_a_compaction_is_a_lower_bound_unless_its_request_is_logged(world, summary, is_short):
    first, summarised, last = counts(200_000, 201_000, 20_000)
    compacted = event(None, "compacted", message=summary)
    write(world, *prompted(), ANSWER, first, ANSWER, summarised, compacted, ANSWER, last)
    assert world.totals()["is_lower_bound"] == is_short
    before = 201_000 if is_short else 200_000
    assert world.sql("SELECT cause, tokens_before FROM compactions") == [("auto", before)]
    assert world.by("agent", measure="responses").get("compaction") == (None if is_short else 1)


@pytest.mark.parametrize(("then", "cause"), [(prompted(), "auto"), ([], "manual")])
def test_a_compaction_in_a_turn_without_a_prompt_is_the_users(world, then, cause):
    write(world, *prompted(), *counts(1000), event("task_started"), event(None, "compacted"), *then)
    world.run("sync")
    assert world.sql("SELECT cause FROM compactions") == [(cause,)]


def test_real_compactions_and_subagents(world):
    """Codex compacted twice before its last prompt, and each session started one subagent."""
    shutil.copytree(DATA / "cases/codex_served_subagents", world.home, dirs_exist_ok=True)
    assert world.by("agent", measure="responses") == {"main": 6, "subagent": 2, "compaction": 2}
    assert world.sql("SELECT cause FROM compactions") == [("auto",), ("auto",)]
    alone = world.other("alone")
    shutil.copytree(world.home, alone.home, dirs_exist_ok=True)
    for log in alone.home.rglob("rollout*"):
        if b"thread_spawn" in log.read_bytes():
            log.unlink()
    assert alone.totals()["missing"] == {"subagent": 2}


def test_a_search_has_a_fee_that_is_not_logged(world):
    write(world, *counts(1000), item("web_search_call", action={"type": "open_page"}))
    assert not world.totals()["is_lower_bound"]
    write(world, *counts(1000), item("web_search_call", action={"type": "search"}))
    assert world.totals()["is_lower_bound"]


@pytest.mark.parametrize("order", ["call count result", "call result count", "count call result"])
def test_a_result_belongs_to_the_next_request_wherever_the_counts_are_logged(world, order):
    lines = prompted()
    for tool, count in zip("abc", counts(1000, 1510, 1620), strict=True):
        step = {
            "call": item("function_call", name=tool, call_id=tool),
            "result": item("function_call_output", call_id=tool, output="x" * 2000),
            "count": count,
        }
        lines += map(step.get, order.split())
    write(world, *lines)
    items = world.json("context")["items"]
    assert {one["tool"]: one["tokens"] for one in items if one["kind"] == "tool_result"} == {
        "a": 500,
        "b": 100,
    }


def test_a_patch_counts_once_and_only_if_it_was_applied(world):
    def patch(name, result, *between):
        text = "*** Begin Patch\n*** Update File: a\n@@\n-old\n+new\n+more\n*** End Patch"
        call = item("custom_tool_call", name="apply_patch", call_id=name, input=text)
        return [call, *between, item("custom_tool_call_output", call_id=name, output=result)]

    changes = {"a": {"type": "update", "unified_diff": "--- a\n+++ a\n@@\n-old\n+new\n+more\n"}}
    told = event("patch_apply_end", call_id="told", success=True, changes=changes)
    done = "Success. Updated the following files"
    write(
        world,
        *counts(1000),
        *patch("told", done, told),
        *patch("untold", done),
        *patch("bad", "No"),
    )
    assert (session(world)["lines_added"], session(world)["lines_removed"]) == (4, 2)


def test_the_audit_shows_what_only_the_agents_own_counter_has(world):
    """OpenCode 2 counts the request for a title: 102 + 202 + 1,002 + 5,200 tokens."""
    shutil.copytree(DATA / "cases/opencode_2_served_both", world.home, dirs_exist_ok=True)
    audit = world.json("audit")
    gaps = [one["counter_tokens"] - one["logged_tokens"] for one in audit["token_counters"]]
    assert gaps == [6506, 0]
    assert audit["totals"]["unitemised_usd"] == pytest.approx(0.01759545 - 0.00860175 - 0.00870525)
    assert "6,506 tokens more" in world.run("audit").stdout


@pytest.mark.parametrize("home", ["agents/opencode", "cases/kilo_served_both"])
def test_a_forks_counter_is_compared_without_its_copies(world, home):
    shutil.copytree(DATA / home, world.home, dirs_exist_ok=True)
    found = world.json("audit")["token_counters"]
    assert len(found) == 2 and all(one["counter_tokens"] == one["logged_tokens"] for one in found)


def test_codexs_counter_has_its_remote_compaction_and_not_what_a_fork_inherited(world):
    shutil.copytree(DATA / "codex_compaction", world.home / ".codex/sessions")
    found = world.json("audit")["token_counters"]
    assert [one["counter_tokens"] for one in found] == [60_300, 40_100]
    assert world.json("audit")["totals"]["unitemised_usd"] == 0


@pytest.mark.parametrize(("logged", "is_wide"), [(3.3, False), (0.75, True), (0, False)])
def test_audit_and_doctor_say_when_the_agents_own_cost_differs_widely(world, logged, is_wide):
    """Ten requests of 100,000 tokens at $3 a million."""
    now = time.time()
    usage = {"input": 100_000, "output": 0, "cost": {"total": logged / 10}}
    message = {"role": "assistant", "model": "claude-sonnet-4-5", "usage": usage}
    times = (time.strftime("%FT%TZ", time.gmtime(now - 60 - n)) for n in range(10))
    lines = ({"type": "message", "timestamp": one, "message": message} for one in times)
    world.write_at_home(".pi/agent/sessions/p/s.jsonl", *lines)
    assert ("$0.75 in pi" in world.run("audit").stdout) == is_wide
    assert ("pi logged $" in world.run("doctor", code=None).stdout) == is_wide


def test_rollouts_that_are_read_in_parts_give_the_same_ledger(world):
    case, whole = DATA / "cases/codex_served_subagents", world.other("whole")
    shutil.copytree(case, whole.home, dirs_exist_ok=True)
    whole.run("sync")
    for part in range(7):
        for log in case.rglob("rollout*"):
            data, path = log.read_bytes(), world.home / log.relative_to(case)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(data[len(data) * part // 7 : len(data) * (part + 1) // 7])
        world.run("sync")
    assert world.contents() == whole.contents()
    assert world.json("audit")["token_counters"] == whole.json("audit")["token_counters"]
