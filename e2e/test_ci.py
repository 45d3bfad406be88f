"""The workflow of docs/ci.md: its own steps, with the real client."""

import json
import os
import re
import subprocess
import textwrap

import pytest

from e2e.client import SCRIPTS
from tests.support.world import CHECKOUT

[WORKFLOW] = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/ci.md").read_text(), re.S)


def step(name):
    found = re.search(
        rf"- name: {name}\n.*?run: (?:\|\n((?: {{10}}[^\n]*\n)+)|([^\n]*))", WORKFLOW, re.S
    )
    return textwrap.dedent(found[1] or found[2])


def test_the_workflow_is_valid():
    if not (program := os.environ.get("ACTIONLINT")):
        pytest.skip("actionlint comes from conda-forge, and there is no micromamba")
    done = subprocess.run([program, "-"], input=WORKFLOW, text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("has_transcripts", [True, False])
def test_a_run_is_summed_up_dumped_and_held_to_its_budget(client, has_transcripts):
    summary = client.root / "summary.md"
    client.env |= {
        "PATH": os.pathsep.join(map(str, (SCRIPTS, client.program.parent, client.env["PATH"]))),
        "GITHUB_ACTIONS": "true",
        "GITHUB_REPOSITORY": "Acme/Shop",
        "GITHUB_REF": "refs/pull/42/merge",
        "GITHUB_RUN_ID": "7",
        "GITHUB_RUN_ATTEMPT": "1",
        "GITHUB_STEP_SUMMARY": str(summary),
    }

    def run(script):
        command = ["bash", "-e", "-c", script]
        options = {"cwd": client.project, "env": client.env, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, timeout=120, check=False, **options).returncode

    flag = "" if has_transcripts else " --no-session-persistence"
    assert run(step("Run the agent").replace('request"', f'request [[agent]]"{flag}')) == 0
    cost = json.loads((client.project / "result.json").read_text())["total_cost_usd"]
    client.tokenbook("merge", "result.json")
    assert run(step("Count its cost")) == 0
    assert "acme/shop#42" in summary.read_text()
    assert run(step("Count its cost").replace("session=5", "session=0.01")) == 1

    client.env = {name: one for name, one in client.env.items() if not name.startswith("GITHUB_")}
    client.env |= dict.fromkeys(("CLAUDE_CONFIG_DIR", "TOKENBOOK_HOME"), str(client.root / "lead"))
    client.tokenbook("merge", "run-7-1.jsonl")
    [row] = json.loads(client.tokenbook("usage", "--by", "person,repo,pr", "--json"))["rows"]
    assert (row["person"], row["repo"], row["pr"]) == ("CI", "acme/shop", "acme/shop#42")
    assert row["cost_usd"] == pytest.approx(cost)
    assert row["output_tokens"] == sum(one["usage"]["output_tokens"] for one in client.mock.served)
