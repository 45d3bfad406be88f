import json
import subprocess

import pytest

from tests.support.status import configure, payload
from tests.support.world import posix_only

THEIRS = (
    '{\r\n\t"model": "opús",\r\n'
    '\t"statusLine": {"type": "command", "command": "theirs", "padding": 2}\r\n}'
)


@pytest.fixture
def settings(world):
    world.claude.mkdir()
    return world.claude / "settings.json"


def snapshot(world):
    return {path: path.read_bytes() for path in world.root.rglob("*") if path.is_file()}


@posix_only
def test_the_installed_command_works_with_no_path_and_installing_is_idempotent(world, settings):
    world.run("install")
    command = json.loads(settings.read_text())["statusLine"]["command"]
    shown = subprocess.run(
        command,
        shell=True,
        env=world.env,
        input=json.dumps(payload()).encode(),
        capture_output=True,
    )
    assert b"context 26% used" in shown.stdout
    before = snapshot(world)
    assert "nothing to change" in world.run("install").stdout
    assert snapshot(world) == before
    world.run("uninstall")
    assert not settings.exists()


@pytest.mark.parametrize("chosen", ["--segments cache,today", "--segments=cache"])
def test_the_users_choice_of_segments_stays(world, settings, chosen):
    line = {"type": "command", "command": f"/gone/tokenbook statusline {chosen}"}
    settings.write_text(json.dumps({"statusLine": line}))
    world.run("install")
    command = json.loads(settings.read_text())["statusLine"]["command"]
    assert command.endswith(f"statusline {chosen}") and "/gone" not in command
    assert "nothing to change" in world.run("install").stdout
    assert "runs tokenbook's status line" in world.run("doctor", code=None).stdout


def test_another_tools_line_is_replaced_only_by_force_and_comes_back(world, settings):
    settings.write_bytes(THEIRS.encode("utf-8-sig"))
    before = snapshot(world)
    assert "--force" in world.run("install", code=1).stderr
    assert "replacing theirs" in world.run("install", "--force", "--dry-run").stdout
    world.run("uninstall")
    assert snapshot(world) == before

    world.run("install", "--force")
    document = json.loads(settings.read_bytes())
    assert (document["model"], document["statusLine"]["padding"]) == ("opús", 2)
    assert '\r\n\t"model": "opús"' in settings.read_bytes().decode()
    assert [path.read_bytes() for path in world.data.glob("backups/*")] == [before[settings]]
    world.run("uninstall")
    assert settings.read_bytes() == before[settings]


def test_uninstall_keeps_what_the_user_changed_since(world, settings):
    settings.write_text(THEIRS, encoding="utf-8")
    world.run("install", "--force")
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | {"theme": "dark"}))
    world.run("uninstall")
    assert json.loads(settings.read_bytes()) == json.loads(THEIRS) | {"theme": "dark"}


@pytest.mark.parametrize(
    "text",
    [
        *(b'{"a": 1,}', b"[]", b"// note\n{}", b'{"a": 1, "a": 2}', b'{"\xe9": 1}'),
        *(b'{"a": 1e999}', b'{"a": NaN}', b'{"a":' * 600 + b"1" + b"}" * 600),
    ],
    ids=lambda text: repr(text[:16]),
)
def test_settings_that_cannot_be_parsed_are_left_untouched(world, settings, text):
    settings.write_bytes(text)
    for command in (["install", "--force"], ["uninstall"], ["doctor", "--fix"]):
        assert "cannot parse" in world.run(*command, code=1).output
    assert snapshot(world) == {settings: text}


@posix_only
def test_a_link_stays_a_link_and_the_mode_is_kept(world, settings):
    real = world.home / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    settings.symlink_to(real)
    world.run("install")
    assert settings.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert "statusLine" in json.loads(real.read_text())


def test_hooks_alone_can_be_uninstalled(world, settings):
    world.run("install", "--no-statusline")
    assert "remove tokenbook's hooks" in world.run("uninstall").stdout
    assert not settings.exists()


@pytest.mark.parametrize("command", ["\ud800", "~\0", "' x"], ids=ascii)
def test_any_command_can_be_replaced_and_comes_back(world, settings, command):
    hooks = {"Stop": [{"hooks": [{"command": "/gone/tokenbook hook"}]}]}
    settings.write_text(json.dumps({"statusLine": {"command": command}, "hooks": hooks}))
    assert "the hooks' command is gone" in world.run("doctor", code=1).stdout
    world.run("install", "--force")
    world.run("uninstall")
    assert json.loads(settings.read_bytes()) == {"statusLine": {"command": command}}


def findings(world, code):
    checks = json.loads(world.run("doctor", "--json", code=code).stdout)["checks"]
    return [(one["finding"], one["fix"]) for one in checks if one["status"] != "ok"]


def test_doctor_names_each_fix_and_fix_makes_it(world):
    world.write()
    assert [fix for _, fix in findings(world, 1)] == ["tokenbook install"] * 2
    assert "✓" in world.run("doctor", "--fix").stdout
    assert findings(world, 0) == []
    world.run("doctor", "--force", code=2)

    configure(world, "show_cots=false\ntps_window=0\nsegments=modle")
    (world.home / ".claude").mkdir()
    (world.home / ".claude/settings.local.json").write_text(THEIRS, encoding="utf-8")
    assert [fix for _, fix in findings(world, 0)] == [
        "remove that statusLine",
        "did you mean show_cost?",
        "edit that line",
        "did you mean model?",
    ]


def test_doctor_finds_a_damaged_ledger_and_bad_prices(world):
    world.write()
    world.run("install")
    world.write_prices("nonsense")
    world.ledger.write_bytes(b"junk" * 999)
    ledger, prices = (finding for finding, _ in findings(world, 1))
    assert "Rename it" in ledger and "prices.toml" in prices


def test_explain_shows_each_segment_with_its_inputs_and_records_nothing(world):
    given = json.dumps(payload(model={"display_name": "\x1b[31m\u202e"}))
    text = world.run("explain", stdin=given).stdout
    assert "context: context 26% used (52k of 200k)" in text and "used: 52,000" in text
    assert "cost.total_cost_usd = 0.42" in text and "pr.number = absent" in text
    assert "mi: room score 0.87 (1 = empty) (not chosen" in text and "\u202e" not in text
    assert snapshot(world) == {}
    assert "JSON object" in world.run("explain", stdin="[]", code=1).stderr
