"""The replay's own promises, on seeded random histories and on steps that are built by hand."""

import random
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from tests.support.lines import agent_reply, boundary, calling, prompt, reply, result
from tokenbook.analysis.conversation.steps import session_logs
from tokenbook.analysis.replay import run, walk
from tokenbook.analysis.replay.changes import Changes, ModelChange, ResultCap
from tokenbook.analysis.replay.run import replay
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book

OPUS = "claude-opus-5"  # $6.25 and $10 writes, $0.50 reads
MODELS = (OPUS, "claude-haiku-5-5", "claude-haiku-4-5", "gpt-5.5", "mystery-1")
SUBAGENTS = {"role": ("subagent",)}
CANDIDATES = [
    Changes(main_lifetime="1h"),
    Changes(main_lifetime="5m", subagent_lifetime="1h"),
    Changes(subagent_lifetime="5m"),
    Changes(compact_at=70_000),
    Changes(trim_start=3_000),
    Changes(no_fast=True),
    Changes(models=(ModelChange("all", "claude-haiku-4-5", SUBAGENTS),)),
    Changes(models=(ModelChange("opus", "gpt-5.5"), ModelChange("gpt", OPUS))),
    Changes(models=(ModelChange("all", "claude-haiku-5-5"),), compact_at=120_000, trim_start=900),
]


@pytest.fixture
def opened(world, monkeypatch):
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)

    @contextmanager
    def book():
        with open_book(user_workspace()) as one:
            yield one

    return book


def random_thread(rng, name, make):
    at, cached, model, speed = 0, 0, rng.choice(MODELS[:3]), "standard"
    hour_share = rng.choice([0, 0, 1, 0.5])
    for n in range(rng.randint(1, 80)):
        at += rng.choices([5, 301, 900, 4000], [20, 1, 1, 1])[0]
        read, written = cached, rng.randint(0, 15_000)
        luck = rng.random()
        if luck < 0.12:
            read = rng.choice([0, cached // 2])
            written += rng.choice([0, cached - read])
            model = rng.choice([model, model, *MODELS])
            speed = rng.choice(["standard", "fast"])
        elif luck < 0.15 and make is reply:
            yield boundary(at - 1, f"c{n}", trigger=rng.choice(["auto", "manual"]))
            read, written = min(cached, 9_000), 12_000
        elif luck < 0.3 and make is reply:
            yield prompt(at=at - 1, promptId=f"p{n}")
        more = {
            "speed": speed,
            "cache_creation": {"ephemeral_1h_input_tokens": int(written * hour_share)},
            "server_tool_use": {"web_search_requests": int(luck > 0.95)},
        }
        counts = {"i": rng.choice([0, 3, 900]), "o": rng.randint(0, 900), "w": written, "r": read}
        yield make(f"{name}{n}", at, model=model, more=more, **counts)
        cached = read + written


def write_random(world, seed):
    rng = random.Random(seed)
    world.write(*random_thread(rng, "m", reply), *random_thread(rng, "s", agent_reply))


@pytest.mark.parametrize("seed", range(25))
def test_with_no_change_every_response_is_walked_and_costs_the_same(
    world, opened, seed, monkeypatch
):
    write_random(world, seed)
    totals = world.totals()
    with opened() as book:
        found = replay(book, [Changes()])
        monkeypatch.setattr(walk.Walk, "_take_whole", lambda *_: False)
        for one in (*found, *replay(book, [Changes()])):
            assert one.costs.recorded_usd == one.costs.replayed_usd == (totals["cost_usd"] or 0)
            assert one.history.responses == totals["responses"]
            assert one.history.unpriced_responses == totals["unpriced_responses"]
            assert not one.prompts


def test_the_replay_of_no_change_can_fail(world, opened, monkeypatch):
    world.write(reply("a", 0, w=1000), reply("b", 900, r=1000))
    monkeypatch.setattr(walk.Walk, "_readable", lambda *_: 0)
    with opened() as book:
        assert replay(book, [Changes()])[0].costs.saving_usd < 0


@pytest.mark.parametrize("seed", range(25))
def test_the_quick_paths_agree_with_a_walk_of_every_step(world, opened, seed, monkeypatch):
    write_random(world, seed)
    with opened() as book:
        quick = replay(book, CANDIDATES)
        monkeypatch.setattr(walk.Walk, "_take_whole", lambda *_: False)
        monkeypatch.setattr(run._Candidate, "_may_touch", lambda *_: True)
        slow = [replay(book, [one])[0] for one in CANDIDATES]
    for one, other in zip(quick, slow, strict=True):
        assert (one.costs, one.kinds) == (other.costs, other.kinds), one.changes
        assert one.effects == other.effects, one.changes
        assert min(kind.replayed_count for kind in one.kinds) >= 0
        for parts in (one.sessions, one.prompts):
            saved = sum(part.saving_usd for part in parts.values())
            assert saved == pytest.approx(one.costs.saving_usd, abs=1e-6)


def test_inherited_steps_set_the_state_and_are_not_paid_for(world, opened):
    world.write(*(reply(str(at), at, w=100_000, model=OPUS) for at in (0, 600)))
    with opened() as book:
        [log] = session_logs(book)
        steps = [replace(log.steps[0], is_inherited=True, is_selected=False), log.steps[1]]
        [found] = replay(book, [Changes(main_lifetime="1h")], [replace(log, steps=steps)])
    assert (found.costs.recorded_usd, found.costs.replayed_usd) == (0.625, 0.05)


def test_a_fork_subagent_on_another_model_loses_its_parents_cache(world, opened):
    fork = agent_reply("b", 5, r=100_000, w=4_000, model=OPUS, attributionAgent="fork")
    world.write(reply("a", 0, w=100_000, model=OPUS), fork)
    moved = Changes(models=(ModelChange("all", "claude-haiku-4-5", SUBAGENTS),))
    with opened() as book:
        [found] = replay(book, [moved])
    assert (found.costs.recorded_usd, found.costs.replayed_usd) == (0.7, 0.755)  # 104k at $1.25


def test_a_logged_compaction_call_reads_the_trimmed_context(world, opened):
    call = agent_reply("c", 20, agent="acompact-1", r=100_000, o=2_000, model=OPUS)
    world.write(reply("a", 0, w=100_000, model=OPUS), call)
    with opened() as book:
        [found] = replay(book, [Changes(trim_start=20_000)])
    assert (found.costs.recorded_usd, found.costs.replayed_usd) == (0.725, 0.59)


def test_a_trim_for_each_thread_and_its_saving_by_prompt(world, opened):
    world.write(
        prompt(at=0, promptId="p1"),
        reply("a", 1, w=20_000, model=OPUS),
        agent_reply("s", 2, w=20_000, model=OPUS),
        prompt(at=3, promptId="p2"),
        reply("b", 4, r=20_000, model=OPUS),
    )
    with opened() as book:
        [found] = replay(book, [Changes(trim_start=lambda one: 4000 * (one.role == "main"))])
    savings = {key: costs.saving_usd for key, costs in found.prompts.items()}
    assert savings == {("s1", "p1"): 0.025, ("s1", "p2"): 0.002}


def test_a_capped_result_saves_nothing_if_the_agent_reads_it_anyway(world, opened):
    world.write(
        reply("a", 0, w=20_000, model=OPUS, message=calling("Bash")),
        result("x" * 40_000, at=1),
        reply("b", 2, r=20_000, w=10_000, model=OPUS),
        reply("c", 3, r=30_000, model=OPUS),
    )
    caps = [
        ResultCap("Ba*", 8_000, 4_000),
        ResultCap("Read", 8_000, 0),
        ResultCap("Bash", 50_000, 0),
    ]
    with opened() as book:
        capped, *others = replay(book, [Changes(result_caps=(one,)) for one in caps])
    # Nine tenths of 10,000 tokens are neither written nor read.
    assert (capped.costs.least_saving_usd, capped.costs.most_saving_usd) == (0, 0.06075)
    assert [one.costs.most_saving_usd for one in others] == [0, 0]
