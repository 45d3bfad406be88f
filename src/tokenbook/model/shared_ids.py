"""Ids as a redacted file may show them.

An id that a program made up stays. Any other may hold the user's words, such as a file's name, and
becomes a hash with the user's secret key, so that no one can check a guess against it.
"""

import hashlib
import hmac
import re
from functools import lru_cache

from tokenbook.model.records import USUAL_DEFAULTS

HIDDEN = "-hidden"
_SUBAGENT_FILE = "agent-"
_SOURCE_OF_DIGEST = re.compile(
    r"\A[a-z]+/(?=[0-9a-f]{24}\Z)"
)  # a key from `sources.parsing.key_of`
_MADE_UP = re.compile(
    r"""
      [0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12}
    | (?: acompact- | aprompt_suggestion- | aside_question- )? [0-9a-f]{6,}
    | (?: msg | req | resp | chatcmpl | gen | toolu | ws ) [_-] (?: bdrk_ | vrtx_ )?
      (?: [0-9a-f-]+ | (?: \d+- )? [A-Za-z0-9]+ (?: _\d+ )? )
    | \d+ (?: \.\d+ )? | [a-z]? \d{0,3}
    | \d{4}-\d\d-\d\d [\ T] [\d:.+-]+
    | ses_ [0-9a-f]{12} [A-Za-z0-9]{14} | \d{13} _ [a-z0-9]{5}
    | qwen | None | codex | gemini | gateway | (?: advisor | compaction ) \d+ | [0-9a-f]{24}-hidden
    """,
    re.VERBOSE | re.ASCII,
)


def is_made_up(given: str) -> bool:
    """Our own keys join several ids and counts, and are made up if each of those is."""
    bare = given.removeprefix(_SUBAGENT_FILE)  # caveman took subagents' files for sessions
    bare = _SOURCE_OF_DIGEST.sub("", bare)
    return all(map(_MADE_UP.fullmatch, bare.replace("#", "/").split("/")))


def shared_id(given: str, secret: bytes) -> str:
    """A made-up ending after `#` stays, since it names a part of what stands before it."""
    if is_made_up(given):
        return given
    whole, mark, part = given.rpartition("#")
    if mark and is_made_up(part):
        return shared_id(whole, secret) + mark + part
    bare = given.removeprefix(_SUBAGENT_FILE)
    digest = hmac.digest(secret, f"id/{bare}".encode(), "sha256")
    return f"{given.removesuffix(bare)}{digest[:12].hex()}{HIDDEN}"


def is_stand_in(kind: str, name: str | None) -> bool:
    """Whether redaction has put it in place of a name of that kind."""
    return bool(re.match(rf"{kind}-[0-9a-f]{{10}}\b", name or ""))


def id_in_older_dumps(given: str) -> str:
    """Dumps before format 3 hid an id with no secret. This is only for reading them."""
    bare = given.removeprefix(_SUBAGENT_FILE)
    return f"{given.removesuffix(bare)}{hashlib.sha256(bare.encode()).hexdigest()[:24]}{HIDDEN}"


@lru_cache(maxsize=2**14)
def comparable_branch(name: str) -> str:
    """The same for a branch and for its stand-in in a team dump of format 2. It is never shown."""
    if name in USUAL_DEFAULTS or re.fullmatch(r"branch-[0-9a-f]{10}", name):
        return name
    return f"branch-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
