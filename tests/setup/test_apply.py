"""`apply` changes one setting where it takes effect, and takes back only that."""

import json
import subprocess
import tomllib

import pytest

from tests.support import agents
from tests.support.advice import OPUS, advice, growing, session, with_idle_tools
from tests.support.lines import reply
from tests.support.world import posix_only

MINE = (
    '\ufeff{\r\n\t"theme":"dark" ,\r\n\t"permissions": {"deny": ["WebFetch"]},\r\n\t"n": 1e3\r\n}'
)
WINDOW = 133_000


@pytest.fixture
def settings(world):
    world.claude.mkdir(exist_ok=True)
    return world.claude / "settings.json"


@pytest.fixture
def project(world, monkeypatch):
    (folder := world.root / "shop" / ".claude").mkdir(parents=True)
    monkeypatch.chdir(folder.parent)
    return folder


def long_session(world, **fields):
    session(world, 0, growing(), **fields)
    assert advice(world)["compact_at"]["settings"] == {"autoCompactWindow": WINDOW}


def read(path):
    return json.loads(path.read_text("utf-8-sig"))


def test_the_change_is_shown_made_and_taken_back_byte_for_byte(world, settings):
    with_idle_tools(world)
    settings.write_bytes(MINE.encode())
    shown = world.run("apply", "unused_tools", "--dry-run").stdout
    assert '+ "permissions": {"deny": ["WebFetch", "ListAgents", "Workflow"]},' in shown
    world.run("apply", "unused_tools", stdin="n\n")
    assert settings.read_bytes() == MINE.encode() and not world.json("advise")["applied"]
    world.run("apply", "Unused-Tools", stdin="y\n")
    added = MINE.replace('"WebFetch"', '"WebFetch", "ListAgents", "Workflow"')
    assert settings.read_bytes() == added.encode()
    found = world.json("advise")
    assert [one["code"] for one in found["applied"]] == ["unused_tools"] and not found["advice"]
    assert "no change is needed" in world.run("apply", "unused_tools", "--yes").stdout
    world.run("apply", "--undo", "unused_tools", "--dry-run")
    assert settings.read_bytes() == added.encode()
    world.run("apply", "--undo", "unused_tools")
    assert settings.read_bytes() == MINE.encode() and "unused_tools" in advice(world)


def test_undo_keeps_later_edits_and_a_value_that_the_user_has_changed(world, settings):
    with_idle_tools(world)
    session(world, 11, growing(), ("Bash", "Workflow", "ListAgents"))
    settings.write_text('{"autoCompactWindow": 5e5}')
    world.run("apply", "unused_tools", "compact_at", "-y")
    edited = settings.read_text().replace('"Workflow"', '"Workflow", "Mine"')
    settings.write_text(edited.replace("{", '{"new": 1, ', 1))
    world.run("apply", "--undo", "--yes")
    expected = '{"new": 1, "autoCompactWindow": 5e5, "permissions": {"deny": ["Mine"]}}'
    assert settings.read_text() == expected
    world.run("apply", "compact_at", "-y")
    settings.write_text('{"autoCompactWindow": 400000}')
    assert "changed since, so it stays" in world.run("apply", "--undo", "compact_at").stdout
    assert read(settings) == {"autoCompactWindow": 400_000} and not world.json("advise")["applied"]


@pytest.mark.parametrize("order", [("main_model", "compact_at"), ("compact_at", "main_model")])
def test_a_file_that_we_made_goes_again_in_any_order(world, settings, order):
    long_session(world, model=OPUS)
    world.run("apply", "main_model", "compact_at", "-y")
    assert read(settings) == {"model": "sonnet", "autoCompactWindow": WINDOW}
    for code in order:
        world.run("apply", "--undo", code)
    assert not settings.exists()


def test_a_bare_yes_makes_no_trade_off_and_no_answer_makes_nothing(world, settings):
    world.write(*(reply(n, 600 * n, w=100_000, model=OPUS) for n in range(3)))
    world.run("apply", stdin="", code=1)
    assert not settings.exists()
    assert "To make it: tokenbook apply main_model" in world.run("apply", "--yes").stdout
    assert read(settings) == {"promptCacheTtl": "1h"}
    world.run("apply", stdin="y\n")
    assert read(settings) == {"promptCacheTtl": "1h", "model": "sonnet"}


def test_what_would_override_it_in_the_same_file_is_changed_too(world, settings):
    long_session(world, model=OPUS)
    before = {
        "modelSettings": {OPUS: {"autoCompactWindow": 900_000}, "other": {"autoCompactWindow": 1}},
        "env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "800000"},
    }
    settings.write_text(json.dumps(before))
    world.run("apply", "compact_at", "-y")
    assert read(settings) == {
        "modelSettings": {OPUS: {"autoCompactWindow": WINDOW}, "other": {"autoCompactWindow": 1}},
        "env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(WINDOW)},
        "autoCompactWindow": WINDOW,
    }


@pytest.mark.parametrize(
    ("name", "text", "variables", "cause"),
    [
        ("managed/managed-settings.json", '{"autoCompactWindow": 9e5}', {}, "managed-settings"),
        ("managed/managed-settings.d/a.json", '{"autoCompactEnabled": false}', {}, "a.json"),
        ("shop/.claude/settings.local.json", '{"autoCompactWindow": 900000}', {}, "add --project"),
        ("other", "", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "900000"}, "Unset it"),
        ("claude/settings.json", '{"autoCompactEnabled": false}', {}, "autoCompactEnabled in"),
        ("claude/settings.json", '{"a": 1,}', {}, "left untouched"),
        ("claude/settings.json", '{"autoCompactWindow": {}}', {}, "not a single value"),
        ("claude/settings.json", '{"a": "\udcff"}', {}, "left untouched"),
    ],
)
def test_a_change_that_cannot_work_is_refused(
    world, settings, project, name, text, variables, cause
):
    long_session(world)
    (file := world.root / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data := text.encode(errors="surrogateescape"))
    assert cause in world.run("apply", "compact_at", "-y", code=1, **variables).stderr
    assert file.read_bytes() == data and (file == settings or not settings.exists())
    assert not world.json("advise")["applied"]


@posix_only
def test_a_read_only_file_is_refused_and_a_link_stays_a_link(world, settings):
    long_session(world)
    (real := world.root / "dotfiles.json").write_text("{}\n")
    settings.symlink_to(real)
    real.chmod(0o444)
    assert "read-only" in world.run("apply", "compact_at", "-y", code=1).stderr
    real.chmod(0o640)
    assert "is a link" in world.run("apply", "compact_at", "-y").stdout
    assert settings.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert read(real) == {"autoCompactWindow": WINDOW}


def test_a_project_gets_it_in_the_file_that_counts(world, settings, project):
    long_session(world, model=OPUS)
    (project / "settings.local.json").write_text('{"model": "opus"}')
    world.run("apply", "compact_at", "main_model", "--project", "-y")
    assert read(project / "settings.json") == {"autoCompactWindow": WINDOW}
    assert read(project / "settings.local.json") == {"model": "sonnet"}
    assert not settings.exists() and not advice(world)


@pytest.mark.parametrize(
    "entry",
    [
        {"autoCompactWindow": 120_000},
        {"modelSettings": {"claude-sonnet-4-6": {"autoCompactWindow": WINDOW}}},
        {"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"}},
    ],
)
def test_a_change_made_by_hand_is_not_advised_again(world, settings, entry):
    long_session(world)
    settings.write_text(json.dumps(entry))
    assert "compact_at" not in advice(world)
    settings.write_text(json.dumps(entry | {"autoCompactEnabled": False}))
    assert "compact_at" in advice(world)


def test_every_code_is_checked_before_anything_is_changed(world, settings):
    long_session(world)
    assert "The codes are: compact_at" in world.run("apply", "compact_at", "x", "-y", code=2).stderr
    assert "not advised" in world.run("apply", "long_pauses", code=2).stderr
    assert "was not applied" in world.run("apply", "--undo", "compact_at", code=2).stderr
    assert not settings.exists()


def test_a_colleagues_history_changes_no_setting_of_mine(world, settings):
    ann = world.other("ann")
    session(ann, 0, growing())
    world.run("merge", ann.dump())
    assert advice(world)["compact_at"]["apply_command"] is None
    assert "not this machine's own" in world.run("apply", "compact_at", "-y", code=2).stderr


def test_codex_keeps_its_comments_and_a_project_must_be_trusted(world, project):
    lines = (
        agents.meta(),
        agents.tier("priority"),
        agents.turn(),
        agents.record("a", (90_000, 0, 9)),
    )
    world.write_at_home(".codex/sessions/rollout-a.jsonl", *lines)
    (config := world.home / ".codex/config.toml").write_text(mine := "# mine\n[tui]\nx = 1 # why\n")
    assert "trust this project" in world.run("apply", "fast_mode", "--project", "-y", code=1).stderr
    world.run("apply", "--yes")
    assert tomllib.loads(config.read_text()) == {"service_tier": "default", "tui": {"x": 1}}
    assert config.read_text().endswith(mine) and "fast_mode" not in advice(world)
    world.run("apply", "--undo", "--yes")
    assert config.read_text() == mine


def test_a_damaged_record_stops_changes_and_no_report(world, settings):
    long_session(world)
    (world.data / "applied.json").write_text("[{")
    assert "is damaged" in world.run("advise").stderr
    assert "is damaged" in world.run("apply", "compact_at", "-y", code=1).stderr
    assert not settings.exists()


def test_the_undo_command_takes_back_its_own_change_alone(world, settings, project):
    session(world, 0, growing(), model=OPUS)
    world.run("apply", "main_model", "--yes", "--project")
    (own := project / "settings.json").write_text("{}")
    world.run("apply", "main_model", "--yes")
    own.write_text('{"model": "sonnet"}')
    first, second = (one["undo_command"] for one in world.json("advise")["applied"])
    assert first == f"{second} --project"
    world.run(*first.split()[1:])
    assert not own.exists() and read(settings) == {"model": "sonnet"}


@pytest.mark.parametrize(
    ("code", "entry"),
    [
        ("main_model", {"model": "claude-haiku-5-5"}),
        ("effort", {"modelSettings": {OPUS: {"effortLevel": "low"}}}),
        ("effort", {"maxEffortLevel": "medium"}),
    ],
)
def test_a_setting_that_goes_further_is_not_raised(world, settings, code, entry):
    thinking = {"output_tokens_details": {"thinking_tokens": 9000}}
    session(world, 0, [{"i": 10, "o": 10_000, "more": thinking}], model=OPUS, effort="high")
    assert code in advice(world)
    settings.write_text(json.dumps(entry))
    world.run("apply", code, "--yes")
    assert code not in advice(world) and read(settings) == entry


def test_of_a_key_that_is_there_twice_the_last_is_in_force(world, settings):
    session(world, 0, growing(), model=OPUS)
    settings.write_text('{"model": "opus", "model": "sonnet"}')
    assert "main_model" not in advice(world)


@posix_only
def test_a_pipe_that_never_answers_is_not_waited_for(world, settings):
    with_idle_tools(world)
    with world.start("apply", stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 1 and not settings.exists()
