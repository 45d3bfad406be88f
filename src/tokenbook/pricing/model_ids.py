"""The spellings of one model's id. Only known wrappings come off: nothing is matched loosely."""

import re

# What gateways put before an id, to say who serves it. One may route through another.
_PROVIDERS = re.compile(
    r"(?:(?:anthropic|openai|google|gemini|openrouter|vercel_ai_gateway|litellm_proxy"
    r"|bedrock(?:/converse|/invoke)?|vertex_ai|azure|azure_ai|github_copilot)/){0,3}"
)
_SPELLING = re.compile(
    r"""
    (?: arn:aws[\w-]*:bedrock:[^/]*/ | (?:.*/)?publishers/anthropic/models/ )?
    (?: (?: (?P<region> us|us-gov|eu|apac|jp|au|ca ) \. | global\. )? anthropic\. )?
    (?P<name> claude-[a-z0-9.-]+? )
    (?: -20\d{6} | -latest )?
    (?: -v\d (?: :\d )? )?
    (?: @20\d{6} | @default )?
    (?: \[1m\] )?
    """,
    re.VERBOSE,
)
_OTHERS = re.compile(r"(?:models/)?(?P<name>(?:gpt|gemini)-.+?)(?:-20\d\d-\d\d-\d\d)?")
_FAMILY = r"(?P<family>opus|sonnet|haiku|fable|mythos)"
_VERSION = r"(?P<major>\d)(?:[.-](?P<minor>\d))?"
_ORDERS = (re.compile(f"claude-{_FAMILY}-{_VERSION}"), re.compile(f"claude-{_VERSION}-{_FAMILY}"))
_FAMILY_FIRST_SINCE = 4  # claude-3-7-sonnet, but claude-sonnet-4


def base_name(model: str) -> str:
    """`us.anthropic.claude-opus-4-1-20250805-v1:0` is `claude-opus-4-1`."""
    bare = _without_providers(model)
    spelling = _SPELLING.fullmatch(bare) or _OTHERS.fullmatch(bare)
    return _as_its_maker_writes(spelling["name"]) if spelling else model.lower()


def is_regional(model: str) -> bool:
    """Whether the id names one of Bedrock's regional endpoints, which cost more."""
    spelling = _SPELLING.fullmatch(_without_providers(model))
    return bool(spelling and spelling["region"])


def _without_providers(model: str) -> str:
    return _PROVIDERS.sub("", model.lower(), count=1)


def _as_its_maker_writes(name: str) -> str:
    """`claude-4.6-opus` and `claude-opus-4.6` are `claude-opus-4-6`."""
    for order in _ORDERS:
        if parts := order.fullmatch(name):
            family, version = parts["family"], "-".join(filter(None, parts.group("major", "minor")))
            is_family_first = int(parts["major"]) >= _FAMILY_FIRST_SINCE
            return f"claude-{family}-{version}" if is_family_first else f"claude-{version}-{family}"
    return name
