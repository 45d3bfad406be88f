"""Where things live. Plain strings, because importing pathlib would slow the status line."""

import os
import sys


def claude_dir() -> str:
    """Claude Code's directory. As in the client, the variable is one literal path."""
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser(os.path.join("~", ".claude"))


def data_dir() -> str:
    return os.environ.get("TOKENBOOK_HOME") or os.path.join(_platform_data_dir(), "tokenbook")


def ledger_file(data: str | None = None) -> str:
    return os.path.join(data or data_dir(), "ledger.sqlite")


def audit_file(data: str) -> str:
    """Only an earlier release wrote it. It names sessions, so a forget must still remove it."""
    return os.path.join(data, "audit.cache")


def git_counts_dir(data: str) -> str:
    """The status line's last look at each checkout."""
    return os.path.join(data, "git")


def redaction_key_file(data: str) -> str:
    return os.path.join(data, "redaction.key")


def prices_file(data: str | None = None) -> str:
    return os.path.join(data or data_dir(), "prices.toml")


def config_file(data: str) -> str:
    return os.path.join(data, "config.toml")


def settings_file(claude: str) -> str:
    return os.path.join(claude, "statusline.conf")


def state_dir(claude: str) -> str:
    return os.path.join(claude, "statusline")


def live_dir(claude: str, data: str | None = None) -> str:
    """Where the status line and sync leave things for each other, about one Claude directory."""
    return live_dir_of(os.path.realpath(claude), data)


def live_dir_of(stored_path: str, data: str | None = None) -> str:
    """`live_dir` for a path that was a real one, even if it is a link by now."""
    return os.path.join(data or data_dir(), "live", name_for(stored_path))


def name_for(path: str) -> str:
    """A short file name that stands for a path."""
    return f"{int.from_bytes(os.fsencode(path)) % 0xFFFFFFFFFFFFFFC5:016x}"


def path_parts(path: str) -> tuple[str, ...]:
    """The names in a recorded path, which may come from another operating system."""
    return tuple(part for part in path.replace("\\", "/").split("/") if part)


def with_capital_drive(path: str) -> str:
    """Editors start the client in `c:`, and terminals in `C:`."""
    return path[0].upper() + path[1:] if _has_drive(path) else path


def _has_drive(path: str) -> bool:
    return path[1:3] in (":\\", ":/")


def _platform_data_dir() -> str:
    home = os.path.expanduser("~")
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local")
    if sys.platform == "darwin":
        return os.path.join(home, "Library", "Application Support")
    return os.environ.get("XDG_DATA_HOME") or os.path.join(home, ".local", "share")
