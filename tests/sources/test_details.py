"""What is kept for reports that must work after the transcripts are gone."""

import json

from tests.support.lines import (
    agent_reply,
    boundary,
    calling,
    line,
    millis,
    prompt,
    reply,
    result,
    stamp,
)


def test_a_responses_labels(world):
    world.write(
        reply(
            effort="high",
            gitBranch="fix",
            attributionMcpTool="search",
            w=10,
            more={"speed": "fast", "cache_creation": {"ephemeral_1h_input_tokens": 4}},
            message={"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}},
        )
    )
    world.run("sync")
    columns = "effort, branch, mcp_tool, speed, cache_write_1h, miss_reason, client_version, time"
    assert world.sql(f"SELECT {columns} FROM responses, labels, threads, tariffs") == [
        ("high", "fix", "search", "fast", 4, "tools_changed", "2.1.358", millis(1))
    ]


def test_sizes_go_with_the_request_that_first_carried_them(world):
    world.write(
        prompt("héllo"),
        reply("a", message=calling("Read", "t1", file_path="/work/shop/a.py")),
        result("x" * 1000, "t1"),
        reply("a", message=calling("mcp__web__shot", "t2", path=["not", "a", "path"])),
    )
    world.run("sync")
    world.append(
        result([{"type": "text", "text": "abc"}, {"type": "image", "source": "z" * 9999}], "t2"),
        line("attachment", attachment={"type": "todo"}, rendered=["12"]),
        reply("b"),
    )
    world.run("sync")
    stored = {key: json.loads(text) for key, text in world.sql("SELECT key, inputs FROM responses")}
    assert stored == {
        "msg_a": [["prompt", 6, "", "", 0]],
        "msg_b": [
            ["tool_result", 1000, "Read", "/work/shop/a.py", 0],
            ["tool_result", 3, "mcp__web__shot", "", 1],
            ["attachment", 6, "todo", "", 0],
        ],
    }


def test_every_counter_keeps_its_run_and_its_place(world):
    def counter(total):
        models = {"m": {"inputTokens": 5, "costUSD": total}}
        return {"type": "cost-state", "totalCostUSD": total, "startTime": 77, "modelUsage": models}

    world.write(reply("a", 1), counter(0.5), counter(0.5), reply("b", 9), counter(0.75))
    world.run("sync")
    columns = "session, line, start_time, time, after_response, total_usd"
    assert world.sql(f"SELECT {columns} FROM counters ORDER BY line") == [
        ("s1", 2, 77, millis(1), "msg_a", 0.5),
        ("s1", 3, 77, millis(1), "msg_a", 0.5),
        ("s1", 5, 77, millis(9), "msg_b", 0.75),
    ]
    [(models,)] = world.sql("SELECT models FROM counters WHERE line = 5")
    assert json.loads(models) == {"m": {"inputTokens": 5, "costUSD": 0.75}}


def test_compactions(world):
    world.write(boundary(5, trigger="auto", preTokens=900, postTokens=80), boundary(6, "c2"))
    world.run("sync")
    assert world.sql("SELECT time, cause, tokens_before, tokens_after FROM compactions") == [
        (millis(5), "auto", 900, 80),
        (millis(6), "", None, None),
    ]


def test_the_users_latest_title_beats_the_models(world):
    def title(kind, text):
        return {"type": f"{kind}-title", f"{kind}Title": text, "sessionId": "s1"}

    world.write(reply(), title("custom", "Zed"), title("custom", "Mine"), title("ai", "Later"))
    assert world.by("session", measure="title") == {"s1": "Mine"}


def test_an_old_summary_names_only_the_session_that_holds_its_line(world):
    world.write(
        {"type": "summary", "summary": "Ours", "leafUuid": "u-a"},
        {"type": "summary", "summary": "Another's", "leafUuid": "elsewhere"},
        reply("a"),
    )
    assert world.by("session", measure="title") == {"s1": "Ours"}


def test_no_text_of_the_conversation_is_stored(world):
    secret = "SECRET-MARKER"
    world.write(
        prompt(secret),
        reply(message=calling("Bash", command=secret)),
        result(secret, toolUseResult={"stdout": secret}),
        reply("b", message={"content": [{"type": "text", "text": secret}]}),
        {"type": "last-prompt", "lastPrompt": secret},
        b'{"type":"user","message":"' + secret.encode() + b"\n",
        reply("c", o=secret),
    )
    assert secret not in world.run("daily", "--json").output
    assert secret.encode() not in world.stored_bytes()


def test_a_pull_request_keeps_where_the_session_was_when_it_was_first_linked(world):
    def link(at, number=7):
        fields = {"prNumber": number, "prRepository": "acme/shop", "timestamp": stamp(at)}
        return {"type": "pr-link", "sessionId": "s1", **fields}

    world.write(reply(gitBranch="fix"), agent_reply(cwd="/elsewhere"))
    world.run("sync")
    world.append(link(5), reply("b"), link(9), link(9, "none"))
    world.run("sync")
    assert world.sql(
        "SELECT session, repository, number, time, cwd, branch FROM pull_requests"
    ) == [("s1", "acme/shop", 7, millis(5), "/work/shop", "fix")]


def test_a_worktree_is_kept_after_the_session_leaves_it(world):
    def state(tree):
        return {"type": "worktree-state", "sessionId": "s1", "worktreeSession": tree}

    world.write(state({"originalCwd": "/work/shop", "worktreePath": "/trees/fix"}), state(None))
    world.run("sync")
    assert world.sql("SELECT session, cwd, project FROM worktrees") == [
        ("s1", "/trees/fix", "/work/shop")
    ]
