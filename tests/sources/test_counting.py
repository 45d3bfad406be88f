"""The rules of docs/counting.md, one by one."""

import pytest

from tests.support.lines import agent_reply, line, prompt, relayed, reply, result, usage
from tests.support.world import counts


def test_the_lines_of_a_response_count_once_with_the_largest_usage(world):
    world.write(*(reply(i=3, w=100, r=1000, o=o) for o in (1, 700, 5)))
    assert counts(world.totals()) == (1, 3, 700, 100, 1000)


@pytest.mark.parametrize("names", [("a.jsonl", "b.jsonl"), ("b.jsonl", "a.jsonl")])
def test_copies_count_once_whatever_their_session_and_request(world, names):
    world.write(reply(i=5, o=10), name=names[0])
    world.run("sync")
    world.write(reply(i=4, o=20, session="s2", requestId="req_replay"), name=names[1])
    assert counts(world.totals()) == (1, 4, 20, 0, 0)


def test_a_response_has_the_earliest_time_of_any_copy(world):
    world.write(reply(at="2026-12-21T00:00:01Z", o=9), reply(at="2026-12-20T23:59:59Z", o=1))
    assert world.by("day") == {"2026-12-20": 9}


def test_files_are_found_at_any_depth_and_unknown_records_ignored(world):
    world.write(name="empty.jsonl")
    odd = {"type": "new-kind", "message": "text", "data": [1], "version": 2, "cwd": {}}
    world.write(odd, reply(o=1), name="x/y/z/deep.jsonl")
    world.write(reply("b", o=2), name="other.jsonl.record")
    world.write(reply("c", o=4), name="notes.txt")
    report = world.json("daily")
    assert (report["totals"]["output_tokens"], report["problems"]) == (3, [])


@pytest.mark.parametrize(
    "message", [{"model": "<synthetic>"}, {"usage": None}, {"usage": {}}], ids=str
)
def test_what_is_not_a_response(world, message):
    world.write(reply(o=5, message=message))
    assert world.totals()["responses"] == 0


def test_null_and_missing_counts_are_zero(world):
    world.write(
        reply("a", message={"usage": {"input_tokens": None, "output_tokens": 7}}),
        reply("b", message={"usage": {"input_tokens": None}}),
    )
    assert counts(world.totals()) == (2, 0, 7, 0, 0)


def test_without_an_id_the_uuid_is_the_key(world):
    lines = [reply(o=o, uuid=uuid, message={"id": None}) for o, uuid in ((1, "x"), (2, "y"))]
    world.write(*lines)
    world.write(*lines, name="copy.jsonl")
    assert counts(world.totals()) == (2, 0, 3, 0, 0)


def relay(i, o, **fields):
    return reply(i=i, o=o, requestId=None, message={"id": "chatcmpl"}, **fields)


def test_a_relays_repeated_id_starts_a_response_when_the_prompt_changes(world):
    world.write(relay(10, 1), relay(10, 5), relay(20, 7), relay(10, 100))
    world.write(relay(10, 1000, session="s2"), name="s2.jsonl")
    assert counts(world.totals()) == (4, 50, 1112, 0, 0)


def test_a_real_id_without_a_request_id_is_still_global(world):
    world.write(reply(i=1, o=1, requestId=None))
    world.write(reply(i=2, o=1, requestId=None, session="s2"), name="s2.jsonl")
    assert counts(world.totals()) == (1, 2, 1, 0, 0)


def test_progress_records_are_merged_and_other_repeats_ignored(world):
    normalized = {"normalizedMessages": [reply("never", o=9000)]}
    world.write(
        relayed(reply("both", o=1), data=normalized),
        relayed(reply("only_here", o=20)),
        result("done", toolUseResult={"usage": usage(o=5000)}),
    )
    world.write(agent_reply("both", o=300), name="s1/subagents/agent-a1.jsonl")
    assert world.by("agent") == {"subagent": 320}


def test_a_compaction_call_is_a_response_at_the_model_that_was_sent(world):
    sent = {"type": "model_call", "source": "compact", "sent": {"model": "claude-haiku-4-5"}}
    came = {"source": "compact", "came": {"requestId": "req_c", "usage": usage(i=1000, o=200)}}
    name = "s1/subagents/model-calls/calls.jsonl.record"
    world.write(line("attachment", attachment=sent, agentId="model-calls"), name=name)
    world.run("sync")
    world.append(*[line("attachment", attachment=came, agentId="model-calls")] * 2, name=name)
    [row] = world.json("usage", "--by", "session,agent,model")["rows"]
    assert (row["session"], row["agent"], row["model"]) == ("s1", "compaction", "claude-haiku-4-5")
    assert (row["responses"], row["cost_usd"]) == (1, 0.002)


def test_advisor_and_compaction_iterations_are_further_responses(world):
    iterations = [
        usage(i=1, o=1, type="message"),
        usage(i=100, o=10, type="advisor_message", model="claude-opus-5-6"),
        usage(i=200, o=20, type="advisor_message", model="claude-opus-5-6"),
        usage(i=4000, o=400, type="compaction"),
        usage(i=50_000, o=5000, type="fallback_message"),
    ]
    whole = reply(i=2, o=3, more={"iterations": iterations})
    world.write(reply(i=2, o=1, stop=None), whole, whole)
    assert world.by("model") == {"claude-opus-5-6": 30, "claude-sonnet-4-6": 403}
    assert world.totals()["responses"] == 4


@pytest.mark.parametrize(
    ("total", "hour", "five_minutes", "cost"),
    [(1000, 0, 0, 0.00375), (1000, 400, 0, 0.00465), (1000, 9000, 9000, 0.006), (0, 500, 500, 0)],
)
def test_the_cache_write_total_is_trusted_over_its_split(world, total, hour, five_minutes, cost):
    split = {"ephemeral_1h_input_tokens": hour, "ephemeral_5m_input_tokens": five_minutes}
    world.write(reply(w=total, more={"cache_creation": split}))
    assert world.totals()["cost_usd"] == cost


def test_a_response_is_finished_if_the_copy_that_counts_has_a_stop_reason(world):
    world.write(reply("a", o=1), reply("a", o=9, stop=None), reply("b", o=1, stop=None))
    world.write(reply("c", o=9, stop=None), name="b.jsonl")
    world.write(reply("c", o=0), name="c.jsonl")
    totals = world.totals()
    assert (totals["output_tokens"], totals["unfinished_responses"]) == (1 + 1 + 9, 2)


def test_a_response_without_a_time_counts_on_an_unknown_day(world):
    world.write(prompt(), reply("a", at=None, o=1), reply("b", at="noon", o=2), reply("c", o=4))
    assert world.by("day") == {"2026-12-20": 4, None: 3}
    assert world.totals("--since", "2026-01-01")["output_tokens"] == 4


@pytest.mark.parametrize(
    "at", ["2026-12-21T00:30:00+01:00", "2026-12-20T23:30:00", "2026-12-20 23:30:00.123456Z"]
)
def test_spellings_of_a_time(world, at):
    world.write(reply(at=at, o=1))
    assert world.by("day") == {"2026-12-20": 1}
