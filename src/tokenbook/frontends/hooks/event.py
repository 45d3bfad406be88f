"""A hook's input, and the quick decision that most hooks are not for us."""

import os
import sys

from tokenbook.core import budgets, paths, quickjson
from tokenbook.core.hook_events import (
    EXPANSION,
    PROMPT,
    RECEIVER_PORT,
    SESSION_END,
    SESSION_START,
    STOP,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_INPUT_BYTES = 16 * 2**20
TOKENBOOK, CAVEMAN_STATS = "tokenbook", "caveman-stats"

_COMMANDS = {
    "tokenbook": TOKENBOOK,
    "tokenbook:tokenbook": TOKENBOOK,
    "caveman-stats": CAVEMAN_STATS,
    "caveman:caveman-stats": CAVEMAN_STATS,
    "tokenbook:caveman-stats": CAVEMAN_STATS,
}


class Event:
    def __init__(self, document: dict[str, object]) -> None:
        def text(key: str) -> str:
            value = document.get(key)
            return value if isinstance(value, str) else ""

        prompt = text("prompt").strip()
        self.name = text("hook_event_name") or (PROMPT if prompt else "")
        self.session, self.transcript = text("session_id"), text("transcript_path")
        self.cwd, self.source = text("cwd"), text("source")
        # A background task's report comes as a prompt with an id of its own.
        self.notice = text("prompt_id") if prompt.startswith("<task-notification>") else ""
        self.typed, self.arguments = "", ""
        if self.name == EXPANSION:
            self.typed, self.arguments = text("command_name"), text("command_args")
        elif self.name == PROMPT and prompt.startswith("/"):
            self.typed, self.arguments = [*prompt.split(None, 1), ""][:2]
        elif self.name == PROMPT and prompt.startswith("<command-"):
            self.typed, self.arguments = _tagged(prompt, "name"), _tagged(prompt, "args")
        self.typed = self.typed.strip().removeprefix("/").lower()
        self.command = _COMMANDS.get(self.typed)

    def needs_work(self) -> bool:
        if self.command or self.name == SESSION_END:
            return True
        if self.name not in (PROMPT, STOP, SESSION_START):
            return False
        if self.name != SESSION_START and budgets.config_may_have_budgets(paths.data_dir()):
            return True
        claude = paths.claude_dir()
        if not os.path.exists(paths.settings_file(claude)):
            return False
        from tokenbook.core.settings import BUDGET_KEYS, load_settings

        settings = load_settings(claude)
        if self.name == SESSION_START:
            return bool(settings["session_summary"]) and self.source in ("", "startup")
        return any(settings[key] for key in BUDGET_KEYS)


def _tagged(prompt: str, tag: str) -> str:
    return prompt.partition(f"<command-{tag}>")[2].partition(f"</command-{tag}>")[0]


def _keep_receiver_up(data: str) -> None:
    if os.path.exists(os.path.join(data, RECEIVER_PORT)):
        from tokenbook.statusline.background import start_receiver

        start_receiver(data)


def respond(answer: "Callable[[Event], dict[str, object] | None]") -> None:
    """Reads stdin, prints any answer and exits 0, whatever goes wrong."""
    try:
        with open(0, "rb", closefd=False) as stdin:
            document = quickjson.loads(b"" if stdin.isatty() else stdin.read(MAX_INPUT_BYTES))
        event = Event(document) if isinstance(document, dict) else None
        if event and (event.notice or event.name == SESSION_START):
            from tokenbook.statusline.tally import hear

            hear(paths.live_dir(paths.claude_dir()), event.session, event.notice)
        if event and event.name in (SESSION_START, PROMPT):
            _keep_receiver_up(paths.data_dir())
        if event and event.needs_work() and (output := answer(event)):
            import json

            print(json.dumps(output), flush=True)
    except Exception as error:
        print(f"tokenbook hook: {error!r}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)  # all is closed and flushed, and an orderly exit is slow
