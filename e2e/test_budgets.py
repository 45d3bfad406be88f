"""Budgets in the real client, against what the mock served. Each response costs $0.25."""

import json
import subprocess
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.client import SCRIPTS
from e2e.scripted import run_away, update
from e2e.test_slash_commands import install_plugin


def threads(client):
    """The thread of each response that cost money, in the order in which they were served."""
    return [one["thread"] for one in client.mock.served if one["purpose"] in ("main", "subagent")]


def assert_halted_in_time(client, usd, start=0):
    served, reached_at = threads(client)[start:], round(usd / 0.25)
    assert len(served) >= reached_at, served
    assert max(Counter(served[reached_at:]).values(), default=0) <= 2, served


def sent_to_the_model(client):
    return "".join(path.read_text() for path in (client.root / "requests").iterdir())


def check(client):
    command = [SCRIPTS / "tokenbook", "budget", "--check"]
    return subprocess.run(
        command, env=client.env, cwd=client.project, capture_output=True
    ).returncode


def set_up(client, *amounts):
    client.tokenbook("install")
    client.tokenbook("budget", "set", *amounts)
    run_away(client)


@pytest.mark.parametrize("plan", ["loop", "fg,loop", "bg,loop", "fg,fg,loop"])
def test_an_unattended_runaway_halts_and_stays_stopped(client, plan):
    set_up(client, "prompt=1.5", "--stop")
    client.claude("-p", f"RUN:{plan}")
    assert_halted_in_time(client, 1.5)
    served = len(threads(client))
    assert "held this prompt" in client.claude("-p", "--continue", f"RUN:{plan}")
    assert len(threads(client)) == served and check(client) == 1


def test_a_person_sees_why_and_goes_on_with_the_plugin_alone(client):
    install_plugin(client)
    client.tokenbook("budget", "set", "prompt=1.5", "--stop")
    run_away(client)
    client.start()
    client.type("RUN:bg,loop")
    assert "of 1 subagent (general-purpose)" in " ".join(client.see("held once").split())
    assert_halted_in_time(client, 1.5)
    assert threads(client).count("bg,loop") == 2  # the halted subagent did not wake its parent
    served = len(threads(client))
    client.type("RUN:end and more")
    assert "❯ RUN:end and more" in client.see("Press Enter").replace("\xa0", " ")
    assert len(threads(client)) == served and check(client) == 1
    client.tmux("send-keys", "Enter")
    client.until(lambda: threads(client)[served:] == ["end"])
    client.until(lambda: check(client) == 0)


def test_two_sessions_share_a_day(client):
    set_up(client, "day=3", "--stop")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: client.claude("-p", f"RUN:loop,{name}"), "ab"))
    assert set(threads(client)) == {"loop,a", "loop,b"}
    assert_halted_in_time(client, 3)


def test_one_subagent_too_many_never_starts(client):
    set_up(client, "subagents=2", "--stop")
    client.claude("-p", "RUN:many")
    assert Counter(threads(client)) == {"many": 3, "end": 2}


def test_a_hook_that_is_killed_midway_costs_one_more_response(client):
    set_up(client, "prompt=1", "--stop")
    settings = json.loads((client.config / "settings.json").read_text())
    [entry] = settings["hooks"]["PostToolBatch"][0]["hooks"]
    # The first four are killed, with no helper to answer them. The fourth would halt.
    count, live = client.root / "count", client.data / "live"
    entry["command"] = (
        f"echo >> {count}; if [ $(wc -l < {count}) -le 4 ]; then rm -f {live}/*.socket;"
        f" timeout -s KILL 0.1 {entry['command']} > /dev/null; else {entry['command']}; fi"
    )
    update(client.config / "settings.json", settings)
    client.claude("-p", "RUN:loop")
    assert len(threads(client)) in (5, 6)
    assert json.loads(client.tokenbook("--json"))["totals"]["cost_usd"] == len(threads(client)) / 4


def test_a_warning_and_the_line_come_while_a_subagent_spends(client):
    set_up(client, "prompt=1")
    run_away(client, rounds=10**6)
    client.mock.gap = 0.5
    client.start()
    client.tmux("pipe-pane", "-o", f"cat > {client.root}/terminal")
    client.type("RUN:bg,loop")
    client.until(lambda: b"]9;tokenbook: $1." in (client.root / "terminal").read_bytes())
    client.see("/ $1.00 budget this prompt")
    client.mock.rounds = 0
    client.see("at list price")
    assert "budget this prompt" not in sent_to_the_model(client)


def test_a_cold_session_shows_its_price_with_no_set_up_and_is_held_with_a_budget(client):
    client.tokenbook("install")
    session = str(uuid.uuid4())
    client.claude("-p", "hello [[text i=10 w5=300000 r=0 o=5]]", "--session-id", session)
    [path] = client.config.glob(f"projects/*/{session}.jsonl")
    lines = [json.loads(one) for one in path.read_text().splitlines()]
    earlier = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() - 7200))
    aged = (one | {"timestamp": earlier} if "timestamp" in one else one for one in lines)
    path.write_text("".join(json.dumps(one) + "\n" for one in aged))
    client.start("--resume", session)
    client.see("first pays ~$1.50")
    client.see("cache expired, ~$1.50 to rebuild")
    client.tokenbook("budget", "set", "cold=1", "--stop")
    served = len(client.mock.served)
    client.type("a small thing")
    client.see("Press Enter to pay that")
    assert len(client.mock.served) == served
    client.tmux("send-keys", "Enter")
    client.until(lambda: "a small thing" in sent_to_the_model(client))
    assert "first pays" not in sent_to_the_model(client)
