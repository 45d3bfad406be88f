"""`last_prompt` and `today`, which follow the client's counter from one redraw to the next."""

import json
import time

import pytest

from tests.support.lines import reply
from tests.support.status import configure, line, payload
from tokenbook.core import paths
from tokenbook.statusline import tally


def shown(world, name, cost, prompt=None, **fields):
    configure(world, f"segments=model {name}")
    given = payload(cost=cost, prompt_id=prompt, **fields)
    return line(world, given).partition(" | ")[2] or None


def hear(world, notice=""):
    tally.hear(paths.live_dir(str(world.claude), str(world.data)), "s1", notice)


def test_a_prompt_is_everything_that_it_set_off(world):
    hear(world)
    assert shown(world, "last_prompt", 0) is None
    assert shown(world, "last_prompt", 0.11, "a") == "last prompt ~$0.11"
    assert shown(world, "last_prompt", 0.14, "b") == "last prompt ~$0.03"
    assert shown(world, "last_prompt", 0.16, "b") == "last prompt ~$0.05"
    hear(world, "report")  # of the subagent that b started
    assert shown(world, "last_prompt", 0.21, "report") == "last prompt ~$0.10"
    assert shown(world, "last_prompt", 0.21, "/model") == "last prompt ~$0.10"
    assert shown(world, "last_prompt", 0.21, "c") == "last prompt ~$0.10"  # not answered yet
    assert shown(world, "last_prompt", 0.23, "c") == "last prompt ~$0.02"


def test_without_hooks_a_prompt_may_be_longer_than_it_seems(world):
    shown(world, "last_prompt", 0)
    assert shown(world, "last_prompt", 0.11, "a") == "last prompt ≥$0.11"
    assert shown(world, "last_prompt", 0.5, "b", model={"id": "glm-5"}).endswith(
        "(Claude Code's guess)"
    )


@pytest.mark.parametrize(
    "redraws",
    [
        [(5, "a"), (6, "a")],  # installed in the middle of a prompt
        [(6, None)],  # a fork inherits its parent's total
        [(0, None), (2, "a"), (6, None)],  # resumed, after it ran with -p
        [(0, None), (9, "a"), (6, None)],  # killed, and resumed from an older total
        [(0, None), (6, None)],  # a client that sends no prompt id
    ],
)
def test_a_prompt_whose_start_was_not_seen_is_not_shown(world, redraws):
    assert [shown(world, "last_prompt", *one) for one in redraws][-1] is None
    assert shown(world, "last_prompt", 6.25, "next") == "last prompt ≥$0.25"


@pytest.mark.parametrize("damage", ["", "[1]", '{"counter": "x"}', '{"since":'])
def test_a_damaged_note_starts_again(world, damage):
    shown(world, "last_prompt", 0)
    [note] = world.data.glob("live/*/seen/tally,*")
    note.write_text(damage)
    assert shown(world, "last_prompt", 1, "a") is None
    assert shown(world, "last_prompt", 1.5, "b") == "last prompt ≥$0.50"


def sync_today(world):
    """$1.50 in another session and $0.03 in this one, at $15 a million."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    world.write(reply("a", now, o=2000))
    world.write(reply("b", now, o=100_000, session="s2"), name="s2.jsonl")
    world.run("sync")


def test_today_keeps_up_with_this_session_and_counts_it_once(world):
    shown(world, "today", 0)
    assert shown(world, "today", 0.03, "a") == "today ≥$0.03"  # the others are not known yet
    sync_today(world)
    assert shown(world, "today", 0.03, "a") == "today $1.53"
    assert shown(world, "today", 2.25, "b") == "today $3.75"


def test_with_too_many_sessions_to_list_today_is_still_no_less_than_this_one(world):
    shown(world, "today", 0)
    sync_today(world)
    [path] = world.data.glob("live/*/summary.json")
    summary = json.loads(path.read_text())
    del summary["day"]["sessions"]
    path.write_text(json.dumps(summary))
    assert shown(world, "today", 2.25, "a") == "today ≥$2.25"


def test_today_says_why_it_is_less_than_the_session(world):
    sync_today(world)
    assert shown(world, "today", 9, "a") == "today $1.53 (without part of this session)"
    [note] = world.data.glob("live/*/seen/tally,*")
    note.write_text(json.dumps(json.loads(note.read_text()) | {"day": "2020-01-01", "today": 8.0}))
    assert shown(world, "today", 9.5, "b") == "today $2.00 (session began before today)"


def test_the_clients_guess_is_never_added_to_today(world):
    shown(world, "today", 0)
    sync_today(world)
    assert shown(world, "today", 9, "a", model={"id": "glm-5"}) == "today $1.53"
