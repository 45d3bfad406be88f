import json

import pytest

from tests.support.lines import reply, usage
from tokenbook.core.errors import TokenbookError
from tokenbook.trial.client import check_for_windows, record_answer
from tokenbook.trial.definition import Arm, Task, Trial
from tokenbook.trial.processes import Ended
from tokenbook.trial.results import Result


def recorded(**answer):
    result = Result(task="a", arm="b", repeat="1", session="s1")
    record_answer(result, Ended(0, json.dumps(answer), ""), Arm(name="b"))
    return result


@pytest.mark.parametrize("lacking", [{}, {"inputTokens": None}])
def test_a_count_that_one_model_lacks_is_unknown(lacking):
    models = {"m": {"inputTokens": 5, "outputTokens": 7}, "n": {"outputTokens": 1} | lacking}
    one = recorded(total_cost_usd=1, modelUsage=models)
    assert (one.output_tokens, one.input_tokens, one.cache_read_tokens) == (8, None, None)
    assert (one.cost_usd, one.lower_bounds) == (1, "")


def test_the_main_threads_tokens_alone_are_lower_bounds():
    one = recorded(total_cost_usd=1, usage={"output_tokens": 7})
    assert (one.output_tokens, one.input_tokens, one.lower_bounds) == (7, None, "output_tokens")


def test_tokens_that_the_client_did_not_price_have_no_cost():
    assert recorded(total_cost_usd=0, modelUsage={"m": {"outputTokens": 7}}).cost_usd is None


def test_a_failure_with_empty_counters_is_checked_against_the_transcript(world):
    answer = {"total_cost_usd": 0, "is_error": True, "usage": usage()}
    assert recorded(**answer).cost_usd == 0
    world.write(reply(o=1000))
    one = recorded(**answer)
    assert (one.status, one.cost_usd, one.has_full_cost) == ("failed", 0.015, False)


@pytest.mark.parametrize(
    ("program", "prompt", "cause"),
    [
        ("claude.CMD", "go & see", "claude.exe"),
        ("claude.cmd", "two\nlines", "claude.exe"),
        ("claude.cmd", "x" * 9000, "8,000 characters"),
        ("claude.exe", "x" * 33_000, "32,000 characters"),
    ],
    ids=lambda text: text[:10],
)
def test_a_prompt_that_windows_would_garble_is_refused(program, prompt, cause):
    tasks = [Task(name="a", prompt="Explain this, please."), Task(name="b", prompt=prompt)]
    with pytest.raises(TokenbookError, match=f"task b, arm c: .*{cause}"):
        check_for_windows(Trial(cap_usd=1, tasks=tasks, arms=[Arm(name="c")]), program)
