"""Results of headless runs, and the repo and pull request of a CI job."""

import json
import os

import pytest

from tests.support import events
from tests.support.lines import MODEL, millis, reply, stamp, usage

GITHUB = {"GITHUB_ACTIONS": "true", "GITHUB_REPOSITORY": "Acme/Shop"}
GITLAB = {"GITLAB_CI": "true", "CI_PROJECT_PATH": "ann/shop"}
INIT = {"type": "system", "subtype": "init", "session_id": "s1"}


def result(output=2000, cost=0.03, model=MODEL, **more):
    used = {"inputTokens": 0, "outputTokens": output, "costUSD": cost, **more}
    sums = {"total_cost_usd": cost, "usage": usage(o=1), "modelUsage": {model: used}}
    return {"type": "result", "session_id": "s1", "num_turns": 2, "result": "qzx", **sums}


def streamed(name, **counts):
    message = {"id": f"msg_{name}", "model": MODEL, "usage": usage(o=1, **counts)}
    ids = {"session_id": "s1", "request_id": f"req_{name}"}
    return {"type": "assistant", "message": message, "timestamp": stamp(5), **ids}


def merged(world, text, *args, encoding="utf-8", code=0, **env):
    (path := world.root / "result.json").write_text(text, encoding)
    return world.run("merge", path, *args, code=code, **env)


def counted(world):
    totals = world.totals()
    return totals["responses"], totals["output_tokens"], totals["cost_usd"]


RUN = [INIT, streamed("a"), result()]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (json.dumps(result()), "utf-8"),
        (json.dumps(result(), indent=2) + "\r\n", "utf-16"),
        (json.dumps(RUN, indent=2), "utf-8-sig"),
        ("\n".join(map(json.dumps, RUN)), "utf-8"),
    ],
    ids=["json", "from PowerShell", "execution file", "stream-json"],
)
def test_a_result_counts_once_in_every_form(world, text, encoding):
    for _ in range(2):
        merged(world, text, encoding=encoding)
        assert counted(world) == (1, 2000, 0.03)
    assert world.by("machine") == {"headless": 2000}
    assert b"qzx" not in world.stored_bytes()


@pytest.mark.parametrize("witness", ["transcript", "telemetry", "dump"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_result_gives_way_to_the_responses(world, witness, is_first):
    if is_first:
        merged(world, json.dumps(result()))
        world.totals()  # what a report stores must not outlast it
    if witness == "telemetry":
        events.merge(world, events.event("a", o=500), events.event("b", o=1500))
    else:
        holder = world if witness == "transcript" else world.other("runner")
        holder.write(reply("a", o=500), reply("b", 2, o=1500))
        if witness == "dump":
            world.run("merge", holder.dump("--team"))
    if is_first:
        assert counted(world) == (2, 2000, 0.03)
    merged(world, json.dumps(result()))
    assert counted(world) == (2, 2000, 0.03)


def test_a_resumed_runs_sums_replace_the_earlier_ones(world):
    for one in (result(), result(3000, 0.045), result()):
        merged(world, json.dumps(one))
    assert counted(world) == (1, 3000, 0.045)


@pytest.mark.parametrize(
    ("given", "cost"),
    [
        (result(cost=0.05, webSearchRequests=2), 0.05),
        # Ten requests, each below the size at which this model's price rises fivefold.
        (result(0, 0.05, "claude-haiku-5-5", inputTokens=500_000), 0.05),
        (result(0, 4, "gpt-5.5", inputTokens=100_000), 0.5),  # and not the client's guess
        (result(0, 4, "gpt-5.5", inputTokens=10**6), None),
        (result() | {"modelUsage": None}, 0.03),
    ],
)
def test_a_sum_is_not_priced_as_one_large_request(world, given, cost):
    merged(world, json.dumps(given))
    assert world.totals()["cost_usd"] == cost


def test_a_run_without_a_result_is_a_lower_bound_until_its_transcript_comes(world):
    merged(world, json.dumps([INIT, *[streamed("a", i=1000)] * 2]))
    assert (*counted(world), world.totals()["is_lower_bound"]) == (1, 1, 0.003015, True)
    world.write(reply("a", i=1000, o=1000))
    assert counted(world) == (1, 1000, 0.018)


def test_a_file_that_was_cut_short_is_refused(world):
    refusal = merged(world, json.dumps(RUN)[:-20], code=1).stderr
    assert "cut short" in refusal and "Nothing was merged" in refusal


@pytest.mark.parametrize(
    ("env", "event", "repo", "pr"),
    [
        (GITHUB | {"GITHUB_REF": "refs/pull/42/merge"}, {}, "acme/shop", "acme/shop#42"),
        (GITHUB, {"pull_request": {"number": 42}}, "acme/shop", "acme/shop#42"),
        (GITHUB, {"issue": {"number": 42, "pull_request": {}}}, "acme/shop", "acme/shop#42"),
        (GITHUB, {"issue": {"number": 42}}, "acme/shop", None),
        (GITHUB, [], "acme/shop", None),
        (
            GITLAB | {"CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_PROJECT_PATH": "acme/a/shop"},
            {},
            "ann/shop",
            "acme/a/shop#7",
        ),
        (GITLAB | {"CI_OPEN_MERGE_REQUESTS": "ann/shop!7"}, {}, "ann/shop", "ann/shop#7"),
        (GITLAB | {"CI_OPEN_MERGE_REQUESTS": "ann/shop!7,ann/shop!8"}, {}, "ann/shop", None),
        ({"GITHUB_REPOSITORY": "acme/shop"}, {}, None, None),
    ],
)
def test_a_job_names_the_repo_and_the_pull_request(world, env, event, repo, pr):
    (path := world.root / "event.json").write_text(json.dumps(event))
    world.write(reply("a", o=5))
    world.run("sync", GITHUB_EVENT_PATH=str(path), **env)
    assert (world.by("repo"), world.by("pr")) == ({repo: 5}, {pr: 5})


def test_a_job_tags_neither_earlier_sessions_nor_merged_ones(world):
    def job(number, started):
        (path := world.root / "event.json").write_text("{}")
        os.utime(path, (millis(started) / 1000,) * 2)
        given = {"GITHUB_REF": f"refs/pull/{number}/merge", "GITHUB_EVENT_PATH": str(path)}
        world.run("sync", RUNNER_ENVIRONMENT="self-hosted", **GITHUB, **given)

    colleague = world.other("ann")
    colleague.write(reply("c", 50, o=8, session="s8"), name="s8.jsonl")
    world.run("merge", colleague.dump("--team"))
    world.write(reply("a", 0, o=1), reply("late", 50, o=1))
    world.write(reply("b", 20, o=4, session="s2"), name="s2.jsonl")
    job(1, 10)
    world.write(reply("d", 40, o=16, session="s3"), name="s3.jsonl")
    job(2, 15)
    assert world.by("pr") == {None: 10, "acme/shop#1": 4, "acme/shop#2": 16}


def test_a_replaced_dump_does_not_keep_a_result_beside_its_responses(world):
    merged(world, json.dumps(result()))
    world.dump()
    world.write(reply("a", o=5, session=result()["session_id"]))
    done = world.run("dump", "-o", world.root / "dump")
    assert "Wrote 1 response" in done.stdout and done.stderr == ""
