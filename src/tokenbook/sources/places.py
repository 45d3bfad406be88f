"""Where other programs run an agent for the user, and so keep its logs."""

import glob
import os

# Below Cowork's folder: an organisation, an account, then a Claude directory for each task.
# The `audit.jsonl` beside that directory repeats its usage.
COWORK_TASKS = ("*/*/local_*/.claude", "*/*/*/local_*/.claude")


def other_claude_places() -> list[str]:
    """Cowork's on Linux, macOS and Windows, then Xcode's."""
    store_apps = os.path.join(_folder("LOCALAPPDATA", "AppData", "Local"), "Packages")
    settings = [
        _folder("XDG_CONFIG_HOME", ".config"),
        _at_home("Library", "Application Support"),
        _folder("APPDATA", "AppData", "Roaming"),
        *glob.glob(os.path.join(glob.escape(store_apps), "Claude_*", "LocalCache", "Roaming")),
    ]
    return [
        *(os.path.join(folder, "Claude", "local-agent-mode-sessions") for folder in settings),
        _at_home("Library", "Developer", "Xcode", "CodingAssistant", "ClaudeAgentConfig"),
    ]


def other_gemini_places() -> list[str]:
    """Gemini CLI's, when it runs in a sandbox."""
    return [_at_home(".cache", ".gemini")]


def _folder(variable: str, *below_home: str) -> str:
    return os.environ.get(variable) or _at_home(*below_home)


def _at_home(*names: str) -> str:
    return os.path.join(os.path.expanduser("~"), *names)


# Every variable that decides one of these places.
VARIABLES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA")
