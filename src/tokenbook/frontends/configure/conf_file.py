"""Writing a choice into `statusline.conf`, with every other byte of the file left as it is."""

import os
import re

from tokenbook.core.errors import TokenbookError
from tokenbook.core.settings import MAX_BYTES, Settings, setting_on
from tokenbook.frontends.configure.choice import BREAK, Choice
from tokenbook.setup.user_file import UserFile

_LINE_END = re.compile(r"(\r\n|\r|\n)")


class ConfFile(UserFile):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        data = self.data or b""
        if len(data) > MAX_BYTES:
            raise TokenbookError(f"{path} is larger than 1 MB, so the status line ignores it.")
        if b"\0" in data:
            raise TokenbookError(f"{path} is not UTF-8 text. Save it as UTF-8, and try again.")
        self.text = data.decode("utf-8", "surrogateescape")

    def settings(self) -> Settings:
        return Settings(None if self.data is None else self.text)

    def text_with(self, choice: Choice) -> str:
        lines = choice.lines()
        values = {"style": choice.style, "segments": f" {BREAK} ".join(map(" ".join, lines))}
        # A `show_…=false` would hide a segment that has just been picked.
        given, switches = self.settings().given, [f"show_{n}" for line in lines for n in line]
        values |= {key: "true" for key in switches if given.get(key) is False}
        return _with_values(self.text, values)

    def write(self, choice: Choice) -> None:
        self.check_writable()
        self.save(self.text_with(choice).encode("utf-8", "surrogateescape"))


def _with_values(text: str, values: dict[str, str]) -> str:
    """A key's last line is the one that counts. A key that has none gets one at the end."""
    pieces, missing = _LINE_END.split(text), dict(values)
    for at in range(len(pieces) - 1, -1, -2):
        key, old = setting_on(pieces[at]) or ("", None)
        if old is not None and key in missing:
            pieces[at] = _with_value(pieces[at], missing.pop(key))
    end = pieces[1] if len(pieces) > 1 else os.linesep
    if missing and pieces[-1].strip("\ufeff"):
        pieces.append(end)
    return "".join([*pieces, *(f"{key}={value}{end}" for key, value in missing.items())])


def _with_value(line: str, value: str) -> str:
    """The key's spelling, the spaces and any comment stay."""
    key, sign, old = line.partition("=" if "=" in line else ":")
    spaces = old[: len(old) - len(old.lstrip())]
    before, mark, comment = old.partition("#")
    return key + sign + spaces + value + before[len(before.rstrip()) :] + mark + comment
