"""The shell commands by which Claude Code runs us."""

import os
import shlex
import shutil
import sys
import sysconfig

from tokenbook.core import files

STATUS_LINE = "claude-statusline"


def own_script(name: str) -> str | None:
    """This installation's script of that name, if the system can start it."""
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        path = os.path.join(sysconfig.get_path("scripts", scheme), name)
        if _is_our_script(path):
            # Windows has no #! lines, and elsewhere a space in one breaks it.
            return path if os.name == "posix" and " " not in sys.executable else None
    return None


def _words(script: str, module: str) -> list[str]:
    """By absolute path: the client's PATH may lack us, or have another tool's script first."""
    path = own_script(script)
    words = [path] if path else [sys.executable, "-P", "-m", module]
    return [word.replace(os.sep, "/") for word in words]


def status_line_words() -> list[str]:
    return _words(STATUS_LINE, "claude_statusline")


def status_line_command() -> str:
    return shlex.join(status_line_words())


def hook_command() -> str:
    return shlex.join([*_words("tokenbook", "tokenbook"), "hook"])


def runs_our_status_line(command: str) -> bool:
    """Whether it starts this or any other installation of tokenbook's status line."""
    try:
        program, *args = shlex.split(command)
    except ValueError:
        return False
    path = shutil.which(os.path.expanduser(program))
    if command == status_line_command():
        return True
    if args[-2:] == ["-m", "claude_statusline"]:
        return path == sys.executable
    is_tokenbook = os.path.basename(program).removesuffix(".exe") == "tokenbook"
    return bool(path) and (args == ["statusline"] if is_tokenbook else _is_our_script(path or ""))


def _is_our_script(path: str) -> bool:
    return b"from tokenbook." in (files.read(path, 4096) or b"")
