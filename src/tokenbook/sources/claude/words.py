"""The prompts in a transcript of Claude Code."""

import re
from collections.abc import Iterator
from datetime import datetime

from tokenbook.sources.claude import wire
from tokenbook.sources.claude.prompts import NOTICES
from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.parsing import lines_of
from tokenbook.sources.source import Opening

# Inside a text these quotes would be escaped, so only the line's own structure matches.
_USER, _TOOL_RESULT = b'"user"', b'"tool_use_id"'
_HEAD_BYTES = 1024
_TASK = "task-notification"
_TASK_NOTICES = (f"<{_TASK}>", "<agent-notification>", "<bash-notification>")
# What an editor or the client puts in blocks of their own, before the user's words.
_ADDED = ("<ide_", "<system-reminder>")
_CAVEATS = ("<local-command-caveat>", "Caveat: The messages below were generated")
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")


class _Block(Wire):
    type: str | None = None
    text: str | None = None


class _Message(Wire):
    content: str | list[_Block] | None = None


class _Origin(Wire):
    kind: str | None = None


class _Line(wire.Camel):
    type: str | None = None
    uuid: str | None = None
    prompt_id: str | None = None
    timestamp: datetime | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    origin: _Origin | None = None
    message: _Message | None = None


def openings(path: str) -> Iterator[Opening]:
    """A command that the client ran itself gets no reply, so a notice after it takes its ids."""
    local: tuple[str | None, ...] = ()
    follows_caveat = False
    for record in lines_of(path):
        if record.find(_TOOL_RESULT, 0, _HEAD_BYTES) >= 0 or _USER not in record:
            continue
        line = decode_as(_Line, record)
        if line.type != "user" or line.is_sidechain or line.is_compact_summary or not line.message:
            continue
        ids, time = (line.prompt_id, line.uuid), milliseconds(usable(line.timestamp))
        text = _text(line.message.content)
        if text.startswith(_TASK_NOTICES) or (line.origin and line.origin.kind == _TASK):
            yield Opening(ids + local, time, "", is_notice=True)
        elif text.startswith(_CAVEATS):
            follows_caveat = True
        elif text and not (line.is_meta or text.startswith(NOTICES)):
            is_local = follows_caveat or text.startswith("<command-name>/clear<")
            local, follows_caveat = ids if is_local else (), False
            yield Opening(ids, time, _as_typed(text))


def _text(content: str | list[_Block] | None) -> str:
    if not isinstance(content, list):
        return content or ""
    kinds = {block.type for block in content}
    if "tool_result" in kinds:
        return ""
    typed = (block.text for block in content if block.text and not block.text.startswith(_ADDED))
    return " ".join(typed) or ("[Image]" if "image" in kinds else "")


def _as_typed(text: str) -> str:
    """The client logs a slash command, and a shell command after `!`, in tags."""
    if text.startswith("<command-") and (name := _COMMAND.search(text)):
        return f"/{name[1]} {_within(text, 'command-args')}"
    return f"!{_within(text, 'bash-input')}" if text.startswith("<bash-input>") else text


def _within(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
