"""`install` and `uninstall` change what is ours, wherever it came from, and nothing else."""

import json
import os
import shlex
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.status import payload
from tests.support.world import CHECKOUT, posix_only
from tokenbook.core import paths
from tokenbook.setup.commands import hook_command, status_line_command

EVENTS = ("UserPromptSubmit", "Stop", "SessionStart", "SessionEnd")


@pytest.fixture
def settings(world):
    world.claude.mkdir()
    return world.claude / "settings.json"


def wired(line, hook, timeout=30):
    entry = {"type": "command", "command": hook, "timeout": timeout}
    return {
        "statusLine": {"type": "command", "command": line, "refreshInterval": 5},
        "hooks": {name: [{"hooks": [entry]}] for name in EVENTS},
    }


@pytest.mark.parametrize(
    "command",
    [
        "notify-send done; tokenbook hook",
        "true&&/bin/tokenbook hook",
        "tee log | tokenbook hook",
        "date\ntokenbook hook",
        "timeout 5 tokenbook hook",
        "echo tokenbook hook",
        "tokenbook hook >>log",
        'A="$(date)" tokenbook hook',
        "A=1;/bin/tokenbook hook",
        "my-tokenbook hook",
        "' tokenbook hook",
    ],
)
def test_a_users_own_command_is_never_changed(world, settings, command):
    theirs = wired(command.replace("hook", "statusline"), command)
    settings.write_text(before := json.dumps(theirs))
    assert "nothing to change" in world.run("uninstall").stdout
    assert "--force" in world.run("install", code=1).stderr
    world.run("install", "--no-statusline")
    assert json.loads(settings.read_text())["hooks"]["Stop"][0] == theirs["hooks"]["Stop"][0]
    world.run("uninstall")
    assert settings.read_text() == before


@pytest.mark.parametrize("prefix", ["", "TOKENBOOK_HOME='/my data;' ", 'env A="$HOME/x" B= '])
@pytest.mark.parametrize(
    ("line", "hook"),
    [
        ("/Users/pat/v/bin/claude-statusline", "/Users/pat/v/bin/tokenbook hook"),
        (
            'C:/"Pat (x86)/python.exe" -P -m claude_statusline',
            'C:/"Pat (x86)/python.exe" -P -m tokenbook hook',
        ),
        ("/gone/tokenbook statusline", "'C:\\v\\Tokenbook.EXE' hook"),
    ],
)
def test_another_machines_commands_are_renewed_or_removed(world, settings, prefix, line, hook):
    copied = json.dumps({"model": "opus"} | wired(prefix + line, prefix + hook, timeout=99))
    settings.write_text(copied)
    world.run("uninstall")
    assert json.loads(settings.read_text()) == {"model": "opus"}

    settings.write_text(copied)
    world.run("install")
    assert json.loads(settings.read_text()) == {"model": "opus"} | wired(
        prefix + status_line_command(), prefix + hook_command(), timeout=99
    )
    assert "nothing to change" in world.run("install").stdout
    world.run("uninstall")
    assert json.loads(settings.read_text()) == {"model": "opus"}


@posix_only
def test_a_prefix_and_a_portable_path_pass_doctor_and_stay(world, settings, monkeypatch):
    folder = os.path.dirname(sys.executable)
    monkeypatch.setenv("TOOLS", folder)
    typed = (one.replace(folder, "$TOOLS") for one in (status_line_command(), hook_command()))
    settings.write_text(before := json.dumps(wired(*(f"NO_COLOR=1 {one}" for one in typed))))
    assert "runs tokenbook's status line" in world.run("doctor").stdout
    world.run("install")
    assert settings.read_text() == before


def test_a_missing_script_that_may_be_another_tools_comes_back(world, settings):
    settings.write_text(before := '{"statusLine": {"command": "/gone/claude-statusline"}}')
    assert "nothing to change" in world.run("uninstall").stdout
    assert "replacing /gone/claude-statusline" in world.run("install").stdout
    world.run("uninstall")
    assert settings.read_text() == before


@pytest.mark.parametrize("before", ['{"hooks": {}}', '{"hooks": {"Stop": [], "Other": []}}'])
def test_empty_lists_of_hooks_come_back(world, settings, before):
    settings.write_text(before)
    world.run("install")
    world.run("uninstall")
    assert settings.read_text() == before


def test_an_edited_slash_command_is_the_users(world):
    world.run("install")
    world.run("uninstall")
    assert list(world.claude.glob("commands/*")) == [], "add the new text's digest"
    world.run("install")
    edited = world.claude / "commands" / "tokenbook.md"
    edited.write_bytes(text := edited.read_bytes() + b"Answer in French.\n")
    world.run("install")
    world.run("uninstall")
    assert [path.read_bytes() for path in world.claude.glob("commands/*")] == [text]


def test_an_install_with_its_backup_beside_the_settings_is_undone_exactly(world, settings):
    """As version 0.1.0 left it."""
    backup = world.claude / "settings.json.bak.20260101-120000"
    backup.write_bytes(before := b'{ "statusLine":{"command":"theirs"} }\r\n')
    line = "/old/bin/claude-statusline"
    settings.write_text(json.dumps(wired(line, "/old/bin/tokenbook hook")))
    receipt = world.data / "installs" / paths.name_for(str(world.claude))
    receipt.parent.mkdir(parents=True)
    replaced = {"command": "theirs"}
    receipt.write_text(json.dumps({"command": line, "replaced": replaced, "backup": str(backup)}))
    world.run("install")
    world.run("uninstall")
    assert settings.read_bytes() == before


@posix_only
@pytest.mark.parametrize("is_folder", [False, True])
def test_read_only_settings_are_refused_before_anything_is_written(world, settings, is_folder):
    settings.write_text(before := json.dumps(wired("/gone/tokenbook statusline", "tokenbook hook")))
    locked = world.claude if is_folder else settings
    locked.chmod(0o555)
    for command in ("install", "uninstall"):
        assert f"{locked} is read-only" in world.run(command, code=1).stderr
        assert "statusLine" in world.run(command, "--dry-run").stdout
    assert [path for path in world.root.rglob("*") if path.is_file()] == [settings]
    assert settings.read_text() == before
    locked.chmod(0o700)


@posix_only
def test_linked_settings_are_named_and_no_backup_joins_the_dotfiles(world, settings):
    real = world.home / "dotfiles" / "claude.json"
    real.parent.mkdir()
    real.write_text("{ }")
    settings.symlink_to(real)
    for command in ("install", "uninstall"):
        assert f"the file that changes is {real}" in world.run(command).stdout
    assert list(real.parent.iterdir()) == [real] and settings.read_text() == "{ }"
    assert [path.stat().st_mode & 0o777 for path in world.data.glob("backups/*")] == [0o600] * 2


@posix_only
def test_a_moved_virtual_environment_gets_commands_that_run(world, settings):
    old, new = world.root / "old", world.root / "new"
    venv.create(old, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(old)}))
    (packages / "ours.pth").write_text(
        "".join(f"import site; site.addsitedir({one!r})\n" for one in site.getsitepackages())
    )
    for name, text in {
        "claude-statusline": (CHECKOUT / "bin" / "claude-statusline").read_text(),
        "tokenbook": "#!python\nfrom tokenbook.__main__ import main\nmain()",
    }.items():
        (old / "bin" / name).write_text(text.replace("#!python", f"#!{old}/bin/python"))
        (old / "bin" / name).chmod(0o755)
    old.rename(new)
    settings.write_text(
        json.dumps(wired(f"{new}/bin/claude-statusline", f"{new}/bin/tokenbook hook"))
    )
    assert world.run("doctor", code=1).stdout.count("command is gone") == 2

    subprocess.run([new / "bin" / "python", "-m", "tokenbook", "install"], check=True)
    document = json.loads(settings.read_text())
    line, hook = document["statusLine"], document["hooks"]["Stop"][0]["hooks"][0]
    given = json.dumps(payload()).encode()
    assert b"Opus 4.6" in subprocess.check_output(shlex.split(line["command"]), input=given)
    subprocess.run(shlex.split(hook["command"]), input=b"{}", check=True)


@pytest.mark.parametrize("kept", ["statusLine", "hooks"])
def test_a_command_that_is_added_uses_the_ledger_of_those_that_are_there(world, settings, kept):
    prefix = "TOKENBOOK_HOME=/data "
    whole = wired(prefix + status_line_command(), prefix + hook_command())
    settings.write_text(json.dumps({kept: whole[kept]}))
    world.run("install")
    assert json.loads(settings.read_text()) == whole
