import shutil
import sys

import pytest

from tests.support.agents import ROLLOUT, count, meta, record, said, spawned_by, tier, turn, uuid7
from tests.support.lines import encode
from tests.support.world import DATA, PUBLIC, counts, public_only

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FIRST, SECOND = (1000, 400, 100), (2500, 1400, 130)
PARENT = [meta(), turn(1), count(FIRST), turn(10), count(SECOND, (1500, 1000, 30), 12)]


def totals(world, *lines):
    world.write_at_home(ROLLOUT, *lines)
    return counts(world.totals())


def test_a_response_is_a_rise_with_its_cached_tokens_taken_out_of_input(world):
    assert totals(world, *PARENT) == (2, 1100, 130, 0, 1400)
    assert world.totals()["cost_usd"] == 0.0101  # 1,100 at $5, 130 at $30, 1,400 at $0.50
    [row] = world.json("usage", "--by", "source,session,project,branch")["rows"]
    assert list(row.values())[:4] == ["codex", uuid7(0), "/work/shop", "main"]


def test_repeats_and_empty_events_are_no_responses(world):
    repeats = [count(None), count(SECOND, (1500, 1000, 30), 20), count(SECOND, (0, 0, 0), 21)]
    assert totals(world, *PARENT, *repeats) == (2, 1100, 130, 0, 1400)


def test_a_rise_beyond_the_last_request_counts_whole(world):
    lines = [meta(), turn(), count((10, 0, 1)), count((100, 0, 9), (50, 0, 4))]
    assert totals(world, *lines) == (2, 100, 9, 0, 0)


@pytest.mark.parametrize(
    ("total", "last", "expected"),
    [
        ((3000, 1400, 200), (3000, 1400, 200), (3, 2700, 330, 0, 2800)),
        ((80, 0, 9), (70, 0, 5), (3, 1170, 135, 0, 1400)),
        (FIRST, FIRST, (2, 1100, 130, 0, 1400)),
    ],
    ids=["above the old total", "below it", "an earlier total is a late event"],
)
def test_a_counter_that_starts_again(world, total, last, expected):
    assert totals(world, *PARENT, count(total, last, 30)) == expected


def test_cache_writes_are_inside_input_too(world):
    lines = [meta(), turn(model="gpt-5.6-sol"), count((1000, 300, 10, 600))]
    assert totals(world, *lines) == (1, 100, 10, 600, 300)
    assert world.totals()["cost_usd"] == 0.0047  # at $5, $30, $6.25 and $0.50


def test_each_response_has_the_model_of_its_turn_or_is_unpriced(world):
    lines = [meta(), count((10, 0, 1)), turn(3, "gpt-5.3-codex"), count((30, 0, 3), (20, 0, 2))]
    world.write_at_home(ROLLOUT, *lines)
    assert world.by("model", measure="cost_usd") == {None: None, "gpt-5.3-codex": 0.000063}


def test_a_long_prompt_costs_more(world):
    world.write_at_home(ROLLOUT, meta(), turn(model="gpt-5.5-2026-04-23"), count((300_000, 0, 100)))
    assert world.totals()["cost_usd"] == 3.0045  # at $10 and $45


def fork(has_turn_ids=True, replay_takes=0.1):
    def turn_of(made, at):
        return turn(at, turn_id=uuid7(made) if has_turn_ids else None)

    end = 100 + replay_takes
    return [
        meta(100, forked_from_id=uuid7(0)),
        meta(0, at=100),
        *(turn_of(1, 100), count(FIRST, at=100)),
        *(turn_of(10, end), count(SECOND, (1500, 1000, 30), end)),
        *(turn_of(end, end), count(SECOND, (1500, 1000, 30), end)),
        count((4500, 1400, 137), (2000, 0, 7), end + 3),
    ]


@pytest.mark.parametrize("child", [fork(), fork(replay_takes=20), fork(has_turn_ids=False)])
@pytest.mark.parametrize("is_joined", [False, True])
def test_a_fork_counts_only_what_is_new(world, child, is_joined):
    world.write_at_home(ROLLOUT, *PARENT, *child * is_joined)
    if not is_joined:
        world.write_at_home(".codex/sessions/child.jsonl", *child)
    assert world.by("session") == {uuid7(0): 130, uuid7(100): 7}


def test_a_fork_without_its_parent_or_a_replay_leaves_out_what_it_inherits(world):
    child = [meta(100, forked_from_id=uuid7(0)), turn(101), count((4500, 1400, 137), (2000, 0, 7))]
    assert totals(world, *child) == (1, 2000, 7, 0, 0)


def test_two_sessions_with_equal_totals_are_both_counted(world):
    assert totals(world, meta(), turn(), count(FIRST), meta(50), turn(51), count(FIRST))[0] == 2


def test_a_subagent_belongs_to_its_parent(world):
    child = [meta(100, parent_thread_id=uuid7(0), agent_role="explorer"), *fork()[1:]]
    world.write_at_home(ROLLOUT, *PARENT)
    world.write_at_home(".codex/sessions/child.jsonl", *child)
    assert world.by("agent", "--session", uuid7(0)) == {"main": 130, "explorer": 7}


def test_a_rollout_read_a_line_at_a_time(world):
    lines = [*PARENT, *fork(has_turn_ids=False)]
    path = world.write_at_home(ROLLOUT)
    for line in lines:
        with path.open("ab") as file:
            file.write(encode([line]))
        world.run("sync")
    assert counts(world.totals()) == (3, 3100, 137, 0, 1400)


def test_archived_and_compressed_rollouts_count_once(world):
    world.write_at_home(ROLLOUT, *PARENT[:3])
    world.run("sync")
    packed = zstd.compress(encode(PARENT))
    world.write_at_home(".codex/archived_sessions/rollout.jsonl.zst", packed)
    cut = world.write_at_home(".codex/sessions/cut.jsonl.zst", packed[:-9])
    report = world.json("daily")
    assert counts(report["totals"]) == (2, 1100, 130, 0, 1400)
    assert [problem["file"] for problem in report["problems"]] == [str(cut)]


def test_codex_home_moves_the_directory(world):
    world.write_at_home("elsewhere/sessions/a.jsonl", *PARENT)
    assert world.by("source", CODEX_HOME=str(world.home / "elsewhere")) == {"codex": 130}
    assert world.by("source") == {}


@pytest.mark.parametrize(
    "bad",
    [count((-1, 0, 1)), count(("many", 0, 1)), count((10**14, 1400, 131), (5, 0, 1)), b"{]\n"],
)
def test_a_bad_line_is_named_and_the_rest_counts(world, bad):
    world.write_at_home(ROLLOUT, *PARENT, bad, said("bye"))
    report = world.json("daily")
    assert (report["totals"]["output_tokens"], report["problems"][0]["line"]) == (130, 6)


@pytest.mark.parametrize("child", [fork(), fork(False), fork(False, replay_takes=20)])
def test_a_parent_named_only_in_the_source(world, child):
    world.write_at_home(ROLLOUT, *PARENT)
    world.write_at_home(".codex/sessions/b.jsonl", meta(100, **spawned_by(0)), *child[2:])
    assert world.by("session") == {uuid7(0): 137}
    assert world.by("agent") == {"main": 130, "explorer": 7}


def test_a_total_that_arrives_after_the_next_one(world):
    step = (1000, 0, 10)
    events = [count((1000 * n, 0, 10 * n), step, at) for at, n in enumerate((1, 3, 2, 4), 2)]
    assert totals(world, meta(), turn(), *events)[1:3] == (4000, 40)


def test_a_fork_that_opens_by_repeating_the_total_that_it_inherits(world):
    child = [meta(100, forked_from_id=uuid7(0)), turn(101), said("go", 101, role="user")]
    child += [count(SECOND, (1500, 1000, 30), 101), count((4500, 1400, 137), (2000, 0, 7), 105)]
    assert totals(world, *child) == (1, 2000, 7, 0, 0)


def test_a_thread_that_clients_with_and_without_records_share(world):
    lines = [*PARENT[:3], turn(10), record("r2", (1500, 1000, 30), 11), PARENT[4]]
    lines += [turn(20), count((4500, 1400, 137), (2000, 0, 7), 22)]
    assert totals(world, *lines) == (3, 3100, 137, 0, 1400)


@pytest.mark.parametrize("is_growing", [False, True])
def test_a_remote_compaction(world, is_growing):
    """Written by Codex 0.177.3. The mock served 10,000 tokens of input, then 20,000 and so on."""
    for log in sorted((DATA / "codex_compaction").iterdir()):
        lines = log.read_bytes().splitlines(keepends=True)
        path = world.write_at_home(f".codex/sessions/{log.name}")
        for part in lines if is_growing else [b"".join(lines)]:
            with path.open("ab") as file:
                file.write(part)
            world.run("sync")
    assert world.by("agent", measure="input_tokens") == {"main": 80_000, "compaction": 20_000}
    ids = world.sql("SELECT request_id, substr(prompt_id, 10, 4) FROM responses ORDER BY input")
    assert ids == [("resp_1", "bf02"), ("resp_2", "bf54"), ("resp_3", "bf75"), ("resp_4", "bfc0")]


@pytest.mark.parametrize(
    ("model", "name", "prompt", "cost"),
    [
        ("gpt-5.5", "default", 1000, 0.008),  # at $5 and $30
        ("gpt-5.5", "priority", 1000, 0.02),  # at $12.50 and $75
        ("gpt-5.5", "fast", 1000, 0.02),
        ("gpt-5.5", "flex", 1000, 0.004),
        ("gpt-5.5", "priority", 300_000, None),
        ("gpt-6-sol", "priority", 300_000, 2.403),  # at $8 and $30
        ("gpt-5.3-codex", "flex", 1000, None),
        ("gpt-5.5", "unheard-of", 1000, None),
    ],
)
def test_service_tiers(world, model, name, prompt, cost):
    world.write_at_home(ROLLOUT, meta(), tier(name), turn(1, model), record("r", (prompt, 0, 100)))
    assert world.totals()["cost_usd"] == cost


def test_a_user_can_price_a_service_tier(world):
    world.write_prices('[models."gpt-5.5"]\nservice_tiers.scale = { multiplier = 3 }')
    world.write_at_home(ROLLOUT, meta(), tier("scale"), turn(), record("r", (1000, 0, 100)))
    assert world.totals()["cost_usd"] == 0.024
    assert "scale ×3" in world.run("prices", "gpt-5.5").stdout


@public_only
def test_the_public_samples(world):
    """The sum of each thread's last total, less the two totals that forks inherit."""
    shutil.copytree(PUBLIC / "codex", world.home / ".codex" / "sessions")
    report = world.json("sessions")
    assert counts(report["totals"]) == (18, 252_690, 324, 0, 275_968)
    assert (len(report["rows"]), report["problems"]) == (11, [])
    assert sum(counts(world.totals("--session", "019e5615-9"))[1:]) == 30_300
