"""Shell commands as Claude Code's settings hold them: quoted, and taken apart."""

import os
import re
import shlex
import shutil
from typing import NamedTuple

from tokenbook.core import files

# A piece of a word that neither starts a second command nor redirects this one.
_PIECE = r"""(?:'[^']*'|"(?:\\.|\$(?!\()|[^"\\`$])*+"|\\.|[^\s'"\\;&|<>()`])"""
_SIMPLE = re.compile(
    rf"(?P<prefix>[ \t]*(?:(?:/usr/bin/)?env[ \t]+)?(?:[A-Za-z_]\w*={_PIECE}*+[ \t]+)*+)"
    rf"(?P<call>{_PIECE}(?:{_PIECE}|[ \t])*+)\s*"
)
# The second form is what installers write when the path is too long for a #! line.
_INTERPRETER = re.compile(rb"""#!(?:/bin/sh\n'''exec' )? *(?:["'](/[^"'\n]+)|(/\S+))""")


class Call(NamedTuple):
    """One program and its arguments, with nothing else but variables before it."""

    prefix: str  # as typed, such as `TOKENBOOK_HOME=/data `
    program: str
    args: list[str]

    @property
    def name(self) -> str:
        """The program's name, whichever system's path it has."""
        return re.sub(r"(?s).*[/\\]|\.(exe|cmd)$", "", self.program.lower())

    @property
    def path(self) -> str | None:
        """None if the shell would not find the program."""
        try:
            return shutil.which(os.path.expandvars(os.path.expanduser(self.program)))
        except ValueError:
            return None

    @property
    def variables(self) -> dict[str, str]:
        """Those of the prefix, as a shell would set them."""
        pairs = (word.partition("=") for word in shlex.split(self.prefix))
        return {name: os.path.expandvars(os.path.expanduser(to)) for name, has, to in pairs if has}

    @property
    def can_start(self) -> bool:
        if (path := self.path) is None:
            return False
        needed = interpreter(path)
        return needed is None or os.path.exists(needed)


def parse_call(command: str) -> Call | None:
    """None for a list, a pipeline, a redirection, or anything else that is more than one call."""
    if not (match := _SIMPLE.fullmatch(command)):
        return None
    program, *args = shlex.split(match["call"])
    return Call(match["prefix"], program, args)


def interpreter(script: str) -> str | None:
    """The program that a script's #! line names."""
    match = _INTERPRETER.match(files.read(script, 4096) or b"")
    return os.fsdecode(match[1] or match[2]) if match else None


def shell_command(words: list[str]) -> str:
    """On Windows the shell is Git Bash or PowerShell, where a leading quote makes a mere string."""
    drive, rest = words[0][:3], words[0][3:]
    if not re.fullmatch("[A-Za-z]:/", drive):
        return shlex.join(words)
    if re.search(r"[^\w./~-]", rest):
        rest = shlex.quote(rest) if re.search("[$`]", rest) else f'"{rest}"'
    return f"{drive}{rest} {shlex.join(words[1:])}".rstrip()
