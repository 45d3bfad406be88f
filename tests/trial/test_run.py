import json
import os
import subprocess
import sys

import pytest

from tests.support.lines import reply
from tests.support.world import posix_only
from tokenbook.trial.results import read_results

pytestmark = posix_only

# Stands in for the client: it notes how it was called, edits the copy, and costs what its arm says.
FAKE = """
import json, os, sys, time
if "--version" in sys.argv:
    sys.exit(print("9.9.9 (Claude Code)"))
seen = {"args": sys.argv[1:], "files": sorted(os.listdir()), "memory": open("CLAUDE.md").read()}
print(json.dumps(seen), file=open(os.path.expanduser("~/calls"), "a"), flush=True)
open("made", "w").close()
if sys.argv[2] == "hang":
    time.sleep(60)
if sys.argv[2] == "crash":
    sys.exit("=no login")
if sys.argv[2] == "die":  # after one response, which its transcript shows
    session = sys.argv[sys.argv.index("--session-id") + 1]
    folder = os.path.join(os.environ["CLAUDE_CONFIG_DIR"], "projects", "p")
    with open(os.path.join(folder, "template")) as template:
        with open(os.path.join(folder, session + ".jsonl"), "w") as transcript:
            transcript.write(template.read().replace("SESSION", session))
    sys.exit("killed")
cost = float(os.environ.get("COST", 1))
use = {"m": {"outputTokens": int(1000 * cost), "costUSD": cost}, "small": {"outputTokens": 0}}
print(json.dumps({"total_cost_usd": cost, "num_turns": 2, "modelUsage": use}))
"""
ARMS = """
[[arms]]
name = "plain"
[[arms]]
name = "lean"
mode = "full"
model = "haiku"
overlay = { "CLAUDE.md" = "short.md" }
env = { COST = "0.5" }
"""


def git(folder, *args):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *args]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def repository(world):
    folder = world.home / "shop"
    folder.mkdir()
    (world.home / "shared.md").write_text("long")
    (world.home / "short.md").write_text("short")
    (folder / "CLAUDE.md").symlink_to(world.home / "shared.md")
    for args in (["init"], ["add", "."], ["commit", "-m", "one"]):
        git(folder, *args)
    (folder / "uncommitted").touch()
    (world.home / "fake").write_text(f"#!{sys.executable}\n{FAKE}")
    (world.home / "fake").chmod(0o755)
    return folder


def define(world, top="cap_usd = 100", tasks=None, arms=ARMS):
    tasks = tasks or dict.fromkeys("abc", 'prompt = "go"\ncheck = "test -e made"')
    listed = "".join(f'[[tasks]]\nname = "{name}"\n{rest}\n' for name, rest in tasks.items())
    (world.home / "trial.toml").write_text(
        f'repository = "shop"\nclaude = "./fake"\nrepeats = 2\n{top}\n{listed}{arms}'
    )


def calls(world):
    path = world.home / "calls"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def budgets(world):
    return [one["args"][one["args"].index("--max-budget-usd") + 1] for one in calls(world)]


def results(world):
    return read_results(world.home / "trial.results.csv")


def test_a_trial_from_plan_to_the_modes_report(world, repository):
    define(world)
    assert "12 to do" in world.run("trial", "run", "--dry-run").stdout
    world.run("trial", "run", stdin="n\n", code=1)
    assert calls(world) == []
    assert "Cost was 50% lower with lean" in world.run("trial", "run", stdin="y\n").stdout

    seen = calls(world)
    order = ["--model" in one["args"] for one in seen]
    assert {order[n] for n in range(0, 12, 2)} == {True, False} and sum(order) == 6
    assert all(one["files"] == [".git", "CLAUDE.md"] for one in seen)
    assert [one["memory"] for one in seen] == ["short" if lean else "long" for lean in order]
    assert not [
        word for one in seen for word in one["args"] if "permission" in word or "allowed" in word
    ]
    assert git(repository, "status", "--porcelain") == "?? uncommitted\n"
    assert (world.home / "shared.md").read_text() == "long"
    one = results(world)[0]
    assert (one.arm, one.passed, one.output_tokens, one.turns, one.client_version, one.model) == (
        "plain",
        True,
        1000,
        2,
        "9.9.9",
        "m",
    )

    world.write(reply(o=1000))
    assert "Trial of" not in world.run("modes").stdout
    (world.claude / ".caveman-active").write_text("full")
    savings, cited = world.run("modes").stdout.splitlines()[-2:]
    assert savings.startswith("Savings: unknown") and cited.startswith(
        "Trial of full against plain, 3 tasks, 20"
    )
    assert "cost -50% (95% interval -50% to -50%, lower)" in cited


def test_it_stops_at_the_cap_and_resumes_without_repeating(world, repository):
    define(world, "cap_usd = 3")
    assert "stopped at the cap" in world.run("trial", "run", "--yes", code=1).stderr
    given = budgets(world)
    assert (len(given), given[0], given[2]) == (4, "3", "1.5")
    git(repository, "add", ".")
    git(repository, "commit", "-m", "HEAD moves on")
    define(world, arms=ARMS.replace("haiku", "opus"))
    assert "arm lean has changed" in world.run("trial", "run", "--yes", code=1).stderr
    define(world, 'cap_usd = 100\npermission_mode = "ACCEPTEDITS"')
    world.run("trial", "run", "--yes")
    assert len(calls(world)) == len(results(world)) == 12
    assert (
        calls(world)[-1]["files"] == [".git", "CLAUDE.md"]
        and "acceptEdits" in calls(world)[-1]["args"]
    )


def test_failures_and_time_outs_are_kept(world):
    tasks = {
        "h": 'prompt = "hang"',
        "s": 'prompt = "go"\ncheck = "sleep 60"',
        "c": 'prompt = "crash"',
    }
    define(world, "cap_usd = 9\ntimeout_seconds = 2\ncheck_timeout_seconds = 0.2", tasks)
    path = world.home / "trial.toml"
    path.write_text(path.read_text().replace("repeats = 2", "repeats = 1"))
    run = world.run("trial", "run", "--yes")
    assert "no login" in run.stderr and "check_timeout_seconds" in run.stderr
    assert [(one.status, one.passed, one.cost_usd) for one in results(world)[:3]] == [
        ("timeout", False, None),
        ("check_timeout", False, 1),
        ("failed", False, None),
    ]


SAME_ARMS = '[[arms]]\nname = "plain"\n[[arms]]\nname = "lean"\n'
GO = 'prompt = "go"'


def test_a_run_of_unknown_cost_counts_against_the_cap_as_the_costliest(world):
    define(world, "cap_usd = 6", {"a": GO, "b": 'prompt = "crash"'}, SAME_ARMS)
    said = world.run("trial", "run", "--yes", code=1).stderr
    assert budgets(world) == ["6", "5", "4", "3", "2", "1"]
    assert "passed" not in said and "$1.00, done; $4.00 so far" in said
    assert "unknown, Claude Code: =no login; ≥$4.00 so far" in said and "stopped at the cap" in said
    plan = world.run("trial", "run", "--dry-run").stdout
    assert "of which ≥$4.00 is spent" in plan
    assert "The full cost of 2 runs is unknown, so an estimated $2.00 more counts" in plan


def test_before_any_cost_is_known_a_run_counts_as_its_share_of_the_cap(world):
    define(world, "cap_usd = 8", dict.fromkeys("ab", 'prompt = "crash"'))
    assert "unknown so far" in world.run("trial", "run", "--yes", code=1).stderr
    assert budgets(world) == ["8", "7", "6"]


def test_time_outs_with_no_cost_in_sight_stop_the_trial(world):
    define(world, "cap_usd = 8\ntimeout_seconds = 0.1", dict.fromkeys("ab", 'prompt = "hang"'))
    assert "3 failures in a row" in world.run("trial", "run", "--yes", code=1).stderr


def test_figures_from_a_transcript_are_marked_as_lower_bounds(world):
    world.write(reply(o=10_000, session="SESSION"), name="template")  # $0.15
    define(world, tasks={"a": 'prompt = "die"', "b": GO}, arms=SAME_ARMS)
    run = world.run("trial", "run", "--yes")
    assert "≥$0.1500, Claude Code: killed; ≥$0.1500 so far" in run.stderr
    assert budgets(world)[5] == "95"  # one run at $1, and four taken to have cost as much
    partial, *_, whole = results(world)
    assert (partial.cost_usd, partial.output_tokens, whole.lower_bounds) == (0.15, 10_000, "")
    assert partial.lower_bounds.startswith("cost_usd output_tokens")
    assert "In 4 runs, these figures may be too low" in run.stdout


def test_results_and_state_without_the_mark_are_still_understood(world):
    define(world, arms=SAME_ARMS)
    (world.home / "trial.results.csv").write_text(
        "task,arm,repeat,status,passed,output_tokens,cost_usd,input_tokens,cache_write_tokens,"
        "cache_read_tokens,turns,seconds,client_version,model,session,finished_at,error\n"
        "a,plain,1,timeout,false,10,0.5,0,0,0,,1800,9.9.9,,s1,2026-12-20T12:00:00+00:00,client: x\n"
        "a,lean,1,failed,false,40,2,0,0,0,3,9,9.9.9,m,s2,2026-12-20T12:00:00+00:00,client: x\n"
    )
    cut = {"task": "b", "arm": "lean", "repeat": "1", "cost_usd": 0.25}
    (world.home / "trial.results.csv.state").write_text(json.dumps({"interrupted": [cut]}))
    plan = world.run("trial", "run", "--dry-run").stdout
    assert "≥$2.75 is spent" in plan and "2 runs is unknown, so an estimated $3.25" in plan


def test_a_run_outlives_a_results_file_that_cannot_be_replaced(world, monkeypatch):
    def replace(source, target, real=os.replace):
        if target.endswith(".csv") and len(calls(world)) == 4:
            raise PermissionError
        real(source, target)

    define(world, tasks={"a": GO})
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        assert "close it" in world.run("trial", "run", "--yes", code=1).stderr
    assert "$3.00 is spent" in world.run("trial", "run", "--yes").stdout
    assert len(calls(world)) == len(results(world)) == 4


def test_a_damaged_state_file_is_named(world):
    define(world)
    (world.home / "trial.results.csv.state").write_bytes(b'{"commits": {"a": "\xff"}}')
    assert "is damaged" in world.run("trial", "run", "--yes", code=1).stderr


def test_a_client_that_cannot_work_does_not_use_up_the_plan(world):
    define(world, tasks=dict.fromkeys("ab", 'prompt = "crash"'))
    assert "3 failures in a row" in world.run("trial", "run", "--yes", code=1).stderr
    assert len(results(world)) == 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cap_usd = 100", "", "`cap_usd`"),
        ("cap_usd = 100", "cap_usd = nan", "`cap_usd`"),
        ("model =", "modell =", "arms[1].modell is not a setting. Did you mean model?"),
        ("model =", "seed =", "move it above"),
        ('"lean"', '"Plain"', "used twice"),
        ('"short.md"', '"gone.md"', "`arms[1].overlay`"),
        ('"CLAUDE.md" =', '"../x" =', "inside the repository"),
        ('name = "c"', 'name = "c"\ncommit = "--nope"', "`tasks[2].commit`"),
        ('"./fake"', '"no-such-client"', "cannot find"),
        ('"shop"', '"."', "not a git repository"),
        ('"shop"', '"C:\\Users"', "write a path with /"),
        ('"lean"', '"plain."', "used twice"),
        ('"haiku"', '"a\\u0000"', "`arms[1].model` must be UTF-8 text"),
        ('model = "haiku"', "settings.a = nan", "`arms[1].settings.a` must be a finite"),
        ('"CLAUDE.md" =', '"C:x" =', "inside the repository"),
        ('"CLAUDE.md" =', '".GIT/config" =', "inside the repository"),
        ("cap_usd = 100", 'cap_usd = 1\npermission_mode = "plan."', "is not a mode"),
    ],
)
def test_a_mistake_is_named_before_anything_is_spent(world, old, new, cause):
    define(world)
    path = world.home / "trial.toml"
    path.write_text(path.read_text().replace(old, new))
    assert cause in world.run("trial", "run", "--yes", code=1).stderr
    assert calls(world) == []


@pytest.mark.parametrize("name", ["terse", "compressed", "on-demand"])
def test_each_example_makes_a_plan(world, repository, name):
    path = repository / "t.toml"
    world.run("trial", "init", path, "--example", name)
    world.run("trial", "init", path, code=1)
    path.write_text('claude = "../fake"\n' + path.read_text())
    for overlay in ("CLAUDE.compressed.md", "CLAUDE.index.md"):
        (repository / overlay).touch()
    assert "18 to do" in world.run("trial", "run", path, "--dry-run").stdout


def test_a_name_with_a_separate_accent_is_not_run_twice(world):
    define(world)
    path = world.home / "trial.toml"
    path.write_text(path.read_text().replace('"lean"', '"le\u0301an"'), encoding="utf-8")
    world.run("trial", "run", "--yes")
    assert " 0 to do" in world.run("trial", "run", "--dry-run").stdout
