"""The shell commands by which Claude Code runs us."""

import os
import re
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


def shell_command(words: list[str]) -> str:
    """On Windows the shell is Git Bash or PowerShell, where a leading quote makes a mere string."""
    drive, rest = words[0][:3], words[0][3:]
    if not re.fullmatch("[A-Za-z]:/", drive):
        return shlex.join(words)
    if re.search(r"[^\w./~-]", rest):
        rest = shlex.quote(rest) if re.search("[$`]", rest) else f'"{rest}"'
    return f"{drive}{rest} {shlex.join(words[1:])}".rstrip()


def status_line_words() -> list[str]:
    return _words(STATUS_LINE, "claude_statusline")


def status_line_command() -> str:
    return shell_command(status_line_words())


def hook_command() -> str:
    return shell_command([*_words("tokenbook", "tokenbook"), "hook"])


def runs_our_status_line(command: str) -> bool:
    """Whether it starts this or any other installation of tokenbook's status line."""
    path, args = program_and_args(command)
    if command == status_line_command():
        return True
    if path is None:
        return False
    if args[-2:] == ["-m", "claude_statusline"]:
        return os.path.normcase(path) == os.path.normcase(sys.executable)
    is_tokenbook = os.path.basename(os.path.normcase(path)).removesuffix(".exe") == "tokenbook"
    return args == ["statusline"] if is_tokenbook else _is_our_script(path)


def program_and_args(command: str) -> tuple[str | None, list[str]]:
    """The program's path is None if the shell would not find it."""
    try:
        program, *args = shlex.split(command)
        return shutil.which(os.path.expanduser(program)), args
    except ValueError:
        return None, []


def _is_our_script(path: str) -> bool:
    start = files.read(path, 4096) or b""
    return b"from tokenbook." in start or b'tokenbook.exe" statusline' in start
