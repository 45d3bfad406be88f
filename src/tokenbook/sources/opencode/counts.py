"""What OpenCode's counts include, which changed with its function `getUsage`.

Today the five counts are disjoint. A session names only the version that began it, so a count's
own total is asked first.
"""

from tokenbook.sources.collector import Tokens, apart
from tokenbook.sources.opencode.wire import Counts, Message
from tokenbook.sources.source import version_numbers

# By source, the first version that takes reasoning out of output.
_REASONING_APART = {"opencode": (1, 3, 16), "kilo": (7, 2, 6)}
_REASONING_APART_MS = 1_775_433_600_000  # 2026-04-06, when OpenCode released that
_CACHE_APART = (1, 0, 62)  # before it, input is as the provider gave it
_ANTHROPIC_CACHE_INSIDE = ((1, 3, 4), (1, 3, 5))
_ANTHROPIC_STYLE = ("anthropic", "amazon-bedrock", "google-vertex-anthropic")
_GOOGLE_STYLE = ("google", "google-vertex")  # their thoughts were never inside output


def tokens_of(used: Counts, message: Message, source: str, began_with: str) -> Tokens:
    version, read, write = version_numbers(began_with), used.cache.read, used.cache.write
    output = used.output
    if not _has_reasoning_inside(used, message, source, version):
        output += used.reasoning
    if _has_cache_inside(used, message, version):
        return Tokens(used.input, read, write, output)
    return apart(used.input, read, write, output)


def fingerprint(used: Counts) -> Tokens:
    """Tells a step from others, whichever table and session hold it. Stored keys depend on it."""
    reasoning = 0 if used.total == used.prompt + used.output else used.reasoning
    return Tokens(used.prompt, used.cache.read, used.cache.write, used.output + reasoning)


def is_disjoint(source: str, version: str) -> bool:
    return version_numbers(version) >= _REASONING_APART[source]


def _has_reasoning_inside(
    used: Counts, message: Message, source: str, version: tuple[int, ...]
) -> bool:
    without = used.prompt + used.output
    if used.total in (without, without + used.reasoning):
        return used.total == without
    if used.reasoning > used.output or message.provider_name in _GOOGLE_STYLE:
        return False
    is_early = (message.time.created or _REASONING_APART_MS) < _REASONING_APART_MS
    if not any(version):  # a build from source
        return is_early
    # 2.x has no total either, and may have gone on with an old session.
    return version < _REASONING_APART[source] and (is_early or message.model.id is None)


def _has_cache_inside(used: Counts, message: Message, version: tuple[int, ...]) -> bool:
    if used.input < used.cache.read + used.cache.write or not any(version):
        return False
    if used.cache.write or message.provider_name in _ANTHROPIC_STYLE:
        return version in _ANTHROPIC_CACHE_INSIDE
    return version < _CACHE_APART and used.total is None and message.model.id is None
