import os
import subprocess

import pytest

from tests.support.lines import agent_reply, boundary, prompt, reply, usage
from tests.support.world import counts, posix_only


def env(world, *args):
    text = world.run("session", "--format", "env", *args).stdout
    return dict(line.split("=", 1) for line in text.splitlines())


@pytest.fixture
def with_subagent(world):
    """Two responses on five lines, and a subagent's on two."""
    first = reply("a", 1, i=10, o=1000, w=20_000)
    second = reply("b", 2, i=5, o=500, w=2000, r=20_000)
    sub = [agent_reply(at=3, i=1, o=o, model="claude-haiku-4-5") for o in (1, 700)]
    world.write(*sub, name="s1/subagents/agent-a1.jsonl")
    return world.write(prompt(), first, first, first, second, second)


def test_main_thread_and_subagents_are_shown_apart(world, with_subagent):
    report = world.json("session")
    assert counts(report["totals"]) == (3, 16, 2200, 22_000, 20_000)
    assert counts(report["main"]) == (2, 15, 1500, 22_000, 20_000)
    assert counts(report["subagents"]) == (1, 1, 700, 0, 0)
    assert {row["model"]: row["cost_usd"] for row in report["models"]} == {
        "claude-sonnet-4-6": 0.111045,
        "claude-haiku-4-5": 0.003501,
    }
    assert report["context"]["tokens"] == 22_005
    text = world.run("session").stdout
    assert "2 main thread, 1 subagent" in text and "11% of 200k (assumed), small" in text


def test_navigators_keys_come_first_and_in_its_order(world, with_subagent):
    values = env(world)
    assert list(values.items())[:9] == [
        ("MESSAGES", "3"),
        ("INPUT_TOKENS", "16"),
        ("OUTPUT_TOKENS", "2200"),
        ("CACHE_CREATION", "22000"),
        ("CACHE_READ", "20000"),
        ("TOTAL_FRESH", "22016"),
        ("TOTAL_CACHED", "20016"),
        ("CACHE_EFFICIENCY", "99.9"),
        ("CACHE_HIT_RATE", "47.6"),
    ]
    assert (values["COST_USD"], values["SUBAGENT_OUTPUT_TOKENS"]) == ("0.114546", "700")
    assert not [key for key in values if "SAV" in key or key.startswith(("BASELINE", "LOADED"))]


def test_context_percent_is_of_the_last_request_not_the_sum(world):
    world.write(*(reply(str(n), n, i=3, w=20_000, o=500) for n in range(31)))
    assert env(world)["CONTEXT_USAGE_PERCENT"] == "10"


def test_unknown_values_are_empty_not_zero(world):
    world.write(reply(o=1, model="mystery"))
    values = env(world)
    assert [values[key] for key in ("COST_USD", "CACHE_HIT_RATE", "CONTEXT_USAGE_PERCENT")] == [
        ""
    ] * 3
    assert values["CACHE_EFFICIENCY"] == "0.0"


def test_a_session_of_placeholders_has_no_messages(world):
    path = world.write(reply(model="<synthetic>"))
    assert env(world, "--project", "/work/shop")["MESSAGES"] == "0"
    assert env(world, "--file", path)["MESSAGES"] == "0"
    assert "No responses" in world.run("session").stdout


@posix_only
def test_env_is_safe_to_eval(world):
    hostile = "a'; touch marker; $(touch marker)`touch marker`\ntouch marker"
    world.write(reply(o=7, session=hostile))
    text = world.run("--format", "env").stdout
    script = 'eval "$1"; printf %s "$OUTPUT_TOKENS $SESSION_ID"'
    shown = subprocess.run(["sh", "-c", script, "sh", text], capture_output=True, text=True).stdout
    assert shown == "7 " + hostile.replace("\n", "?")
    assert not (world.home / "marker").exists()


@pytest.mark.parametrize(
    "args",
    [("--project", "/a$(touch marker)"), ("nonesuch",), ("--file", "missing"), ("--file", ".")],
)
def test_on_failure_stdout_is_empty(world, with_subagent, args):
    run = world.run("session", "--format", "env", *args, code=1)
    assert run.stdout == "" and run.stderr


def test_with_no_sessions_it_says_where_it_looked(world):
    run = world.run(code=1)
    assert run.stdout == "" and str(world.claude / "projects") in run.stderr


@pytest.fixture
def project(world):
    folder = world.home / "my_app (é)"
    (folder / "src").mkdir(parents=True)
    for session, at, cwd in (("old", 1, folder), ("new", 5, folder), ("elsewhere", 9, "/other")):
        world.write(reply(session, at, session=session, cwd=str(cwd)), name=f"{session}.jsonl")
    world.write(agent_reply(at=20, session="orphan", cwd=str(folder)), name="agent-b2.jsonl")
    return folder


@pytest.mark.parametrize("inside", [".", "src"])
def test_the_default_is_the_newest_session_of_the_current_project(world, project, inside):
    os.chdir(project / inside)
    report = world.json("session")
    assert (report["session"], len(report["notes"])) == ("new", 1)
    assert env(world, "--project", f"{project}{os.sep}")["SESSION_ID"] == "new"


def test_outside_any_project_it_is_the_newest_of_all_and_says_so(world, project):
    text = world.run("session").stdout
    assert "Session elsewhere" in text and "directory has no sessions" in text
    assert "directory has no sessions" in world.run("--format", "env").stderr


@posix_only
def test_a_project_path_is_resolved(world, project):
    (world.home / "link").symlink_to(project)
    assert env(world, "--project", "link")["SESSION_ID"] == "new"
    os.chdir(project)
    assert env(world, "--project", ".")["SESSION_ID"] == "new"


def test_a_file_is_read_with_its_own_subagents_and_nothing_is_stored(world, with_subagent):
    world.write(agent_reply("old", agent="o", o=30), name="agent-o.jsonl")
    world.write(agent_reply("other", agent="x", o=9000, session="s2"), name="agent-x.jsonl")
    assert world.json("session", "--file", with_subagent)["totals"]["output_tokens"] == 2230
    assert not world.data.exists()


def test_a_forks_file_leaves_out_what_it_copied_and_says_so(world):
    path = world.write(reply("a", o=1, requestSessionId="s0"), reply("b", o=2))
    report = world.json("session", "--file", path)
    assert report["totals"]["output_tokens"] == 2
    assert "1 response of other sessions" in report["notes"][0]


def test_a_file_that_is_no_transcript(world):
    assert "cannot read" in world.run("--file", world.write(b"hello\n"), code=1).stderr


@pytest.mark.parametrize(
    ("after", "tokens"),
    [
        ([], 5000),
        ([agent_reply(at=9, i=77)], 5000),
        ([boundary(9, postTokens=800)], 800),
        ([boundary(1, postTokens=800)], 800),
        ([boundary(9)], None),
        ([boundary(8, postTokens=800), reply("b", 9, i=900)], 900),
        (
            [
                reply(
                    "b",
                    9,
                    i=30,
                    more={
                        "iterations": [
                            usage(i=10, type="message"),
                            usage(i=20, type="message"),
                            usage(i=999, type="advisor_message"),
                        ]
                    },
                )
            ],
            20,
        ),
    ],
)
def test_current_context(world, after, tokens):
    world.write(reply("a", 1, i=1000, w=1000, r=3000, o=50), *after)
    assert world.json("session")["context"]["tokens"] == tokens


def test_a_context_beyond_the_default_window_shows_the_extended_one(world):
    world.write(reply(r=250_000))
    assert world.json("session")["context"]["share"] == 0.25


def test_a_provider_that_reports_only_zeros_has_unknown_context(world):
    world.write(reply("a", 1), reply("b", 2))
    context = world.json("session")["context"]
    assert (context["tokens"], context["share"], context["zone"]) == (None, None, None)
    shown = world.run("graph", "s1").stdout
    assert "Context unknown" in shown and "No responses" not in shown


def test_shares_of_cost_include_web_searches(world):
    """Output is $0.015, and the searches $0.20."""
    world.write(reply(o=1000, more={"server_tool_use": {"web_search_requests": 20}}))
    for command in ("export", "report"):
        world.run(command, "-o", world.home / f"{command}.md")
        assert "Web searches were 93%" in (world.home / f"{command}.md").read_text()


@pytest.mark.parametrize("command", ["session", "graph", "export"])
def test_a_file_and_a_session_are_not_given_together(world, with_subagent, command):
    run = world.run(command, "--file", with_subagent, "--session", "s1", code=2)
    assert "only one of" in run.stderr


def test_a_filter_is_looked_up_for_a_file_too(world, with_subagent):
    for month, responses in (("2026-12-01", 3), ("2026-11-01", 0)):
        report = world.json("session", "--file", with_subagent, "--where", f"month={month}")
        assert report["totals"]["responses"] == responses


def test_a_compaction_that_left_no_usage_is_pointed_out(world):
    world.write(reply("a", 1, w=50_000))
    assert not any("compaction" in note for note in world.json("session")["notes"])
    world.append(boundary(2), reply("b", 3, w=9000))
    assert any(
        "lack the usage of 1 compaction call" in note for note in world.json("session")["notes"]
    )
