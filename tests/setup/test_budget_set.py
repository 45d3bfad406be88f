"""`budget set`, and what `install` does for it in each agent."""

import json
import os
import time

import pytest

from tests.support import agents
from tests.support.hooks import event, make_it_noon, now, send
from tests.support.lines import prompt, reply
from tests.support.status import configure, payload, segment

CONFIG = '# mine\r\nmodel = "gpt-5.5"  # the good one\r\n\r\n[tui]\r\nanimations = false\r\n'
HOOKS = '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"theirs"}]}]}}'
TUI = '{\n  // mine\n  "theme": "dark",\n}\n'


def events(path):
    return set(json.loads(path.read_text()).get("hooks", ()))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def others(world):
    texts = {".codex/config.toml": CONFIG, ".codex/hooks.json": HOOKS}
    for name, text in (texts | {".config/opencode/tui.jsonc": TUI}).items():
        world.write_at_home(name, text.encode())


@pytest.mark.parametrize("way", ["install", "plugin"])
def test_a_hook_between_tools_is_there_only_while_a_budget_needs_it(world, way):
    world.claude.mkdir()
    path = world.claude / "settings.json"
    path.write_text(
        '{ "enabledPlugins":{"tokenbook@tokenbook":true} }' if way == "plugin" else "{}"
    )
    if way == "install":
        world.run("install")
    before, usual = path.read_bytes(), events(path)
    for words, needed in (
        ("set cold=1 --stop", set()),
        ("set day=5", {"PostToolBatch"}),
        ("set subagents=3", {"PostToolBatch", "PreToolUse"}),
        ("unset subagents", {"PostToolBatch"}),
    ):
        assert "until you run" not in world.run("budget", *words.split()).stdout
        assert events(path) - usual == needed
    world.run("budget", "unset")
    assert path.read_bytes() == before and not (world.data / "budgets.json").exists()


def test_unset_removes_that_hook_after_the_plugin_has_gone(world):
    world.claude.mkdir()
    path = world.claude / "settings.json"
    path.write_text('{"enabledPlugins": {"tokenbook@tokenbook": true}}')
    world.run("budget", "set", "day=5")
    path.write_text(path.read_text().replace("true", "false"))
    world.run("budget", "unset")
    assert not events(path)


def test_a_plugin_of_one_project_halts_nothing_in_the_others(world):
    world.claude.mkdir()
    (path := world.claude / "settings.json").write_text("{}")
    enabled = b'{"enabledPlugins": {"tokenbook@tokenbook": true}}'
    world.write_at_home("shop/.claude/settings.json", enabled)
    world.env["CLAUDE_PROJECT_DIR"] = str(world.home / "shop")
    said = " ".join(world.run("budget", "set", "day=5", "--stop").stdout.split())
    assert "only in this project, and not while a prompt runs" in said
    assert path.read_text() == "{}"


def test_a_budget_in_a_file_gets_that_hook_from_install(world):
    world.run("install")
    configure(world, "budget_day=5")
    assert "checks no budget while a prompt runs" in world.run("doctor").stdout
    world.run("install")
    assert "PostToolBatch" in events(world.claude / "settings.json")
    assert "still warns" in world.run("budget", "unset", "day").stdout
    world.run("uninstall")
    assert not (world.claude / "settings.json").exists()


def test_without_hooks_it_says_so_and_edits_no_settings(world):
    assert "until you run: tokenbook install" in world.run("budget", "set", "day=5").stdout
    assert not world.claude.exists()


@pytest.mark.parametrize(
    "words",
    [
        "Prompt=$2.50 five-hour=90%",
        "prompt = 2,50, 5h=0.9",
        "prompt=2.5,five_hour=90",
        "prompt: 2.50 USD; five_hour: 90 %",
    ],
)
def test_amounts_as_people_type_them(world, words):
    world.run("budget", "set", *words.split())
    found = [(one["name"], one["limit"]) for one in world.json("budget")["budgets"]]
    assert found == [("prompt", 2.5), ("five_hour", 0.9)]


@pytest.mark.parametrize(
    "words", ["day", "dya=1", "day=1,000", "day=0", "day=nan", "subagents=1.5", "context=50 --stop"]
)
def test_a_bad_amount_changes_nothing(world, words):
    world.run("budget", "set", "week=5", *words.split(), code=2)
    assert not (world.data / "budgets.json").exists()


def test_amounts_are_suggested_and_tried_on_the_last_30_days(world):
    assert "too little to suggest" in world.run("budget").stdout
    for number in range(12):  # on each of 12 days, one prompt of $0.30 more than the one before
        at = now(86_400 * (number + 1))
        lines = prompt(at=at, promptId=f"p{number}"), reply(number, at, o=20_000 * (number + 1))
        world.append(*lines)
    world.append(prompt(promptId="old"), reply("old", now(86_400 * 40), o=10**7))
    assert "tokenbook budget set prompt=10 day=10 --stop" in world.run("budget").stdout
    world.run("budget", "set", "prompt=2.9", "day=1", "subagents=0", "cold=1")
    records = [one["last_30_days"] for one in world.json("budget")["budgets"]]
    assert [(one["reached"], one["out_of"]) for one in records] == [
        (3, 12),
        (0, 12),
        (9, 12),
        (0, 12),
    ]


def test_a_new_budget_counts_every_agent_and_an_old_one_says_which_it_leaves_out(
    world, monkeypatch
):
    make_it_noon(world, monkeypatch)
    world.write(reply(at=now(), o=1000))  # $0.015
    used = agents.count((1000, 400, 100), at=now())  # $0.0062
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), used)
    configure(world, "budget_day=0.02")
    world.run("budget", "set", "day=0.02")
    data = world.json("budget")
    assert [(one["counts"], round(one["used"], 4)) for one in data["budgets"]] == [
        ("all", 0.0212),
        ("claude", 0.015),
    ]
    assert any("leave out Codex" in note for note in data["notes"])
    world.run("sync")
    assert segment(world, "budget", payload(cost=0)).endswith("budget today for all agents")
    configure(world, "budget_session=1")
    [session] = world.by("session", "--source", "codex")
    assert world.json("budget", "--session", session)["budgets"][-1]["used"] is None


def test_install_sets_up_the_agents_that_are_here_and_uninstall_restores_them(world, others):
    before = files_in(world.home)
    said = world.run("install").stdout
    assert "Hooks need review" in said and "--experimental" in said and "Claude" not in said
    assert not world.claude.exists()
    assert (world.home / ".codex/config.toml").read_bytes() == CONFIG.encode()
    assert "have not trusted" in world.run("doctor").stdout
    world.run("install", "--experimental")
    assert world.run("install").stdout.count("nothing to change") == 2
    said = world.run("budget", "set", "prompt=1", "--stop").stdout
    assert "Codex CLI cannot halt a running turn" in said and "Hooks need review" in said
    assert "have not trusted" in world.run("doctor", code=1).stdout
    assert "PreToolUse" in events(world.home / ".codex/hooks.json")
    world.run("uninstall")
    assert files_in(world.home) == before


def test_uninstall_keeps_the_comments_that_were_added_since(world, others):
    before = files_in(world.home)
    world.run("install", "--experimental")
    for name, comment in (
        (".codex/config.toml", b"# new\r\n"),
        (".config/opencode/tui.jsonc", b"// new\n"),
    ):
        path = world.home / name
        path.write_bytes(comment + path.read_bytes())
        before[path] = comment + before[path]
    world.run("uninstall")
    assert files_in(world.home) == before


def test_doctor_sees_that_codex_works_without_a_hook_that_it_once_trusted(world, others):
    world.run("install")
    hooks = world.home / ".codex/hooks.json"
    os.utime(hooks, (time.time() - 60,) * 2)
    places = ("user_prompt_submit:0:0", "stop:1:0")
    trust = "".join(f'[hooks.state."hooks.json:{one}"]\ntrusted_hash = "old"\n' for one in places)
    world.write_at_home(".codex/config.toml", trust.encode())
    assert "Codex CLI runs" in world.run("doctor").stdout
    world.write_at_home(agents.ROLLOUT, agents.meta())
    assert "Codex has worked since" in world.run("doctor").stdout
    send(world, event(world, prompt="go"), "", "codex")
    assert "Codex CLI runs" in world.run("doctor").stdout


def test_npm_settings_of_the_users_own_stay(world, others):
    path = world.home / ".config/opencode/.npmrc"
    world.run("install")
    assert "fetch-retries=0" in path.read_text()
    path.write_text(mine := path.read_text() + "registry=mine\n")
    world.run("install"), world.run("uninstall")
    assert path.read_text() == mine


def test_codex_gets_none_of_the_keys_that_would_let_it_go_on(world, monkeypatch):
    make_it_noon(world, monkeypatch)
    used = agents.count((1000, 400, 100), at=now())
    path = world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), used)
    world.run("budget", "set", "day=0.001", "--stop")

    def answer(name):
        return send(world, event(world, name, transcript_path=str(path), prompt="go"), "", "codex")

    refusal, hold = answer("PreToolUse"), answer("UserPromptSubmit")
    assert list(refusal) == ["hookSpecificOutput"] and list(hold) == ["decision", "reason"]
    assert refusal["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize(("minutes_ago", "is_held"), [(1, True), (20, False)])
def test_a_limit_in_codexs_log_stops_codex_alone_while_it_is_fresh(world, minutes_ago, is_held):
    used = agents.count((1000, 400, 100), at=now(60 * minutes_ago))
    window = {"used_percent": 95.0, "window_minutes": 300, "resets_at": int(time.time()) + 3600}
    used["payload"]["rate_limits"] = {"primary": window}
    path = world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), used)
    world.run("budget", "set", "five_hour=90%", "--stop")
    answer = send(world, event(world, transcript_path=str(path), prompt="go"), "", "codex")
    assert ("95% of the 5-hour limit" in str(answer)) is is_held
    assert send(world, event(world, prompt="go", session_id="of Claude Code")) is None
