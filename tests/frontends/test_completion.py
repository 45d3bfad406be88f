import os
import shutil
import subprocess
import sys

import pytest

from tests.support.world import posix_only

pytestmark = posix_only

# How to ask each shell what it would offer for the line in $LINE.
SHELLS = {
    "bash": """eval "$(tokenbook completion bash)"
        read -ra COMP_WORDS <<< "$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p tokenbook | sed 's/.*-F \\([^ ]*\\).*/\\1/') tokenbook
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "fish": 'tokenbook completion fish | source; complete -C "$LINE"',
}


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("me", ["merge"]),
        ("trial r", ["report", "run"]),
        ("daily --sou", ["--source"]),
        ("daily --source c", ["claude", "cline", "codex", "copilot"]),
        ("usage --by ma", ["machine"]),
    ],
)
def test_a_shell_completes(world, shell, typed, offered):
    assert offers(shell, typed) == offered
    assert not world.data.exists()


def test_a_second_key_completes():
    """Not in fish, where Click's script cuts a value at its comma."""
    assert offers("bash", "usage --by day,ma") == ["day,machine"]


def offers(shell, typed):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "LINE": f"tokenbook {typed}"}
    run = subprocess.run([shell, "-c", SHELLS[shell]], env=env, capture_output=True, timeout=60)
    assert run.stderr == b""
    return sorted(line.split()[0] for line in run.stdout.decode().splitlines())
