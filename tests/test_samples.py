"""Totals that were worked out without tokenbook: by the mock API, or by the corpus generator."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.world import CHECKOUT, DATA, PUBLIC, counts
from tokenbook.ledger.sync import workers

CLIENT = sorted((DATA / "client").iterdir())
PUBLIC_SETS = ("claude-code-log", "claude-code-viewer", "git-ai", "spotter")


@pytest.mark.parametrize(
    "sample", [*CLIENT, *(PUBLIC / name for name in PUBLIC_SETS)], ids=lambda path: path.name
)
def test_totals_equal_the_expected_ones(world, sample):
    if not sample.exists():
        pytest.skip("the public samples are not in this repository, and are not beside it")
    expected = counts(json.loads((sample / "expected.json").read_text()))
    for key in ("day", "session", "project,model,branch,agent,skill,plugin,mcp"):
        report = world.json("usage", "--by", key, "--claude-dir", sample)
        assert counts(report["totals"]) == expected
        assert tuple(map(sum, zip(*map(counts, report["rows"]), strict=True))) == expected
        assert report["problems"] == []
        assert report["totals"]["unpriced_responses"] == 0


@pytest.mark.parametrize(
    "sample", [*CLIENT, *(PUBLIC / name for name in PUBLIC_SETS)], ids=lambda path: path.name
)
def test_the_same_history_through_a_gateway_with_its_own_ids(world, sample):
    if not sample.exists():
        pytest.skip("the public samples are not in this repository, and are not beside it")
    shutil.copytree(sample, world.claude, copy_function=shutil.copyfile)
    for path in world.claude.rglob("*.jsonl"):
        content = re.sub(rb'"requestId":\s*"[^"]*"', b'"requestId":null', path.read_bytes())
        path.write_bytes(content.replace(b'"msg_', b'"gen-1796123456-'))
    assert counts(world.totals()) == counts(json.loads((sample / "expected.json").read_text()))


def test_a_forks_copies_keep_the_prompts_of_their_originals(world):
    """The fork's file gives every line that it copied the prompt id 7a25."""
    shutil.copytree(DATA / "client" / "print_resume", world.claude)
    world.run("sync")
    query = "SELECT substr(request_id, -2), substr(prompt_id, 1, 4) FROM responses"
    assert dict(world.sql(query)) == {
        **dict.fromkeys(["01", "02"], "cdc2"),
        "03": "cc59",
        **dict.fromkeys(["04", "05", "06", "07"], "12f5"),  # 5 and 6 are a subagent's
        "08": "7a25",
        "09": "845c",  # a compaction
        "10": "c331",
        "11": "dfc0",
    }


def test_the_subscriber_sample_costs_what_was_served(world):
    assert world.totals("--claude-dir", DATA / "client" / "subscriber")["cost_usd"] == 0.0806805


@pytest.mark.parametrize("name", ["print_resume", "interactive_branching", "interactive_basic"])
def test_each_response_belongs_to_the_session_that_requested_it(world, name):
    sample = DATA / "client" / name
    on_disk = "".join(path.read_text() for path in sample.glob("projects/**/*.jsonl*"))
    served = json.loads((sample / "served.json").read_text())["responses"]
    expected = Counter(
        one["session_id"] for one in served if one["usage"] and one["request_id"] in on_disk
    )
    assert world.by("session", "--claude-dir", sample, measure="responses") == expected


@pytest.mark.parametrize("parallel", [False, True])
def test_every_day_of_a_generated_corpus(world, monkeypatch, parallel):
    make = [sys.executable, CHECKOUT / "benchmarks" / "mkcorpus.py", world.claude, "--mb", "12"]
    subprocess.run(make, check=True, capture_output=True)
    if parallel:
        monkeypatch.setattr(workers, "PARALLEL_BYTES", 1)
        monkeypatch.setattr(workers, "BATCH_BYTES", 300_000)
        monkeypatch.setattr(workers, "_cores", lambda: 3)
    truth = json.loads((world.claude / "truth.json").read_text())
    names = ("responses", "input", "output", "cache_write", "cache_read", "cache_write_1h")
    for key, expected in (("day", truth["days"]), ("model", truth["models"])):
        rows = world.json("usage", "--by", key)["rows"]
        assert {row[key]: (*counts(row), row["cache_write_1h_tokens"]) for row in rows} == {
            group: tuple(sums[name] for name in names) for group, sums in expected.items()
        }


def test_the_logs_of_the_real_codex_and_gemini(world):
    """The mock's nth reply had a prompt of 1000n, 100n of it cached. Codex got the first seven.

    Codex resumed, forked (3), spawned a subagent (6) and archived. Gemini's subagent got 11.
    """
    for name in ("codex", "gemini"):
        shutil.copytree(DATA / "agents" / name, world.home / f".{name}")
    rows = world.json("usage", "--by", "source,project,agent")["rows"]
    assert {(row["source"], row["project"], row["agent"]): counts(row) for row in rows} == {
        ("codex", "/home/dev/shop", "main"): (6, 890 * 22, 7 * 22, 10 * 22, 100 * 22),
        ("codex", "/home/dev/shop", "subagent"): (1, 890 * 6, 7 * 6, 10 * 6, 100 * 6),
        ("gemini", "/home/dev/shop", "main"): (4, 900 * 39, 8 * 39, 0, 100 * 39),
        ("gemini", "/home/dev/shop", "subagent"): (1, 900 * 11, 8 * 11, 0, 100 * 11),
    }
    assert sorted(world.by("session", measure="responses").values()) == [1, 2, 3, 6]
