"""Asks for a check of the budgets, and never waits long for it.

Importing the parser and the prices takes several times as long as a check. So the first hook
leaves a helper behind that has them loaded, and later hooks ask it through a socket in our private
folder. Without one, as on Windows, the hook does the same work itself.
"""

import os
import sys
import time

from tokenbook.core import files, paths, quickjson
from tokenbook.core.hook_events import (
    AFTER_TOOLS,
    AT_REPORT,
    AT_STEP,
    BEFORE_TOOL,
    LINE,
    MOMENTS,
    PROMPT,
    STOP,
)
from tokenbook.frontends.hooks.event import Event
from tokenbook.statusline import background, hook_notes
from tokenbook.statusline.hook_notes import BUSY, TOO_SLOW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PATIENCE_SECONDS = 4.0
_SHORT_SECONDS, _SHORT_FOR_SECONDS = 0.25, 20  # after a check that took too long
_LOGGING_SECONDS, _TAIL_BYTES = 0.3, 65_536
_LAUNCHERS = ("Agent", "Task", "task")  # the tools that start a subagent
_TIMERS = ("CronCreate", "ScheduleWakeup")
_HELPER = "tokenbook.frontends.hooks.helper"
# A helper serves only hooks that would find the same logs, and the same days in them.
_PLACES = ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "OPENCODE_DB", "TZ")


def checked(event: Event) -> "dict[str, Any] | None":
    """What the hook is to print."""
    data, claude = os.path.abspath(paths.data_dir()), os.path.abspath(paths.claude_dir())
    live, fault_file = paths.live_dir(claude, data), hook_notes.fault_file(data)
    if event.name == STOP:
        _let_the_reply_be_logged(event)
    patience = PATIENCE_SECONDS
    is_recent = time.time() - (files.modified(fault_file) or 0) < _SHORT_FOR_SECONDS
    if is_recent and files.read(fault_file) == TOO_SLOW.encode():
        patience = _SHORT_SECONDS
    request = quickjson.dumps(_occasion(event) | {"deadline": time.time() + patience}).encode()
    try:
        if event.name == AFTER_TOOLS or event.name == BEFORE_TOOL:
            background.request_sync(live, claude)  # for the agents that have no hooks
        reply = _from_helper(data, request, patience) or _from_here(request, patience)
        output, fault = quickjson.loads(reply)
    except TimeoutError:
        output, fault = None, TOO_SLOW
    except Exception as error:
        output, fault = None, str(error) or repr(error)
    if event.name == LINE:
        return output  # type: ignore[no-any-return]
    if not fault:
        files.remove(fault_file)
    elif fault != TOO_SLOW or patience == PATIENCE_SECONDS:
        files.replace(fault_file, fault.encode("utf-8", "replace"))
    cause = BUSY if fault == TOO_SLOW else fault  # one lock can show as either
    if fault and not event.thread and hook_notes.is_news(live, f"{cause} {event.session}"):
        from tokenbook.core.text import printable

        said = printable(f"tokenbook: not every budget is being checked: {fault.rstrip('.')}.")
        earlier = (output or {}).get("systemMessage")
        output = (output or {}) | {"systemMessage": f"{earlier}\n{said}" if earlier else said}
    return output  # type: ignore[no-any-return]


def _let_the_reply_be_logged(event: Event) -> None:
    """The client can end a turn before it logs the last reply, whose cost would then be missed."""
    ending = quickjson.escaped(event.text("last_assistant_message")[-12:])
    deadline = time.monotonic() + _LOGGING_SECONDS
    while time.monotonic() < deadline:
        tail = files.read(event.transcript, _TAIL_BYTES, from_end=True)
        if tail is None or ending in tail:
            return
        time.sleep(0.02)


def _occasion(event: Event) -> "dict[str, Any]":
    """The fields of `verdicts.Occasion`. No text of the user's is among them."""
    document, thread, moment = event.document, event.thread, MOMENTS.get(event.name, event.name)
    if event.is_report:
        moment = AT_REPORT
        thread = event.prompt.partition("<task-id>")[2].partition("<")[0]
    elif thread and event.name == PROMPT:  # a subagent's task, which nobody typed
        moment = AT_STEP
    tool = event.text("tool_name")
    # Codex puts a namespace before its tool's name.
    is_launch = event.name == BEFORE_TOOL and (tool in _LAUNCHERS or tool.endswith("spawn_agent"))
    calls = document.get("tool_calls")
    is_scheduled = bool(document.get("session_crons")) or (
        isinstance(calls, list)
        and any(isinstance(one, dict) and one.get("tool_name") in _TIMERS for one in calls)
    )
    if event.name == PROMPT:
        project = os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd
        is_scheduled = b'"prompt"' in (
            files.read(os.path.join(project, ".claude", "scheduled_tasks.json")) or b""
        )
    return {
        "moment": moment,
        "source": event.source,
        "session": event.session,
        "transcript": event.transcript,
        "cwd": event.cwd,
        "turn": event.text("prompt_id") or event.text("turn_id"),
        "thread": thread,
        "launch": (event.text("tool_use_id") or str(time.time())) if is_launch else "",
        "text": _checksum(event.session + event.prompt),
        "is_command": bool(event.typed),
        "is_attended": _is_attended(event),
        "is_scheduled": is_scheduled,
    }


def _checksum(text: str) -> str:
    """Too short to check a guess against."""
    return str(int.from_bytes(text.encode("utf-8", "replace")) % 65_521)


def _is_attended(event: Event) -> bool:
    if isinstance(told := event.document.get("is_attended"), bool):  # by our plugin
        return told
    if event.source == "codex":
        return not _is_codex_exec(event.transcript)
    if told := os.environ.get("CLAUDE_CODE_SESSION_ATTENDED"):
        return told != "0"
    return not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")


def _is_codex_exec(transcript: str) -> bool:
    """By the command that runs us, where the system shows it. The log tells only how it began."""
    process = os.getppid()
    try:
        for _ in range(3):  # a shell may stand between
            with open(f"/proc/{process}/cmdline", "rb") as file:
                program, *words = file.read().split(b"\0")
            if os.path.basename(program).startswith(b"codex"):
                return b"exec" in words or words[:1] == [b"e"]
            with open(f"/proc/{process}/stat", "rb") as file:
                process = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:
        pass
    return b'"source":"exec"' in (files.read(transcript, 2048) or b"")


def _from_helper(data: str, request: bytes, patience: float) -> bytes | None:
    """None if there is none. One is then started, for the next hook."""
    if sys.platform == "win32" or not background.is_allowed():
        return None
    import _socket  # `socket` would import `enum` and `selectors`

    whose = [sys.executable, background.installed_at(), *map(os.environ.get, _PLACES)]
    folder, name = os.path.join(data, "live"), f"{paths.name_for(str(whose))}.socket"
    helper, here = _socket.socket(_socket.AF_UNIX), os.open(".", os.O_RDONLY)
    helper.settimeout(patience)
    try:
        os.chdir(folder)  # a socket's whole path may be too long
        helper.connect(name)
        helper.sendall(request + b"\n")
        reply = b""
        while part := helper.recv(65_536):
            reply += part
    except (FileNotFoundError, ConnectionError):
        reply = b""
    except TimeoutError:
        if patience == PATIENCE_SECONDS:  # it may be stuck, so the next hook starts another
            files.remove(name)
            files.remove(name + ".lock")
        raise
    finally:
        os.fchdir(here)
    if not reply:
        background.detach(_HELPER, folder, name)
    return reply or None


def _from_here(request: bytes, patience: float) -> bytes:
    import gc
    import threading

    gc.set_threshold(100_000)  # as `prepare_process` does for the command line

    def work() -> None:
        from tokenbook.frontends.hooks.helper import Checker

        replies.append(Checker().reply(request))

    replies: list[bytes] = []
    (worker := threading.Thread(target=work, daemon=True)).start()
    worker.join(patience)
    if not replies:
        raise TimeoutError
    return replies[0]
