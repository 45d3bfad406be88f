"""The shell commands by which Claude Code runs us: what we write, and how we know them again."""

import os
import shlex
import sys
import sysconfig

from tokenbook.core import files
from tokenbook.setup.shell import Call, interpreter, parse_call, shell_command

STATUS_LINE = "claude-statusline"


def own_script(name: str) -> str | None:
    """This installation's script of that name, if the system can start it."""
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        path = os.path.join(sysconfig.get_path("scripts", scheme), name)
        if _is_our_script(path):
            # Windows has no #! lines, and elsewhere a space in one breaks it.
            can_start = os.name == "posix" and " " not in sys.executable
            return path if can_start and _starts_this_python(path) else None
    return None


def _starts_this_python(script: str) -> bool:
    """After a virtual environment is moved or copied, its scripts still name the old place."""
    python = interpreter(script)
    if not (python and os.path.exists(python) and os.access(script, os.X_OK)):
        return False
    return os.path.samefile(os.path.dirname(python), os.path.dirname(sys.executable))


def _words(script: str, module: str) -> list[str]:
    """By absolute path: Claude Code's PATH may lack us, or have another tool's script first."""
    path = own_script(script)
    words = [path] if path else [sys.executable, "-P", "-m", module]
    return [word.replace(os.sep, "/") for word in words]


def status_line_words() -> list[str]:
    return _words(STATUS_LINE, "claude_statusline")


def status_line_command() -> str:
    return shell_command(status_line_words())


def tokenbook_words(*args: str) -> list[str]:
    return [*_words("tokenbook", "tokenbook"), *args]


def hook_command(*options: str) -> str:
    return shell_command(tokenbook_words("hook", *options))


def mcp_words() -> list[str]:
    return tokenbook_words("mcp")


def _own_call(command: str) -> Call | None:
    """Without the `--segments` that the user may have added to our status line."""
    call = parse_call(command)
    return call and call._replace(args=call.args[: len(call.args) - len(_segment_words(command))])


def _segment_words(command: str) -> list[str]:
    args = call.args if (call := parse_call(command)) else []
    starts = (n for n, word in enumerate(args) if word.partition("=")[0] == "--segments")
    return args[next(starts, len(args)) :]


def renewed_status_line(present: str) -> str:
    """This installation's command, with the user's variables and choice of segments."""
    chosen = shlex.join(_segment_words(present))
    return renewed(present, f"{status_line_command()} {chosen}".rstrip())


def renewed(present: str, wanted: str) -> str:
    """`wanted`, after the variables that the user put before our `present` command."""
    old, new = parse_call(present), parse_call(wanted)
    if old is None or new is None:
        return wanted
    # A path that is spelled with ~ or $HOME suits more machines than ours would.
    is_same = "/" in old.program and (old.path, old.args) == (new.path, new.args)
    return present if is_same and old.path else old.prefix + wanted


def can_start(command: str) -> bool:
    call = parse_call(command)
    return call is not None and call.can_start


def is_our_hook(command: str) -> bool:
    """Whether it is our hook and nothing more, from any installation on any machine."""
    return _tokenbook_args(command) in (["hook"], ["hook", "--agent", "codex"])


def is_our_mcp_server(command: str) -> bool:
    return _tokenbook_args(command) == ["mcp"]


def runs_our_status_line(command: str) -> bool:
    """Whether it is the status line of this or any other installation, and nothing more."""
    if (call := _own_call(command)) is None:
        return False
    # context-stats has a script and a module of the same names, but does not write -P.
    if call.args == ["-P", "-m", "claude_statusline"] or _tokenbook_args(command) == ["statusline"]:
        return True
    if (path := call.path) is None:
        return False
    if call.args == ["-m", "claude_statusline"]:
        return os.path.normcase(path) == os.path.normcase(sys.executable)
    return not call.args and call.name != "tokenbook" and _is_our_script(path)


def hook_beside(status_line: str) -> str | None:
    """The hook of the installation that this status line is from, if that is not this one."""
    call = _own_call(status_line)
    if not (call and call.path and runs_our_status_line(status_line)):
        return None
    if [call.program, *call.args] == status_line_words() and not call.prefix:
        return None
    if call.name == "tokenbook":
        return call.prefix + shell_command([call.path, "hook"])
    python = call.path if call.args else interpreter(call.path)
    return python and call.prefix + shell_command([python, "-P", "-m", "tokenbook", "hook"])


def is_missing_status_line(command: str) -> bool:
    """Whether it names a script like ours that is not there. It may have been context-stats'."""
    call = _own_call(command)
    if call is None or call.name != STATUS_LINE or call.args:
        return False
    return "/" in call.program and call.path is None


def are_side_by_side(command: str, other: str) -> bool:
    """Whether both programs are in one folder, and so from one installation."""
    one, two = parse_call(command), parse_call(other)
    return bool(one and two and os.path.dirname(one.program) == os.path.dirname(two.program))


def _tokenbook_args(command: str) -> list[str] | None:
    if (call := _own_call(command)) is None:
        return None
    for start in (["-P", "-m", "tokenbook"], ["-m", "tokenbook"]):
        if call.args[: len(start)] == start:
            return call.args[len(start) :]
    return call.args if call.name == "tokenbook" else None


def _is_our_script(path: str) -> bool:
    start = files.read(path, 4096) or b""
    return b"from tokenbook." in start or b'tokenbook.exe" statusline' in start
