"""A hook's input."""

from tokenbook.core.hook_events import EXPANSION, PROMPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TOKENBOOK, CAVEMAN_STATS = "tokenbook", "caveman-stats"
CLAUDE = "claude"

_COMMANDS = {
    "tokenbook": TOKENBOOK,
    "tokenbook:tokenbook": TOKENBOOK,
    "caveman-stats": CAVEMAN_STATS,
    "caveman:caveman-stats": CAVEMAN_STATS,
    "tokenbook:caveman-stats": CAVEMAN_STATS,
}


class Event:
    def __init__(self, document: "dict[str, Any]", source: str = CLAUDE) -> None:
        self.document, self.source, text = document, source, self.text
        self.prompt = prompt = text("prompt").strip()
        self.name = text("hook_event_name") or (PROMPT if prompt else "")
        self.session, self.transcript = text("session_id"), text("transcript_path")
        self.cwd, self.thread = text("cwd"), text("agent_id")
        # A background task's report comes as a prompt with an id of its own.
        self.is_report = prompt.startswith("<task-notification>")
        self.typed, self.arguments = "", ""
        if self.name == EXPANSION:
            self.typed, self.arguments = text("command_name"), text("command_args")
        elif self.name == PROMPT and prompt.startswith("/"):
            self.typed, self.arguments = [*prompt.split(None, 1), ""][:2]
        elif self.name == PROMPT and prompt.startswith("<command-"):
            self.typed, self.arguments = _tagged(prompt, "name"), _tagged(prompt, "args")
        self.typed = self.typed.strip().removeprefix("/").lower()
        self.command = _COMMANDS.get(self.typed) if source == CLAUDE else None

    def text(self, key: str) -> str:
        value = self.document.get(key)
        return value if isinstance(value, str) else ""

    def number(self, key: str, below: float) -> float:
        value = self.document.get(key)
        return float(value) if isinstance(value, int | float) and 0 < value < below else 0


def _tagged(prompt: str, tag: str) -> str:
    return prompt.partition(f"<command-{tag}>")[2].partition(f"</command-{tag}>")[0]
