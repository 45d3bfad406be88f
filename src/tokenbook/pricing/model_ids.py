"""The spellings of one model's id. Only known wrappings come off: nothing is matched loosely."""

import re

_SPELLING = re.compile(
    r"""
    (?: arn:aws[\w-]*:bedrock:[^/]*/ | (?:.*/)?publishers/anthropic/models/ | anthropic/ )?
    (?: (?: (?P<region> us|us-gov|eu|apac|jp|au|ca ) \. | global\. )? anthropic\. )?
    (?P<name> claude-[a-z0-9-]+? )
    (?: -20\d{6} | -latest )?
    (?: -v\d (?: :\d )? )?
    (?: @20\d{6} | @default )?
    (?: \[1m\] )?
    """,
    re.VERBOSE,
)
_OTHERS = re.compile(r"(?:openai/|models/)?(?P<name>(?:gpt|gemini)-.+?)(?:-20\d\d-\d\d-\d\d)?")


def base_name(model: str) -> str:
    """`us.anthropic.claude-opus-4-1-20250805-v1:0` is `claude-opus-4-1`."""
    spelling = _SPELLING.fullmatch(model.lower()) or _OTHERS.fullmatch(model.lower())
    return spelling["name"] if spelling else model.lower()


def is_regional(model: str) -> bool:
    """Whether the id names one of Bedrock's regional endpoints, which cost more."""
    spelling = _SPELLING.fullmatch(model.lower())
    return bool(spelling and spelling["region"])
