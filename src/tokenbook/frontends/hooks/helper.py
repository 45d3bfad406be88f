"""Checks budgets for the hooks, and gives each agent its verdict in its own form."""

import os
import signal
import socket
import time
from contextlib import suppress

import msgspec

from tokenbook.actions import verdicts
from tokenbook.actions.guard import Guard
from tokenbook.actions.verdicts import Occasion, Verdict
from tokenbook.core import files, paths, quickjson
from tokenbook.core.errors import TokenbookError
from tokenbook.core.hook_events import AT_REPORT, AT_TOOL, BEFORE_TOOL, LINE, PROMPT
from tokenbook.core.text import encodable, printable
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.statusline.hook_notes import TOO_SLOW

Output = dict[str, object]

_ENTER, _UP = "Press Enter", "Press Up and then Enter"
_IDLE_SECONDS, _LONGEST_SECONDS = 300, 3600


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _denial(reason: str) -> Output:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": BEFORE_TOOL, **decision}}


def _for_claude(verdict: Verdict, occasion: Occasion) -> Output:
    output: Output = {}
    reason = _lines(verdict.reason)
    if verdict.action == verdicts.HOLD:
        output = {"decision": "block", "reason": reason}
        # A prompt is back in the input box, where Enter sends it. A slash command is not.
        if occasion.moment == AT_REPORT or (occasion.is_attended and not occasion.is_command):
            output["reason"] = reason.replace(verdicts.SEND_AGAIN, _ENTER)
            output["hookSpecificOutput"] = {"hookEventName": PROMPT, "suppressOriginalPrompt": True}
    elif verdict.action == verdicts.HALT:
        output = {"continue": False, "stopReason": reason}
        if occasion.moment == AT_TOOL:  # a halt alone would let the tool run
            output |= _denial(reason)
    if verdict.warnings:  # shown to the user, and never sent to the model
        output["systemMessage"] = _lines("\n".join(verdict.warnings))
    if verdict.notification:
        output["terminalSequence"] = f"\x1b]9;{printable(verdict.notification)}\x07\x07"
    return output


def _for_codex(verdict: Verdict, _occasion: Occasion) -> Output:
    """With any of Claude Code's other keys, Codex lets the prompt or the tool through."""
    output: Output = {}
    reason = _lines(verdict.reason)
    if verdict.action == verdicts.HOLD:
        output = {"decision": "block", "reason": reason.replace(verdicts.SEND_AGAIN, _UP)}
    elif verdict.action == verdicts.REFUSE:
        output = _denial(f"{reason}\nEvery tool is now refused. End your turn, and tell the user.")
    if verdict.warnings:
        output["systemMessage"] = _lines("\n".join(verdict.warnings))
    return output


def _for_opencode(verdict: Verdict, _occasion: Occasion) -> Output:
    """Our own plugin reads this."""
    output: Output = {"watch": True}
    if verdict.reason:
        output["stop"] = _lines(verdict.reason.replace(verdicts.SEND_AGAIN, _ENTER))
    if verdict.warnings:
        output["systemMessage"] = _lines("\n".join(verdict.warnings))
    return output


_FORMS = {"claude": _for_claude, "codex": _for_codex, "opencode": _for_opencode}


class Checker:
    def __init__(self) -> None:
        self._workspace = user_workspace()
        self._guard = Guard(self._workspace)
        self.has_failed = False

    def reply(self, request: bytes) -> bytes:
        """JSON: what the hook is to print, and any fault of ours."""
        try:
            given = quickjson.loads(request)
            safe = {k: encodable(v) if isinstance(v, str) else v for k, v in given.items()}
            output, fault = self._output(msgspec.convert(safe, Occasion))
        except TimeoutError:
            output, fault = {}, TOO_SLOW
        except TokenbookError as error:  # such as a damaged ledger, which a new process meets too
            output, fault = {}, str(error)
        except Exception as error:
            output, fault, self.has_failed = {}, str(error) or repr(error), True
        return msgspec.json.encode([output or None, encodable(fault)])

    def _output(self, occasion: Occasion) -> tuple[Output, str]:
        if occasion.moment == LINE:
            from tokenbook.actions.agent_line import agent_line

            return {"line": agent_line(self._workspace, occasion.source, occasion.session)}, ""
        verdict = self._guard.check(occasion)
        return _FORMS[occasion.source](verdict, occasion), verdict.fault


def run(folder: str, name: str) -> None:
    """The helper's own process."""
    os.environ["TOKENBOOK_HOME"] = os.path.abspath(paths.data_dir())
    os.environ["CLAUDE_CONFIG_DIR"] = os.path.abspath(paths.claude_dir())
    checker, path = Checker(), os.path.join(folder, name)
    with files.Lock(path + ".lock", 0), socket.socket(socket.AF_UNIX) as listener:
        os.chdir(folder)
        files.remove(name)
        listener.bind(name)
        os.chmod(name, 0o600)
        listener.listen(128)
        listener.settimeout(1)
        began = last = time.monotonic()
        # After a failure that nobody foresaw, a fresh process may do better.
        while os.path.exists(path) and not checker.has_failed:
            signal.alarm(_IDLE_SECONDS)  # ends this process even if a check never returns
            with suppress(OSError):
                _answer(listener.accept()[0], checker)
                last = time.monotonic()
            if time.monotonic() > min(last + _IDLE_SECONDS, began + _LONGEST_SECONDS):
                break
        files.remove(path)
        files.remove(path + ".lock")


def _answer(hook: socket.socket, checker: Checker) -> None:
    hook.settimeout(0.5)
    with hook, hook.makefile("rb") as lines:
        if (request := lines.readline()).endswith(b"\n"):  # or else the hook was killed
            hook.sendall(checker.reply(request))
