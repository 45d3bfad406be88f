from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.lines import boundary, calling, prompt, reply, result, usage

_users = count()


def by(report, group, key, *measures):
    return {one[key]: tuple(one[measure] for measure in measures) for one in report[group]}


def test_each_item_is_charged_until_a_compaction(world):
    world.write(
        prompt(),
        reply("a", 1, w=10_000, o=100, message=calling("Read", file_path="/a.py")),
        result("x" * 20_000),
        reply("b", 2, r=10_000, w=5100, o=200, message=calling("Read", file_path="/a.py")),
        reply("b", 2, r=10_000, w=5100, o=200, message=calling("mcp__git_hub__issue", "t2")),
        result("x" * 3000),
        result("x" * 9000, "t2"),
        reply("c", 3, r=15_100, w=4200),
        reply("d", 4, r=19_300, w=50),
        boundary(5),
        reply("e", 6, r=10_000, w=2000),
        reply("f", 7, r=12_000),
    )
    report = world.json("context")
    assert by(report, "items", "tool", "tokens", "carried_tokens", "is_estimate") == {
        "(start-up load)": (20_000, 40_000, True),
        "Read": (6000, 11_000, True),
        "mcp__git_hub__issue": (3000, 3000, True),
        "(replies)": (300, 400, False),
        "(compaction summary)": (2000, 2000, True),
    }
    # 6,000 written at $3.75, and 11,000 read at $0.30.
    assert by(report, "files", "file", "cost_usd") == {"/a.py": (0.0258,)}
    assert by(report, "mcp_servers", "server", "tokens") == {"git_hub": (3000,)}
    assert report["repeated_reads"] == [{"file": "/a.py", "repeats": 1, "tokens": 1000}]
    assert report["totals"]["unexplained_tokens"] == 50


def test_a_rewind_stops_the_charge_for_what_it_dropped(world):
    world.write(
        reply("a", 1, w=1000, message=calling("Bash")),
        result("x" * 9000),
        reply("b", 2, r=1000, w=3000),
        reply("c", 3, r=4000),
        reply("d", 4, r=1000),
        reply("e", 5, r=1000),
    )
    assert by(world.json("context"), "items", "tool", "carried_tokens", "is_estimate") == {
        "Bash": (3000, False),
        "(start-up load)": (4000, False),
    }


def test_an_unpriced_context_has_no_cost(world):
    world.write(reply(w=1000, model="mystery"))
    assert world.json("context")["items"][0]["cost_usd"] is None


tokens = st.sampled_from([0, 0, 1, 7, 1000, 150_000])


@st.composite
def lines(draw):
    found = []
    for n in range(draw(st.integers(1, 12))):
        thread = draw(st.sampled_from([{}, {}, {"isSidechain": True, "agentId": "a1"}]))
        at = 20_000 * n
        extras = [
            prompt("x" * draw(tokens), at, **thread),
            result("y", at=at, **thread),
            boundary(at, f"c{n}") | thread,
        ]
        found += draw(st.lists(st.sampled_from(extras), max_size=3))
        counts = {kind: draw(tokens) for kind in "iowr"}
        more = {"cache_creation": {"ephemeral_1h_input_tokens": draw(tokens)}}
        if draw(st.integers(0, 5)) == 0:
            more["iterations"] = [
                usage(i=1, type="message"),
                usage(i=min(draw(tokens), counts["r"]), type="message"),
            ]
        model = draw(st.sampled_from(["claude-haiku-5-5", "claude-opus-5-6"]))
        found.append(
            reply(
                str(n),
                at + 1,
                **counts,
                model=model,
                more=more,
                message=calling("Read", file_path="/a"),
                **thread,
            )
        )
    return found


@given(lines(), st.sampled_from([(), ("--since", "2026-12-21"), ("--until", "2026-12-21")]))
def test_the_parts_add_up_to_the_recorded_input_and_its_cost(world, transcript, span):
    user = world.other(str(next(_users)))
    user.write(*transcript)
    user.write_prices("[models.claude-haiku-5-5]\noutput = 0\n[models.claude-opus-5-6]\noutput = 0")
    report, recorded = user.json("context", *span), user.totals(*span)
    items, totals = report["items"], report["totals"]
    parts = (
        sum(one["tokens"] + one["carried_tokens"] for one in items) + totals["unexplained_tokens"]
    )
    assert parts == sum(
        recorded[f"{kind}_tokens"] for kind in ("input", "cache_write", "cache_read")
    )
    cost = sum(one["cost_usd"] for one in items) + (totals["unexplained_usd"] or 0)
    assert cost == pytest.approx(recorded["cost_usd"], abs=1e-7)
    assert all(min(one["tokens"], one["carried_tokens"], one["cost_usd"]) >= 0 for one in items)


def test_an_mcp_servers_figure_says_what_it_measures(world):
    world.write(
        reply("a", 1, w=100_000, message=calling("mcp__db__query")),
        result("x" * 4000),
        reply("b", 2, r=100_000, w=1000, attributionMcpServer="db"),
    )
    assert by(world.json("context"), "mcp_servers", "server", "cost_usd") == {"db": (0.00375,)}
    assert world.by("mcp", measure="cost_usd")["db"] == 0.03375
    text = " ".join(world.run("context").stdout.split())
    assert "only for its tools' results. In usage --by mcp it is the whole cost" in text


def test_with_mostly_unpriced_responses_items_are_ranked_by_tokens(world):
    world.write(reply("p", 1, w=1000, session="s2"), name="s2.jsonl")
    world.write(
        reply("a", 1, w=1000, model="mystery", message=calling("Bash")),
        result("x" * 30_000),
        reply("b", 2, r=1000, w=7000, model="mystery"),
    )
    text = " ".join(world.run("context").stdout.split())
    assert text.startswith("There is no price for 2 of 3 responses.")
    assert "Output of Bash took the most input: 70% of 10,000 tokens." in text
    assert [one["tool"] for one in world.json("context", "--top", "1")["items"]] == ["Bash"]


@pytest.mark.parametrize(
    ("sort", "tools"),
    [
        ("tokens", ["Bash", "(start-up load)"]),
        ("carried", ["(start-up load)", "Bash"]),
        ("name", ["(start-up load)", "Bash"]),
    ],
)
def test_sort(world, sort, tools):
    world.write(
        reply("a", 1, w=1000, message=calling("Bash")), result("x"), reply("b", 2, r=1000, w=7000)
    )
    assert [one["tool"] for one in world.json("context", "--sort", sort)["items"]] == tools


def test_reasoning_that_is_dropped_at_the_next_prompt_takes_no_result_with_it(world):
    thought = {"output_tokens_details": {"thinking_tokens": 900}}
    world.write(
        reply("a", 1, w=10_000, o=1000, more=thought, message=calling("Bash")),
        result("x" * 20_000),
        reply("b", 2, r=10_000, w=6000, o=1000, more=thought),
        prompt("p" * 200),
        reply("c", 3, r=10_000, w=100 + 5000 + 100 + 50),
    )
    found = {
        one["tool"]: (one["tokens"], one["carried_tokens"])
        for one in world.json("context")["items"]
    }
    assert found == {
        "(start-up load)": (10_000, 20_000),
        "Bash": (5000, 5000),
        "(replies)": (1100, 100),
        "(prompts)": (50, 0),
    }
