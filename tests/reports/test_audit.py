import json

import pytest

from tests.support.lines import agent_reply, millis, prompt, reply
from tests.support.status import payload
from tests.support.world import DATA
from tokenbook.core import paths
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload


def paid(name, at, dollars, **fields):
    """Sonnet 4.6's output is $15 a million."""
    assert dollars * 1000 % 15 == 0
    return reply(name, at, o=int(dollars * 1000 // 15 * 1000), **fields)


def counter(total, start=0, session="s1", **models):
    usage = {name.replace("_", "-"): use for name, use in models.items()}
    fields = {"totalCostUSD": total, "startTime": millis(start), "modelUsage": usage}
    return {"type": "cost-state", "sessionId": session, **fields}


def told(world, *values, session="s1"):
    """Status line readings, as times and costs."""
    for at, cost in values:
        given = Payload(payload(1000 + int(at), cost=cost, session_id=session))
        readings.record(paths.live_dir(str(world.claude)), given, millis(at) / 1000)


def books(world, *args):
    totals = world.json("audit", *args)["totals"]
    assert world.json("daily", *args)["unitemised_usd"] == totals["unitemised_usd"]
    return totals["itemised_usd"], totals["unitemised_usd"], totals["is_lower_bound"]


@pytest.mark.parametrize("name", ["print_basic", "interactive_basic", "subscriber", "relocation"])
def test_the_total_is_what_was_served(world, name):
    sample = DATA / "client" / name
    report = world.json("audit", "--claude-dir", sample)
    served = json.loads((sample / "expected.json").read_text())["served_usd"]
    assert report["totals"]["total_usd"] == pytest.approx(served, abs=1e-6)
    assert not report["totals"]["is_lower_bound"]
    assert not any(one["prices_disagree"] for one in report["models"])


def test_forks_and_a_kill_in_the_samples(world):
    assert (
        world.json("audit", "--claude-dir", DATA / "client/print_resume")["totals"]["total_usd"]
        == 0.158554
    )
    args = ("audit", "--claude-dir", DATA / "client/subagent_edges")
    totals = world.json(*args)["totals"]
    assert totals["itemised_usd"] < totals["total_usd"] <= 0.459229 and totals["is_lower_bound"]
    assert "incomplete" in world.run(*args).stdout


def test_without_a_counter_the_gap_is_unknown(world):
    world.write(paid("a", 1, 3))
    assert books(world) == (3, None, True)
    assert world.json("audit")["totals"]["total_usd"] == 3


@pytest.fixture
def forks(world):
    """The parent's hidden calls cost $1 before the forks and $2 after; theirs $0.25 and $40."""
    world.write(paid("a", 1, 3), counter(4), paid("b", 50, 6), counter(12))
    for session, at, own, total in (("f1", 10, 1.5, 5.75), ("f2", 20, 0.75, 44.75)):
        copy = paid("a", 1, 3, session=session, requestSessionId="s1")
        lines = [copy, paid(session, at, own, session=session), counter(total, session=session)]
        world.write(*lines, name=f"{session}.jsonl")


def test_sibling_forks_with_hidden_calls_before_and_after(world, forks):
    assert books(world) == (11.25, 43.25, False)
    gaps = {one["session"]: one["unitemised_usd"] for one in world.json("audit")["sessions"]}
    assert gaps == {"s1": 3, "f1": 0.25, "f2": 40}
    assert "$0.2500 more than the logs" in world.run("session", "f1").stdout


def test_a_fork_whose_parent_was_never_seen_claims_nothing(world, forks):
    parent = world.path().read_bytes()
    world.path().unlink()
    world.path("f2.jsonl").unlink()
    assert books(world) == (4.5, None, True)
    world.write(parent)
    assert books(world) == (10.5, 3.25, False)


def test_a_branch_starts_from_nothing(world):
    world.write(paid("a", 1, 3), counter(4))
    copy = paid("a", 1, 3, session="b", forkedFrom={"sessionId": "s1"})
    world.write(copy, paid("b", 20, 6, session="b"), counter(6.5, 10, "b"), name="b.jsonl")
    assert books(world) == (9, 1.5, False)


def test_one_runs_shortfall_does_not_cancel_anothers_gap(world):
    world.write(paid("a", 1, 3), counter(1), paid("b", 20, 3), counter(5, 10))
    assert books(world) == (6, 2, True)


def test_a_subagent_that_ends_after_the_last_line_is_not_counted_twice(world):
    world.write(paid("a", 1, 3), counter(6))
    world.write(agent_reply(at=9, o=200_000), name="s1/subagents/agent-a1.jsonl")
    assert books(world) == (6, 0, False)


def test_readings_outlive_a_kill_and_its_reset(world):
    world.write(paid("a", 1, 3), paid("b", 20, 6))
    told(world, (0, 0), (2, 3.5), (10, 0), (21, 6.25))
    assert books(world) == (9, 0.75, False)
    world.append(paid("c", 30, 3))
    assert books(world) == (12, 0.75, True)


def test_a_counter_restored_after_a_kill_is_not_added_again(world):
    world.write(
        paid("a", 1, 3),
        counter(4),
        paid("b", 20, 6),
        paid("c", 40, 3),
        prompt(at=41),
        counter(7.25),
    )
    told(world, (0, 0), (2, 3), (3, 3.5), (10, 4), (21, 10.5), (30, 4), (42, 7))
    assert books(world) == (12, 1.75, False)


def test_a_fork_seen_only_by_the_status_line(world):
    world.write(paid("a", 1, 3, requestSessionId="s0"), paid("b", 20, 6))
    told(world, (10, 4), (21, 10.5))
    assert books(world, "--session", "s1") == (6, 0.5, False)


def test_a_gap_is_dated_when_its_counter_was_last_read(world):
    world.write(paid("a", 1, 3), paid("b", 86_400, 6), counter(10))
    assert books(world, "--until", "2026-12-20")[:2] == (3, None)
    assert books(world, "--since", "2026-12-21") == (6, 1, False)


def test_a_stale_price_is_noticed_and_a_new_one_changes_the_gap(world):
    use = {"inputTokens": 1_000_000, "outputTokens": 200_000, "costUSD": 8}
    world.write(paid("a", 1, 3), counter(8, claude_sonnet_4_6=use))
    assert "$6.00 in tokenbook, $8.00 in Claude Code" in " ".join(world.run("audit").stdout.split())
    assert books(world) == (3, 5, False)
    world.write_prices("[models.claude-sonnet-4-6]\noutput = 25")
    assert books(world) == (5, 3, False) and "disagree" not in world.run("audit").stdout


def test_an_unpriced_model_shows_the_clients_figure(world):
    world.write(reply(o=5, model="mystery"), counter(2, mystery={"outputTokens": 5, "costUSD": 2}))
    assert books(world)[:2] == (None, 2)
    assert "no price for mystery. Claude Code counted $2.00" in world.run("audit").stdout


def guessing(total, **costs):
    models = {name: {"costUSD": cost} for name, cost in costs.items()}
    return counter(total, **models) | {"hasUnknownModelCost": True}


def test_a_guess_is_marked_and_never_unitemised(world):
    glm = reply("g", 2, o=100_000, model="glm-0")
    world.write(paid("a", 1, 3), glm, guessing(5.25, glm_0=2, claude_sonnet_4_6=3.25))
    assert books(world) == (3, 0.25, True)
    report = world.json("audit")
    assert (report["totals"]["total_usd"], report["totals"]["client_guess_usd"]) == (3.25, 2)
    assert [one["model"] for one in report["models"] if one["is_client_guess"]] == ["glm-0"]
    assert world.json("session")["client_guess_usd"] == 2
    for command in ("session", "graph"):
        assert "guessed $2.00 for models that it has no price for" in " ".join(
            world.run(command, "s1").stdout.split()
        )
    rates = "input = 1\noutput = 5\ncache_read = 1\ncache_write_5m = 1\ncache_write_1h = 1"
    world.write_prices(f"[models.glm-0]\n{rates}")
    assert books(world) == (3.5, 0.25, True)
    assert "disagree" not in world.run("audit").stdout


def test_a_guess_that_only_the_status_line_saw(world):
    world.write(paid("a", 1, 3), reply("g", 5, o=100_000, model="glm-0"))
    told(world, (0, 0), (2, 3), (6, 5))
    assert books(world) == (3, None, True)
    assert world.json("audit")["totals"]["client_guess_usd"] == 2


def test_a_claude_model_that_is_newer_than_the_client(world):
    world.write(paid("a", 1, 3), guessing(4, claude_sonnet_4_6=4))
    assert books(world) == (3, 0, True)
    assert world.json("audit")["totals"]["client_guess_usd"] == 4


def test_a_fork_does_not_repeat_its_parents_guess(world):
    glm = {"o": 100_000, "model": "glm-0"}
    world.write(reply("g", 1, **glm), guessing(2, glm_0=2))
    assert world.json("audit")["totals"]["total_usd"] is None
    copy = reply("g", 1, **glm, session="f", requestSessionId="s1")
    saved = guessing(5.5, glm_0=2, claude_sonnet_4_6=3.5) | {"sessionId": "f"}
    world.write(copy, paid("b", 20, 3, session="f"), saved, name="f.jsonl")
    assert books(world) == (3, 0.5, True)
    assert world.json("audit")["totals"]["client_guess_usd"] == 2


def test_a_counter_is_not_split_by_model(world):
    world.write(paid("a", 1, 3), counter(5))
    where = ("--where", "model=claude-sonnet-4-6")
    assert (books(world), books(world, *where)) == ((3, 2, False), (3, None, True))
    assert world.json("audit", *where)["cannot_split_by"] == ["model"]
    header = world.run("audit", "--format", "csv").stdout.splitlines()[0]
    assert header.endswith("is_counter_short,is_complete,client_guess_usd")


def test_without_counters_there_is_one_finding_and_no_table_unless_one_is_asked_for(world):
    for session, output in (("a", 200_000), ("b", 400_000)):
        world.write(reply(session, o=output, session=session), name=f"{session}.jsonl")
    text = world.run("audit").stdout
    assert "$9.00" in text and "unknown" not in text and "Session" not in text
    listed = world.run("audit", "--sort", "session").stdout
    assert listed.index("$3.00") < listed.index("$6.00") and "unknown" not in listed
    by_cost = world.json("audit", "--sort", "cost")["sessions"]
    assert [one["session"] for one in by_cost] == ["b", "a"]


def test_a_counter_that_agrees_with_the_logs(world):
    world.write(reply(i=100_000), counter(0.3))
    text = " ".join(world.run("audit").stdout.split())
    assert text.startswith("The total is $0.3000. Claude Code's own counter shows no more than")
    assert "$0.3000 $0.3000 $0.0000 complete" in text
