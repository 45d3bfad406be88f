"""`--format ccusage` against a private copy of ccusage itself.

With RECORD=1, this also writes ccusage's answers to tests/data/ccusage.
"""

import json
import os
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support import ccusage, lines
from tests.support.ccusage import comparable, differences, ours, rewrite
from tests.support.world import DATA, PUBLIC, World, public_only

PREFIX = os.environ.get("CCUSAGE_PREFIX")
PUBLIC_SETS = ("claude-code-log", "claude-code-viewer", "git-ai", "spotter")
CLIENT_SETS = sorted(path.name for path in (DATA / "client").iterdir() if path.is_dir())
# ccusage 20.0.24 has no rates for these. Dollars for a million tokens, in the order of RATES.
NEWER_MODELS = {
    "claude-opus-5-6": (4, 20, 5, 0.2),
    "claude-sonnet-5-6": (2, 10, 2.5, 0.1),
    "claude-haiku-5-5": (0.1, 0.5, 0.125, 0.01),
}
RATES = (
    "inputCostPerToken",
    "outputCostPerToken",
    "cacheCreationInputTokenCost",
    "cacheReadInputTokenCost",
)

pytestmark = pytest.mark.skipif(not PREFIX, reason="needs a private ccusage: run `make e2e`")


@pytest.fixture
def client():
    """No Claude Code is needed here."""


@pytest.fixture
def world(tmp_path):
    return World(tmp_path.resolve())


@pytest.fixture
def theirs(world):
    program = next(Path(PREFIX).glob("node_modules/@ccusage/*/bin/ccusage"))
    program.chmod(0o755)
    rates = {
        model: {name: rate / 1e6 for name, rate in zip(RATES, each, strict=True)}
        for model, each in NEWER_MODELS.items()
    }
    config = world.root / "ccusage.json"
    config.write_text(json.dumps({"defaults": {"pricingOverrides": rates}}))

    def ask(sample, question):
        command = [program, "claude", *question.split(), "-j", "-O", "--config", config]
        env = {"HOME": str(world.home), "CLAUDE_CONFIG_DIR": str(sample), "TZ": "UTC"}
        done = subprocess.run(command, env=env, cwd=world.home, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return ask


def answers_without_known_causes(world, theirs, sample):
    plain = rewrite(sample, world.root / "rewritten")
    sessions = [one["sessionId"] for one in theirs(plain, "session")["sessions"]]
    assert sessions
    return {one: theirs(plain, one) for one in ccusage.questions(sessions)}


def assert_equal(world, sample, answers):
    for question, answer in answers.items():
        mine = ours(world, sample, question)
        assert not differences(comparable(answer), comparable(mine), question)


@public_only
@pytest.mark.parametrize("name", PUBLIC_SETS)
def test_days_weeks_and_months_are_equal_on_the_public_logs_as_they_are(world, theirs, name):
    # Only its `daily` counts the relayed responses that this one sample has.
    reports = ("daily",) if name == "spotter" else ("daily", "weekly", "monthly")
    periods = [one for one in ccusage.questions([]) if one.startswith(reports)]
    periods += [f"daily --project={one.name}" for one in (PUBLIC / name / "projects").iterdir()]
    assert_equal(world, PUBLIC / name, {one: theirs(PUBLIC / name, one) for one in periods})


@public_only
@pytest.mark.parametrize("name", PUBLIC_SETS)
def test_every_report_is_equal_on_the_public_logs_without_the_known_causes(world, theirs, name):
    assert_equal(world, PUBLIC / name, answers_without_known_causes(world, theirs, PUBLIC / name))


@pytest.mark.parametrize("name", CLIENT_SETS)
def test_every_report_is_equal_on_the_clients_logs_without_the_known_causes(world, theirs, name):
    sample = DATA / "client" / name
    answers = answers_without_known_causes(world, theirs, sample)
    assert_equal(world, sample, answers)
    if name in ccusage.RECORDED_SAMPLES:
        path = ccusage.RECORDED / f"{name}.jsonl"
        if os.environ.get("RECORD"):
            path.write_bytes(lines.encode(answers.items()))
        assert not differences(comparable(answers), comparable(ccusage.recorded(name)))


@pytest.mark.parametrize(
    "question",
    [
        "blocks",
        "blocks -a",
        "blocks -a -t max",
        "blocks -r -o desc",
        "blocks -t max",
        "blocks -t 1000000",
        "blocks -n 2",
        "blocks --no-cost",
        "daily --last 2",
        "daily -i -s 29990101",
        "daily --project=-work-shop",
        "weekly --last 1",
        "monthly --last 1 --no-cost",
        "session -o asc",
        "session -i nobody",
    ],
)
def test_the_present_block_and_an_unpriced_model_are_equal(world, theirs, question):
    now, sonnet = time.time(), lines.MODEL
    history = {6000: sonnet, 4400: sonnet, 1500: sonnet, 70: "mystery", 50: sonnet, 20: sonnet}
    for ago, model in history.items():
        at = datetime.fromtimestamp(now - 60 * ago, UTC).isoformat(timespec="milliseconds")
        session = f"s{ago % 3}"
        reply = lines.reply(ago, at.replace("+00:00", "Z"), i=ago, o=7, r=900, model=model)
        world.append(reply | {"sessionId": session}, name=f"../-work-shop/{session}.jsonl")

    # A minute or a day may end between two runs.
    before = theirs(world.claude, question)
    mine = comparable(ours(world, world.claude, question))
    if differences(comparable(before), mine):
        assert not differences(comparable(theirs(world.claude, question)), mine)
