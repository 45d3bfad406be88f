import shutil
import subprocess

import pytest

from tests.support.world import CHECKOUT, posix_only
from tokenbook.setup.commands import runs_our_status_line
from tokenbook.setup.hooks import own_command
from tokenbook.setup.shell import shell_command


@posix_only
@pytest.mark.parametrize(
    ("program", "written"),
    [
        ("C:/PROGRA~1/Zoë/python.exe", "C:/PROGRA~1/Zoë/python.exe"),
        ("C:/Users/Pat O'Neil/python.exe", 'C:/"Users/Pat O\'Neil/python.exe"'),
        ("d:/a$b (x86)/python.exe", "d:/'a$b (x86)/python.exe'"),
        ("/opt/my tools/python", "'/opt/my tools/python'"),
    ],
)
def test_a_windows_command_never_starts_with_a_quote(program, written):
    command = shell_command([program, "-m", "tokenbook", "hook"])
    assert command == f"{written} -m tokenbook hook"
    split = subprocess.run(f"printf '%s\\n' {command}", shell=True, capture_output=True).stdout
    assert split.decode().splitlines() == [program, "-m", "tokenbook", "hook"]
    assert own_command({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}) == command


@posix_only
def test_the_batch_file_is_known_as_ours(world):
    shutil.copy(CHECKOUT / "bin" / "claude-statusline.cmd", "ours.cmd")
    (world.home / "theirs.cmd").write_text("@node statusline.js")
    for path in world.home.iterdir():
        path.chmod(0o755)
    assert runs_our_status_line("./ours.cmd") and not runs_our_status_line("./theirs.cmd")
