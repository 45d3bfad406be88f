import csv
import json
import subprocess

import pytest

from e2e.client import SCRIPTS, wait_for

# The planted difference: Sonnet 5.6 costs half of what Opus 5.6 does, for the same tokens.
ARMS = '[[arms]]\nname = "opus"\nmodel = "opus"\n[[arms]]\nname = "sonnet"\nmodel = "sonnet"\n'


def define(client, cap, verbs=("text", "text", "text")):
    tasks = "".join(
        f'[[tasks]]\nname = "t{n}"\n'
        f'prompt = "go [[{verb} i=10 r=0 w5=1000 o={n}000 gap=0]]"\ncheck = "test -d .git"\n'
        for n, verb in enumerate(verbs, 1)
    )
    (client.project / "trial.toml").write_text(
        f'claude = "{client.program}"\nrepeats = 1\ncap_usd = {cap}\n{tasks}{ARMS}'
    )


def rows(client):
    path = client.project / "trial.results.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def start(client):
    command = [SCRIPTS / "tokenbook", "trial", "run", "--yes"]
    return subprocess.Popen(
        command, cwd=client.project, env=client.env, stderr=subprocess.PIPE, text=True
    )


@pytest.fixture(autouse=True)
def repository(client):
    client.run("git", "init", "-q")
    client.run(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.invalid",
        "commit",
        "--allow-empty",
        "-m",
        "x",
    )


def test_it_resumes_after_a_kill_and_recovers_the_planted_difference(client):
    define(client, 5)
    killed = start(client)
    wait_for(lambda: len(rows(client)) >= 2, lambda: "two runs")
    killed.kill()
    killed.wait()
    before = rows(client)
    client.tokenbook("trial", "run", "--yes")

    after = rows(client)
    assert len(after) == 6 and all(row in after for row in before) and len(before) < 6
    assert len(client.mock.served) <= 7  # only a run that the kill cut short is made again
    assert {(row["passed"], row["client_version"]) for row in after} == {("true", "2.1.358")}
    [found] = json.loads(client.tokenbook("trial", "report", "trial.results.csv", "--json"))[
        "comparisons"
    ]
    cost, output = found["metrics"]["cost_usd"], found["metrics"]["output_tokens"]
    assert (cost["change"], cost["verdict"]) == (pytest.approx(-0.5), "lower")
    assert (output["change"], output["verdict"]) == (0, "inconclusive")


def test_the_client_itself_stops_at_what_is_left_of_the_cap(client):
    define(client, 0.045, ("text", "multi", "text"))  # the first task's two runs cost $0.03756
    stopped = start(client)
    assert "stopped at the cap" in stopped.communicate(timeout=120)[1] and stopped.returncode == 1
    assert sorted(row["status"] for row in rows(client)) == ["capped", "ok", "ok"]
    assert len(client.mock.served) == 3  # the third run's tool calls got no second request
