"""What a written file may replace, and what a filtered document may name."""

import os

import pytest

from tests.support import agents, status
from tests.support.lines import agent_reply, millis, reply
from tests.support.world import posix_only

RESULTS = "task,arm,repeat,output_tokens,cost_usd,passed\n" + "".join(
    f"{task},{arm},1,10,1,true\n" for task in "ab" for arm in ("baseline", "new")
)


def refused(world, target, *args):
    """By its own name, and where there are links, through each kind."""
    before, names = target.read_bytes(), [target]
    if os.name == "posix":
        names += [world.root / "soft", world.root / "hard"]
        names[1].symlink_to(target)
        os.link(target, names[2])
    for name in names:
        assert "would overwrite" in world.run(*args, "-o", name, code=1).stderr
        assert name.read_bytes() == before
    for name in names[1:]:
        name.unlink()


@pytest.mark.parametrize("command", ["dump", "report", "export"])
def test_no_file_that_tokenbook_reads_is_replaced(world, command):
    transcript = world.write(reply(o=1))
    agents.write_both(world)
    world.write_prices("")
    status.configure(world, "")
    (world.claude / "settings.json").write_text("{}")
    (world.claude / "statusline").mkdir()
    status.state_file(world).write_text("")
    world.dump("--redact")
    for target in (
        *(transcript, world.home / agents.ROLLOUT, world.home / agents.CHAT),
        *(world.data / "prices.toml", world.data / "redaction.key", status.state_file(world)),
        *(world.claude / "statusline.conf", world.claude / "settings.json"),
    ):
        refused(world, target, command)
    world.run(command, "-o", world.root / "dump")


def test_a_transcript_in_another_directory_or_named_by_file(world):
    other = world.other("other")
    transcript = other.write(reply(o=1))
    subagent = other.write(agent_reply(o=1), name="s1/subagents/agent-a1.jsonl")
    refused(world, transcript, "export", "--file", transcript)
    refused(world, subagent, "export", "--file", transcript)
    refused(world, transcript, "dump", "--claude-dir", other.claude)


def test_a_trials_own_files(world):
    (results := world.home / "r.csv").write_text(RESULTS)
    refused(world, results, "trial", "report", "r.csv")
    (trial := world.home / "t.toml").write_text(
        'cap_usd = 1\ntasks = [{ name = "a", prompt = "x" }]\n'
        'arms = [{ name = "one" }, { name = "two", settings = "s.json" }]\n'
    )
    (settings := world.home / "s.json").write_text("{}")
    refused(world, trial, "trial", "run", "t.toml", "--dry-run")
    refused(world, settings, "trial", "run", "t.toml", "--dry-run")


@posix_only
def test_a_new_trial_file_is_private(world):
    world.run("trial", "init")
    assert (world.home / "trial.toml").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("args", "with_readings", "of"),
    [
        ("report --project shop", False, "75% of the period's"),
        ("report --project shop", True, "75% of the period's"),
        ("report --session s1", False, "75% of the period's"),
        ("report --session s1", True, "75% of the period's"),
        ("export s1", False, "75% of the period's"),
        ("export s1", True, "75% of the period's"),
        ("report --until 2026-12-20", False, "100% of the period's"),
        ("report --until 2026-12-20", True, "100% of the period's"),
    ],
)
def test_a_filtered_document_names_nothing_outside_its_filter(world, args, with_readings, of):
    # $3. The session goes on past the other one, unless the period is to end between them.
    last = 11 * 3600 + 1 if "--until" in args else 13 * 3600 + 60
    world.write(reply("a", 11 * 3600, i=500_000), reply("c", last, i=500_000))
    other = {"session": "qzxother", "cwd": "/qzxproject", "attributionAgent": "qzxagent"}
    outside = agent_reply("b", 13 * 3600, i=1_000_000, model="claude-haiku-4-5", **other)  # $1
    world.write(outside, name="qzxother.jsonl")
    if with_readings:
        limit = {"used_percentage": 40, "resets_at": millis(15 * 3600) // 1000}
        status.line(world, status.payload(rate_limits={"five_hour": limit}))
    whole, text = world.run("report").stdout, world.run(*args.split()).stdout
    limits = whole.partition("What used up the subscription")[2]
    assert all(name in limits for name in ("qzxother", "qzxproject", "qzxagent", "haiku"))
    assert "qzx" not in text and "haiku" not in text and "outside the filters" not in whole
    assert f"Session s1 was {of} recorded cost" in text
    if "--until" in args and not with_readings:  # only the block reaches past the period
        assert "so the total includes time outside the period" in text and "$4.00" in text
    else:
        assert "| usage outside the filters | $1.00 | 25% |" in text


def test_a_session_that_began_in_another_project_does_not_name_it(world):
    counter = {"type": "cost-state", "totalCostUSD": 9}
    world.write(reply("a", 1, i=9, cwd="/qzxproject"), reply("b", 2, i=99), counter)
    assert "qzx" in world.run("report").stdout
    assert "qzx" not in world.run("report", "--project", "shop").stdout
