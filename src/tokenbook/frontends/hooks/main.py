"""Runs a hook, and decides quickly that most are not for us."""

import os
import sys
import time

from tokenbook.core import budgets, files, paths, quickjson
from tokenbook.core.hook_events import (
    LINE,
    MOMENTS,
    PROMPT,
    RECEIVER_PORT,
    SESSION_END,
    SESSION_START,
    STOP,
)
from tokenbook.frontends.hooks.event import CLAUDE, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_INPUT_BYTES = 64 * 2**20
_LONGEST_CACHE_SECONDS = 3600


def has_budgets(data: str, claude: str) -> bool:
    """A mistyped one counts, since that must be said."""
    if os.path.exists(budgets.chosen_file(data)) or budgets.config_may_have_budgets(data):
        return True
    if not os.path.exists(paths.settings_file(claude)):
        return False
    from tokenbook.core.settings import BUDGET_KEYS, load_settings

    settings = load_settings(claude)
    is_mistyped = any(key.startswith("budget") for _, key, _ in settings.mistakes)
    return is_mistyped or any(settings[key] for key in BUDGET_KEYS)


def output_for(event: Event, is_plugin: bool) -> "dict[str, Any] | None":
    data, claude = paths.data_dir(), paths.claude_dir()
    if event.source == CLAUDE:
        _keep_notes(event, data, claude)
    elif event.name == PROMPT:
        from tokenbook.statusline.hook_notes import called_file

        files.touch(called_file(data, event.source))
    is_checked = event.name in MOMENTS and not event.command and has_budgets(data, claude)
    if event.source != CLAUDE and event.name == STOP:
        from tokenbook.statusline.background import request_sync

        request_sync(paths.live_dir(claude), claude)
    is_checked = is_checked or event.name == LINE
    is_resumed = event.name == SESSION_START and event.number("estimated_cache_write_usd", 1e6)
    if not (is_checked or is_resumed or _needs_an_answer(event, claude)):
        return None
    if is_plugin and _is_installed_too(event, claude):
        return None
    if is_resumed:
        return _resumed(event, paths.live_dir(claude))
    if is_checked:
        from tokenbook.frontends.hooks.checking import checked

        return checked(event)
    import gc

    gc.set_threshold(100_000)  # as `prepare_process` does for the command line
    from tokenbook.frontends.hooks.answers import answer

    return answer(event)


def _needs_an_answer(event: Event, claude: str) -> bool:
    if event.command or event.name == SESSION_END:
        return True
    if event.name != SESSION_START or event.text("source") not in ("", "startup"):
        return False
    if event.source != CLAUDE or not os.path.exists(paths.settings_file(claude)):
        return False
    from tokenbook.core.settings import load_settings

    return bool(load_settings(claude)["session_summary"])


def _is_installed_too(event: Event, claude: str) -> bool:
    from tokenbook.setup.hooks import are_in_force

    return are_in_force(claude, os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd or ".")


def _keep_notes(event: Event, data: str, claude: str) -> None:
    if event.name == SESSION_START or (event.is_report and event.text("prompt_id")):
        from tokenbook.statusline.tally import hear

        notice = event.text("prompt_id") if event.is_report else ""
        hear(paths.live_dir(claude), event.session, notice)
    if event.name in (SESSION_START, PROMPT) and os.path.exists(os.path.join(data, RECEIVER_PORT)):
        from tokenbook.statusline.background import start_receiver

        start_receiver(data)


def _resumed(event: Event, live: str) -> "dict[str, Any] | None":
    from tokenbook.statusline.tally import note_cold

    usd = event.number("estimated_cache_write_usd", 1e6)
    is_cold = event.document.get("prompt_cache_likely_expired") is True
    left = _LONGEST_CACHE_SECONDS - event.number("seconds_since_last_response", 1e10)
    note_cold(live, event.session, 0 if is_cold else time.time() + left, usd)
    tokens = round(event.number("context_tokens", 1e8))
    return {"systemMessage": f"tokenbook: {budgets.cold_warning(usd, tokens)}"} if is_cold else None


def respond(is_plugin: bool, source: str = CLAUDE) -> None:
    """Reads stdin, prints any answer and exits 0, whatever goes wrong."""
    try:
        with open(0, "rb", closefd=False) as stdin:
            document = quickjson.loads(b"" if stdin.isatty() else stdin.read(MAX_INPUT_BYTES))
        if isinstance(document, dict) and (
            output := output_for(Event(document, source), is_plugin)
        ):
            import json

            print(json.dumps(output), flush=True)
    except Exception as error:
        print(f"tokenbook hook: {error!r}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)  # all is closed and flushed, and an orderly exit is slow
