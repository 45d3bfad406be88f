"""Ids as a redacted file may show them.

An id that a program made up stays. Any other may hold the user's words, such as a file's name, and
becomes a hash. The hash has no secret key, so that two people's copies of a response count once.
"""

import hashlib
import re
from functools import lru_cache

from tokenbook.model.records import USUAL_DEFAULTS

HIDDEN = "-hidden"
_SUBAGENT_FILE = "agent-"
_MADE_UP = re.compile(
    r"""
      [0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12}
    | (?: acompact- | aprompt_suggestion- | aside_question- )? [0-9a-f]{6,}
    | (?: msg | req | resp | chatcmpl | gen ) [_-] (?: bdrk_ | vrtx_ )?
      (?: [0-9a-f-]+ | (?: \d+- )? [A-Za-z0-9]+ (?: _\d+ )? )
    | \d+ (?: \.\d+ )? | [a-z]? \d{0,3}
    | \d{4}-\d\d-\d\d [\ T] [\d:.+-]+
    | ses_ [0-9a-f]{12} [A-Za-z0-9]{14} | \d{13} _ [a-z0-9]{5}
    | opencode | copilot | pi | qwen | kimi | openclaw | cline
    | None | codex | gemini | gateway | (?: advisor | compaction ) \d+ | [0-9a-f]{24}-hidden
    """,
    re.VERBOSE | re.ASCII,
)


def shared_id(given: str) -> str:
    """Our own keys join several ids and counts, and stay if each of those may."""
    bare = given.removeprefix(_SUBAGENT_FILE)  # caveman took subagents' files for sessions
    if all(map(_MADE_UP.fullmatch, bare.replace("#", "/").split("/"))):
        return given
    digest = hashlib.sha256(bare.encode()).hexdigest()
    return f"{given.removesuffix(bare)}{digest[:24]}{HIDDEN}"


@lru_cache(maxsize=2**14)
def shared_branch(name: str) -> str:
    """Its stand-in in a team's dumps: the same for everyone, so that their work can be matched."""
    if name in USUAL_DEFAULTS or re.fullmatch(r"branch-[0-9a-f]{10}", name):
        return name
    return f"branch-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
