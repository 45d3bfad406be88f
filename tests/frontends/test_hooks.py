import json
import re
import time

import pytest

from tests.support.hooks import event, make_it_noon, now, send, send_to_program
from tests.support.lines import agent_reply, boundary, reply
from tests.support.status import configure, line, payload, segment
from tests.support.world import CHECKOUT, DATA
from tokenbook.frontends.hooks import answers
from tokenbook.frontends.hooks.event import Event
from tokenbook.ledger.db.database import open_ledger


def shown(world, prompt):
    answer = send(world, event(world, prompt=prompt))
    assert answer["decision"] == "block"
    return answer["reason"]


@pytest.fixture
def history(world):
    world.write(reply("a", o=1000, r=2400))
    world.write(reply("b", 99, o=55, session="newer"), name="newer.jsonl")


def test_it_is_silent_on_what_is_not_for_it(world, history):
    captured = [path.read_bytes() for path in sorted((DATA / "payloads/hooks").iterdir())]
    others = [
        data
        for data in captured
        if not re.search(b"caveman-stats|SessionEnd|estimated_cache", data)
    ]
    prompts = ["use /tokenbook", "/tokenbooks", "/", "/other:tokenbook", None]
    for given in [*map(json.loads, others), *(event(world, prompt=one) for one in prompts)]:
        assert send(world, given) is None
    for data in (b"", b"[]", b"\xff"):
        assert send_to_program(world, data) is None
    # A session's start leaves one empty file, which tells the status line that the hooks run.
    assert [path.stat().st_size for path in world.data.rglob("*") if path.is_file()] == [0]


def test_an_idle_hook_imports_next_to_nothing(world):
    configure(world, "show_cost=false")
    code = (
        "import os, sys; before = set(sys.modules)\n"
        "os._exit = lambda _: print(*set(sys.modules) - before)\n"
        "from tokenbook.__main__ import main; main()"
    )
    process = world.start("hook", code=code, stdin=-1)
    listed = process.communicate(json.dumps(event(world, prompt="hi")).encode())[0].decode().split()
    own = "__main__ frontends frontends.hooks frontends.hooks.event frontends.hooks.main core"
    own += " core.hook_events core.files core.paths core.quickjson core.settings core.budgets"
    own += " core.numbers"  # for the settings
    assert set(listed) == {"_json", "tokenbook", *(f"tokenbook.{name}" for name in own.split())}


def test_tokenbook_shows_the_current_session_and_any_report(world, history):
    world.write(agent_reply(o=7), name="s1/subagents/agent-a1.jsonl")
    for prompt in (
        "/tokenbook",
        "/tokenbook:tokenbook session",
        "<command-name>/tokenbook</command-name>",
    ):
        text = shown(world, prompt)
        assert "Session s1" in text and "1,007" in text and "\x1b" not in text
    assert json.loads(shown(world, "/tokenbook daily --json"))["totals"]["output_tokens"] == 1062
    expanded = event(
        world, "UserPromptExpansion", command_name="tokenbook", command_args="session newer"
    )
    assert "Session newer" in send(world, expanded)["reason"]
    assert "forget" not in shown(world, "/tokenbook --help")


def test_a_transcript_that_does_not_exist_yet_is_not_another_sessions(world):
    world.write(reply(o=55, session="other"), name="other.jsonl")
    assert "No responses" in shown(world, "/tokenbook")
    assert "No responses yet" in shown(world, "/tokenbook modes")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("daily --since 2x", "'2x' is not a date"),
        ("daily 'open", "No closing quotation"),
        ("daily; touch marker", "No such command"),
        ("session $(touch marker)", "unexpected extra argument"),
        ("forget --session s1 --yes", "only shows reports"),
        ("--yes --session s1 forget", "only shows reports"),
        ("demo install", "only shows reports"),
        ("mode ultra", "only shows reports"),
        ("doctor --fix", "only shows reports"),
        ("export -o marker", "writes no files"),
    ],
)
def test_a_failure_shows_its_cause_and_nothing_changes(world, history, arguments, cause):
    assert cause in shown(world, f"/tokenbook {arguments}")
    assert list(world.home.iterdir()) == [] and world.totals()["responses"] == 2
    assert not (world.claude / "settings.json").exists()


def test_the_session_is_answered_while_another_sync_holds_the_ledger(world, history):
    with open_ledger(str(world.ledger)) as ledger, ledger.sole_writer():
        assert "1,000" in shown(world, "/tokenbook")
        assert "incomplete" in shown(world, "/tokenbook daily")


def test_a_first_sync_that_is_too_long_still_has_the_current_session(world, history, monkeypatch):
    monkeypatch.setattr(answers, "_REPORT_SECONDS", 0)
    text = answers.answer(Event(event(world, prompt="/tokenbook sessions")))["reason"]
    assert "1,000" in text and "newer" not in text and "incomplete" in text


def test_caveman_stats_answers_in_cavemans_envelope_or_for_free(world, history):
    answer = send(world, event(world, prompt="/caveman:caveman-stats"))["hookSpecificOutput"]
    instruction, block = answer["additionalContext"].split("\n\n")
    assert answer["hookEventName"] == "UserPromptSubmit" and "verbatim" in instruction
    assert block.startswith("Caveman Stats\n") and "Output tokens:         1,000" in block
    assert "'2w' is not" in str(send(world, event(world, prompt="/caveman-stats --since 2w")))
    configure(world, "caveman_stats_free=yes")
    assert shown(world, "/caveman-stats") == block


@pytest.mark.parametrize(
    "settings",
    [
        {"enabledPlugins": {"caveman@caveman": True}},
        {"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "node caveman-mode-tracker.js"}]}]}},
    ],
)
def test_cavemans_own_hook_is_left_to_answer(world, history, settings):
    (world.claude / "settings.json").write_text(json.dumps(settings))
    assert send(world, event(world, prompt="/caveman-stats")) is None
    assert send(world, event(world, prompt="/tokenbook:caveman-stats"))


def test_the_plugin_is_silent_beside_an_install(world, history):
    given = event(world, prompt="/tokenbook")
    assert send_to_program(world, given, "--plugin")
    world.run("install")
    assert send(world, given, "--plugin") is None and send(world, given)


def test_install_and_the_plugin_have_the_same_commands_and_hooks(world):
    theirs = {
        "hooks": {"Stop": [{"hooks": [{"command": "theirs"}]}]},
        "statusLine": {"command": "mine"},
    }
    world.claude.mkdir()
    (world.claude / "settings.json").write_text(json.dumps(theirs))
    world.run("install", "--no-statusline")
    plugin, settings = CHECKOUT / "plugin", json.loads((world.claude / "settings.json").read_text())
    assert (
        settings["hooks"].keys()
        == json.loads((plugin / "hooks/hooks.json").read_text())["hooks"].keys()
    )
    assert (settings["statusLine"], settings["hooks"]["Stop"][:1]) == (
        theirs["statusLine"],
        theirs["hooks"]["Stop"],
    )
    ours, plugins = (
        {p.name: p.read_bytes() for p in (one / "commands").iterdir()}
        for one in (world.claude, plugin)
    )
    assert ours == plugins

    (world.claude / "commands/caveman-stats.md").write_text("the user's own")
    world.run("install", "--no-statusline")
    world.run("uninstall")
    assert json.loads((world.claude / "settings.json").read_text()) == theirs
    assert [path.read_text() for path in (world.claude / "commands").iterdir()] == [
        "the user's own"
    ]


def test_the_end_of_a_session_syncs(world, history):
    assert send(world, event(world, "SessionEnd")) is None
    assert world.sql("SELECT output FROM responses WHERE key = 'msg_a'") == [(1000,)]


def test_the_start_summary_is_optional_and_for_the_user_alone(world):
    (world.home / "CLAUDE.md").write_text("x" * 4000)
    world.write(reply(i=20_000, o=1000, cwd=str(world.home)), name="last.jsonl")
    start = event(world, "SessionStart", source="startup", session_id="fresh")
    assert send(world, start) is None
    configure(world, "session_summary=on")
    assert send(world, start) == {
        "systemMessage": "Memory files: 4,000 bytes, an estimated 1,000 tokens.\n"
        "Last session here: 1 response, 1,000 output tokens, cache hit rate 0.0%, $0.0750 at list"
        " price. Its first request was 20,000 tokens, leaving 180,000 (window assumed) for work."
    }
    assert send(world, start | {"source": "compact"}) is None


def test_each_budget_warns_once_and_never_blocks(world, monkeypatch):
    make_it_noon(world, monkeypatch)
    configure(world, "budget_context=75\nbudget_session=$1\nbudget_day=3,50\nbudget_month=1,000.00")

    def warnings(name="Stop"):
        answer = send(world, event(world, name, prompt="go on")) or {"systemMessage": ""}
        assert answer.keys() <= {"systemMessage", "terminalSequence"}
        return answer["systemMessage"].splitlines()

    world.write(reply("a", now(), r=149_000))
    assert warnings() == []
    world.run("budget", "--check")
    world.append(reply("b", now(), r=150_000))
    assert warnings() == [
        "tokenbook: context 150k / 200k (75%), window assumed. Consider /compact."
    ]
    assert warnings() == warnings("UserPromptSubmit") == []
    assert "exceeded" in world.run("budget", "--check", code=1).stdout

    world.append(boundary(now(), postTokens=5), reply("c", now(), i=10, o=70_000))
    assert warnings("UserPromptSubmit") == [
        "tokenbook: ≥$1.14 / $1.00 budget this session, at list price."  # a compaction is missing
    ]
    world.write(
        reply("d", now(), o=200_000, session="s2"),
        reply("old", "2020-01-01T00:00:00Z", o=10**8, session="s2"),
        name="s2.jsonl",
    )
    world.append(reply("e", now(), r=160_000))
    assert [text[11:22] for text in warnings()] == ["context 160", "≥$4.19 / $3"]
    assert warnings() == []
    assert [one["exceeded"] for one in world.json("budget", "--session", "s1")["budgets"]] == [
        True,
        True,
        True,
        False,
    ]

    world.run("sync")
    assert line(world, payload(150_000, cost=1.25)).splitlines()[-2:] == [
        "⚠ context 75% used: run /compact",
        "⚠ $1.25 / $1.00 budget this session, ≥$4.19 / $3.50 budget today",
    ]


def test_a_budget_that_cannot_be_judged(world):
    assert "No budget is set" in world.run("budget", "--check").stdout
    world.write(reply(i=10**7, model="mystery"))
    configure(world, "budget_session=1")
    assert "unknown" in world.run("budget", "--check").stdout
    configure(world, "budget_day=1,000")
    assert "thousands separator" in world.run("budget", "--check", code=1).stderr


def test_bare_tokenbook_adds_a_subscribers_limits(world, history):
    assert "limit" not in shown(world, "/tokenbook")
    limits = {"five_hour": {"used_percentage": 24, "resets_at": int(time.time()) + 600}}
    line(world, payload(rate_limits=limits))
    text = shown(world, "/tokenbook")
    assert text.index("Session s1") < text.index("5-hour limit: 24% used")
    assert "24%" not in shown(world, "/tokenbook session")


def test_a_cold_session_that_is_resumed_is_told_the_price(world):
    def cache(**fields):
        return segment(world, "cache", payload(390_000, window=10**6, **fields))

    told = {"source": "resume", "context_tokens": 390_000, "estimated_cache_write_usd": 3.13}
    warm = event(world, "SessionStart", **told, prompt_cache_likely_expired=False)
    assert send(world, warm) is None and cache() is None
    [said] = send(world, warm | {"prompt_cache_likely_expired": True}).values()
    assert "~$3.13 to rebuild it (390k tokens)" in said and "/clear" in said and "\n" not in said
    assert cache() == "cache expired, ~$3.13 to rebuild"
    assert cache(prompt_cache={"warm": True}) == "cache active"
