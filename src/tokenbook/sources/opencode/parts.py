"""What a message's parts put in the context, and the lines and commits that its tools made."""

import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tokenbook.model.records import Commit, Input
from tokenbook.sources.git.logged import MAY_COMMIT, commits_in, intent_of
from tokenbook.sources.opencode.wire import Message, MessagePart
from tokenbook.sources.parsing import lines_in, text_size

_MAX_PATH = 4096


def inputs_from(message: Message, parts: Iterable[MessagePart]) -> Iterator[Input]:
    """What the request after this message is the first to hold, apart from the reply itself."""
    if size := text_size(message.text):
        yield Input("prompt" if message.role == "user" else "meta", size)
    for part in parts:
        if part.state:
            yield _result(part)
        elif message.role == "user" and not part.ignored:
            size, images = text_size(part.text), int(_is_image(part.mime))
            if size or images:
                yield Input("attachment" if part.synthetic else "prompt", size, images=images)


def _result(part: MessagePart) -> Input:
    call = part.state
    assert call
    blocks = [*(call.content or ()), *(call.attachments or ())]
    size = text_size(call.output or call.error) + sum(text_size(block.text) for block in blocks)
    path = "" if isinstance(call.input, str) else call.input.file_path or call.input.path or ""
    images = sum(_is_image(block.mime) for block in blocks)
    name = part.tool or part.name or ""
    return Input("tool_result", size, name, path if len(path) <= _MAX_PATH else "", images)


def _is_image(mime: str | None) -> bool:
    return (mime or "").startswith("image/")


def lines_changed(parts: Iterable[MessagePart]) -> tuple[int, int]:
    """Added and removed. The lines that `write` replaces in a file are not logged."""
    added = removed = 0
    for call in (part.state for part in parts if part.state and part.state.status == "completed"):
        outcome = call.metadata
        if diffs := outcome.files or ([outcome.filediff] if outcome.filediff else []):
            added += sum(diff.additions for diff in diffs)
            removed += sum(diff.deletions for diff in diffs)
        elif outcome.exists is not None and not isinstance(call.input, str):
            added += len(lines_in(call.input.content))
    return added, removed


def commits_of(parts: Iterable[MessagePart], at: Commit) -> Iterator[Commit]:
    for part in parts:
        call, is_shell = part.state, (part.tool or part.name) in ("bash", "shell")
        if call and is_shell and not isinstance(call.input, str):
            intent, folder = intent_of(call.input.command), call.input.workdir
            if call.status != "completed" or call.metadata.exit:
                intent = min(intent, MAY_COMMIT)
            here = replace(at, cwd=os.path.join(at.cwd, folder)) if isinstance(folder, str) else at
            if intent:
                output = b"".join(
                    map(bytes, [call.output, *(one.text for one in call.content or ())])
                )
                yield from commits_in(output, intent, here)


def subagents(parts: Iterable[MessagePart]) -> Iterator[str]:
    """The sessions of those that have done their task."""
    for part in parts:
        is_done = part.tool == "task" and part.state and part.state.status == "completed"
        if is_done and part.state and part.state.metadata.session:
            yield part.state.metadata.session


def has_text(parts: Iterable[MessagePart]) -> bool:
    return any(part.type in ("text", "reasoning") and text_size(part.text) for part in parts)
