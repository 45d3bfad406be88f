"""Budgets that stop, as Claude Code's hooks meet them. Every response here costs $0.30."""

import json
import os
import socket
import sqlite3
import time
from contextlib import closing
from itertools import count

import pytest

from tests.support.hooks import event, make_it_noon, now, send, send_to_program
from tests.support.lines import agent_reply, prompt, reply
from tests.support.status import configure, line, payload
from tests.support.world import posix_only
from tokenbook.frontends.hooks import checking, helper
from tokenbook.ledger.db.database import open_ledger
from tokenbook.statusline import background

NUMBERS = count()


class Session:
    def __init__(self, world, name="s1"):
        self.world, self.name, self.turn = world, name, ""

    def hook(self, name, **fields):
        path = str(self.world.path(f"{self.name}.jsonl"))
        given = {"session_id": self.name, "transcript_path": path, "prompt_id": self.turn}
        return send(self.world, event(self.world, name, **given | fields)) or {}

    def types(self, text="go"):
        answer = self.hook("UserPromptSubmit", prompt=text, prompt_id=(turn := f"p{next(NUMBERS)}"))
        if "decision" not in answer:
            self.turn = turn
            self.log(prompt(text, now(), session=self.name, promptId=turn))
        return answer

    def log(self, *lines):
        self.world.append(*lines, name=f"{self.name}.jsonl")

    def spends(self, agent="", **fields):
        """One response, and the hook after its tools."""
        given = {"at": now(), "o": 20_000, "session": self.name} | fields
        if not agent:
            self.log(reply(f"r{next(NUMBERS)}", **given))
            return self.hook("PostToolBatch")
        name, lines = f"{self.name}/subagents/agent-{agent}.jsonl", []
        if not self.world.path(name).exists():
            own = {"isSidechain": True, "agentId": agent, "promptId": self.turn}
            lines.append(prompt("task", now(), session=self.name, **own))
        self.world.append(*lines, agent_reply(f"r{next(NUMBERS)}", agent=agent, **given), name=name)
        return self.hook("PostToolBatch", agent_id=agent)

    def runs_until_halted(self, agent=""):
        return next(n for n in range(1, 20) if self.spends(agent).get("continue") is False)

    def hears_from(self, agent):
        text = f"<task-notification>\n<task-id>{agent}</task-id>"
        return self.hook("UserPromptSubmit", prompt=text, prompt_id=f"n{next(NUMBERS)}")


@pytest.fixture(params=["in the hook", "in one helper"])
def session(request, world, monkeypatch):
    """A helper skips the checks that cannot matter, and must come to the same verdicts."""
    make_it_noon(world, monkeypatch)
    if request.param == "in one helper":
        checker = helper.Checker()
        monkeypatch.setattr(checking, "_from_helper", lambda _, asked, __: checker.reply(asked))
    return Session(world)


def budget(world, words):
    return world.run("budget", "set", *words.split()).stdout


def test_a_prompt_halts_in_every_thread_and_its_subagent_wakes_nobody(world, session):
    budget(world, "prompt=1 --stop")
    assert session.types() == session.spends() == {}
    assert session.runs_until_halted("a1") == 3
    reason = session.hook("PostToolBatch")["stopReason"]
    assert "$1.20 / $1.00" in reason and "allow $1.00 more" in reason
    assert "$0.90 on 3 responses of 1 subagent" in reason and "$0.30 on 1 response of the" in reason
    assert session.hears_from("a1")["decision"] == "block"
    assert [stop["action"] for stop in world.json("budget")["stops"]] == ["halted"]
    assert "stopped this session" in world.run("budget", "--check", code=1).stderr

    assert "The stopped prompt spent" in session.types("again")["reason"]
    assert session.types("again") == session.hook("PostToolBatch") == session.spends() == {}
    world.run("budget", "--check")
    assert session.spends("a1")["continue"] is False  # it still belongs to the first prompt
    assert session.runs_until_halted() == 3


def test_a_day_is_shared_and_a_person_can_allow_a_quarter_more(world, session):
    other = Session(world, "s2")
    budget(world, "day=2 --stop")
    session.types(), other.types()
    assert [one.spends() for one in (session, other) * 3] == [{}] * 6
    assert session.runs_until_halted() == 1
    assert other.hook("PostToolBatch")["continue"] is False
    assert "allow $0.50 more" in session.types()["reason"]
    assert "decision" not in session.types()
    assert session.runs_until_halted() == 2  # from $2.10 to $2.60
    assert other.types()["decision"] == "block"
    budget(world, "day=20 --stop")
    assert session.types() == session.spends() == {}


def test_unattended_work_stays_stopped(world, session, monkeypatch):
    budget(world, "prompt=0.5 --stop")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    session.types()
    assert session.runs_until_halted() == 2
    reasons = {session.types()["reason"] for _ in range(3)}
    assert len(reasons) == 1 and "Enter" not in reasons.pop()
    world.run("budget", "--check", code=1)
    world.run("budget", "unset", "prompt")
    world.run("budget", "--check")
    assert session.types() == {}


def test_a_timer_does_not_pass_for_a_person(world, session):
    def a_minute_passes():
        [path] = world.data.glob("stops/*.json")
        memory = json.loads(path.read_text())
        path.write_text(json.dumps(memory | {"held_at": memory["held_at"] - 60_000}))

    budget(world, "prompt=0.5 --stop")
    session.types()
    session.hook("PostToolBatch", tool_calls=[{"tool_name": "CronCreate"}])
    session.runs_until_halted()
    for _ in range(2):
        assert "within 50 seconds" in session.types("tick")["reason"]
        a_minute_passes()
    assert session.types("mine")["decision"] == "block" and session.types("mine") == {}


def test_a_prompt_that_was_waiting_in_the_queue_is_held_too(world, session):
    budget(world, "session=0.1 --stop")
    session.types(), session.spends()
    assert session.types("one")["decision"] == session.types("two")["decision"] == "block"
    command = session.types("/review")  # it does not return to the input box, so it is shown
    assert "Send it again" in command["reason"] and "hookSpecificOutput" not in command


def test_sending_again_allows_only_what_the_hold_named(world, session):
    budget(world, "prompt=0.1 --stop")
    session.types(), session.spends()
    assert "today" not in session.types()["reason"]
    budget(world, "day=0.2 --stop")
    assert "budget today" in session.types()["reason"]
    assert "decision" not in session.types()


def test_the_subagent_that_is_one_too_many_never_starts(world, session):
    def launch(call):
        return session.hook("PreToolUse", tool_name="Agent", tool_use_id=call)

    budget(world, "subagents=2 --stop")
    session.types()
    assert launch("t1") == launch("t2") == launch("t2") == session.spends("a1") == {}
    refused = launch("t3")
    assert refused["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert refused["continue"] is session.spends("a1")["continue"] is False
    session.types(), session.types()
    assert launch("t4") == {}


def test_only_a_fresh_reading_of_a_limit_stops(world, session):
    budget(world, "five_hour=90% --stop")
    session.types()
    resets = int(time.time()) + 3600
    for percent, goes_on in ((89, None), (91, False)):
        limit = {"five_hour": {"used_percentage": percent, "resets_at": resets}}
        line(world, payload(rate_limits=limit))
        assert session.spends().get("continue") is goes_on
    assert "91% of the 5-hour limit" in session.types()["reason"]
    os.utime(next(world.data.glob("live/*/five_hour")), (time.time() - 1000,) * 2)
    assert session.spends() == {}
    assert world.json("budget")["budgets"][0]["why_unknown"] == "no_fresh_reading"


@pytest.mark.parametrize(
    ("idle", "hour", "price"),
    [(200, 0, None), (400, 0, "~$1.50"), (400, 1, None), (4000, 1, "~$2.40")],
)
def test_an_expired_cache_holds_a_prompt_once(world, session, idle, hour, price):
    split = {"cache_creation": {"ephemeral_1h_input_tokens": 1000 * hour}}
    session.log(reply("a", now(idle), w=1000, r=399_000, more=split))
    budget(world, "cold=1 --stop")
    assert price in session.types()["reason"] if price else session.types() == {}
    assert session.types() == {}


def test_a_warning_comes_while_the_money_goes_and_stops_nothing(world, session):
    budget(world, "prompt=0.5")
    session.types(), session.spends("a1")
    # Claude Code shows no message of a subagent's hook, so that waits for the main thread's.
    [(key, notification)] = session.spends("a1").items()
    assert key == "terminalSequence" and "]9;tokenbook: $0.60 / $0.50" in notification
    assert session.spends("a1") == {}
    assert session.spends() == {
        "systemMessage": "tokenbook: $0.60 / $0.50 budget this prompt, at list price."
    }
    assert session.types() == {} and world.json("budget")["stops"] == []


def test_a_model_without_a_price_is_announced_once(world, session):
    budget(world, "day=1 --stop")
    session.types(), session.spends()
    assert "claude-new-9 has no price" in session.spends(model="claude-new-9")["systemMessage"]
    assert session.spends(model="claude-new-9") == {}


def test_a_response_with_an_old_date_counts_at_once(world, session):
    budget(world, "session=1 --stop")
    session.types(), session.spends()
    assert session.spends(at=now(7200), o=100_000)["continue"] is False


@pytest.mark.parametrize("fault", ["damaged", "locked", "in sqlite3", "setting", "budgets"])
def test_a_fault_of_ours_stops_nothing_and_is_reported_once(world, fault):
    session = Session(world)
    budget(world, "prompt=0.1 --stop")
    session.types()
    with open_ledger(str(world.ledger)) as ledger:
        locks = {"locked": ledger.sole_writer, "in sqlite3": ledger.transaction}
        if fault in locks:
            with locks[fault]():
                first, second = session.spends(), session.spends()
            assert "holding the ledger" in first["systemMessage"]
    if fault == "damaged":
        world.ledger.write_bytes(b"junk" * 999)
    elif fault == "setting":
        budget(world, "prompt=9 --stop")
        configure(world, "budget_day=1,000")
    elif fault == "budgets":
        (world.data / "budgets.json").write_text('{"prompt": {"amount": "x", "stop": true}}')
    if fault not in locks:
        first, second = session.spends(), session.spends()
    assert list(first) == ["systemMessage"] and "not every budget" in first["systemMessage"]
    assert second == {}
    checks = world.run("doctor", "--json", code=None).stdout
    assert {"warning", "failed"} & {
        one["status"] for one in json.loads(checks)["checks"] if one["area"] == "Budgets"
    }


def test_a_check_that_hangs_is_not_waited_for(world, monkeypatch):
    session = Session(world)
    budget(world, "prompt=0.1 --stop")
    session.types()
    monkeypatch.setattr(checking, "PATIENCE_SECONDS", 0.2)
    with closing(sqlite3.connect(world.ledger)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "took too long" in session.spends()["systemMessage"]
        assert session.spends() == {}


@posix_only
def test_the_helper_answers_later_hooks_and_ends_when_its_socket_goes(world):
    session = Session(world)
    budget(world, "prompt=0.5 --stop")
    session.types(), session.spends()
    world.env["TOKENBOOK_BACKGROUND_SYNC"] = "1"
    assert send_to_program(world, event(world, "Stop")) is None
    deadline = time.monotonic() + 30
    while not (sockets := list(world.data.glob("live/*.socket"))):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    try:
        session.log(reply("z", now(), o=20_000))
        code = (
            "import os, sys; os._exit = lambda _: print('msgspec' in sys.modules)\n"
            "from tokenbook.statusline import background; background.request_sync = lambda *_: 0\n"
            "from tokenbook.__main__ import main; main()"
        )
        given = json.dumps(event(world, "PostToolBatch")).encode()
        answer, is_heavy = (
            world.start("hook", code=code, stdin=-1).communicate(given)[0].splitlines()
        )
        assert json.loads(answer)["continue"] is False and is_heavy == b"False"
    finally:
        sockets[0].unlink()


@posix_only
def test_a_helper_that_is_stuck_makes_way_for_another(world, monkeypatch):
    started = []
    monkeypatch.setenv("TOKENBOOK_BACKGROUND_SYNC", "1")
    monkeypatch.setattr(background, "detach", lambda _, folder, name: started.append(name))
    budget(world, "prompt=0.5 --stop")
    (session := Session(world)).types()
    (world.data / "live").mkdir(exist_ok=True)
    monkeypatch.chdir(world.data / "live")
    monkeypatch.setattr(checking, "PATIENCE_SECONDS", 0.1)
    with socket.socket(socket.AF_UNIX) as stuck:
        stuck.bind(started[0])
        stuck.listen()
        assert "took too long" in session.types()["systemMessage"]
        session.types()
    assert started == [started[0]] * 2
    monkeypatch.setattr(background, "installed_at", time.time)  # an upgrade
    session.types()
    assert started[2] != started[0]


def test_forgetting_a_session_forgets_its_stops(world):
    session = Session(world)
    budget(world, "prompt=0.1 --stop")
    session.types("a secret"), session.spends(), session.types("a secret")
    assert b"secret" not in world.stored_bytes() and world.json("budget")["stops"]
    world.run("forget", "--session", "s1", "--yes")
    assert world.json("budget")["stops"] == []
