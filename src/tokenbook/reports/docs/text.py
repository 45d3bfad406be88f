"""What Claude Code sends of a memory file's text, and what that text imports."""

import os
import re

_AUTO_MEMORY_LINES = 200
_AUTO_MEMORY_CHARACTERS = 25_000

_FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n.*?^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_FENCE = r"^ *(?P<fence>```|~~~).*?(?:^ *(?P=fence)|\Z)"
_COMMENT_BLOCK = r"^ {0,3}<!--.*?(?:(?P<closed>-->)|\Z)"
_BLOCKS = re.compile(f"{_FENCE}|{_COMMENT_BLOCK}", re.DOTALL | re.MULTILINE)
_NOT_PROSE = re.compile(
    rf"{_FENCE}|{_COMMENT_BLOCK}|`[^`\n]*`|<!--.*?(?:-->|\n\r?\n|\Z)", re.DOTALL | re.MULTILINE
)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S)+)")


def is_for_certain_paths(text: str) -> bool:
    front = _FRONT_MATTER.match(text)
    return bool(front and re.search(r"^paths\s*:", front[0], re.MULTILINE))


def as_sent(text: str) -> str:
    """Without front matter, or a comment that begins a line. One within a line is sent."""
    body = _FRONT_MATTER.sub("", text)
    return _BLOCKS.sub(lambda block: "" if block["closed"] else block[0], body)


def start_of_auto_memory(text: str) -> str:
    """It is cut at the end of a line, unless the first line is already too long."""
    lines = "".join(re.findall(r".*\n|.+", text)[:_AUTO_MEMORY_LINES])
    if len(lines) <= _AUTO_MEMORY_CHARACTERS:
        return lines
    return lines[: lines.rfind("\n", 0, _AUTO_MEMORY_CHARACTERS + 1) + 1 or _AUTO_MEMORY_CHARACTERS]


def imported_paths(text: str) -> list[str]:
    """Each `@path` outside code and comments."""
    names = _IMPORT.findall(_NOT_PROSE.sub("", text))
    cleaned = (name.replace("\\ ", " ").partition("#")[0].replace("\0", "") for name in names)
    return [os.path.expanduser(name).rstrip(",.;:)") for name in cleaned]
