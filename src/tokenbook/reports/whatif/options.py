"""The changes that `whatif` can be asked for, as they are typed."""

import re
from collections.abc import Iterable
from decimal import Decimal

from tokenbook.agent_settings.levers import EFFORTS
from tokenbook.analysis.replay.changes import ANY_MODEL, LIFETIME_SECONDS
from tokenbook.core.numbers import ungrouped
from tokenbook.engine.keys.registry import parse_conditions
from tokenbook.reports.options import WHERE, Option

_MOST_TOKENS = 100_000_000
_SCALES = {"": 1, "k": 1000, "m": 1_000_000}


def parse_tokens(typed: object) -> int:
    """`100000`, `100,000`, `100k` or `1.5m`."""
    text = ungrouped(str(typed).strip().lower(), ",._ \u00a0\u202f")
    if parts := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([km]?)", text):
        amount = Decimal(parts[1]) * _SCALES[parts[2]]
        if amount == int(amount) and 1 <= amount <= _MOST_TOKENS:
            return int(amount)
    raise ValueError(f"{typed!r} is not from 1 to 100m tokens. Write it like 100k, 100,000 or 1m.")


def parse_models(given: Iterable[str]) -> dict[str, str]:
    targets: dict[str, str] = {}
    for typed in given:
        source, _, target = (part.strip().lower() for part in str(typed).partition("="))
        if not (source and target):
            raise ValueError(
                f"{typed!r} is not FROM=TO. FROM is a model, a family such as opus, or {ANY_MODEL}."
            )
        if targets.setdefault(source, target) != target:
            raise ValueError(f"{source!r} is given two different models.")
    return targets


def _lifetime(name: str, of: str) -> Option:
    flag = "--" + name.replace("_", "-")
    return Option(name, flag, f"Keep the cache of {of} for this long.", choices=LIFETIME_SECONDS)


LEVERS = (
    Option(
        "model",
        "--model",
        f"Use another model. FROM is a model, a family such as opus, or {ANY_MODEL}. Repeatable.",
        "FROM=TO",
        is_repeatable=True,
        parse=parse_models,
    ),
    Option(
        "model_for",
        "--model-for",
        "Use --model only for these responses, such as role=subagent. Repeatable.",
        "KEY=VALUE",
        is_repeatable=True,
        parse=parse_conditions,
        complete=WHERE.complete,
    ),
    _lifetime("cache_lifetime", "main conversations and subagents"),
    _lifetime("main_cache_lifetime", "main conversations"),
    _lifetime("subagent_cache_lifetime", "subagents"),
    Option(
        "compact_at",
        "--compact-at",
        "Compact once the context reaches this size, such as 150k.",
        "TOKENS",
        parse=parse_tokens,
    ),
    Option(
        "trim_start",
        "--trim-start",
        "Make the start-up load (a thread's first request) this much smaller, such as 5k.",
        "TOKENS",
        parse=parse_tokens,
    ),
    Option(
        "tool_output",
        "--tool-output",
        "Limit a tool's result to this size, such as 2k, as the agent's own setting does.",
        "TOKENS",
        parse=parse_tokens,
    ),
    Option("effort", "--effort", "Think at this effort at most.", choices=EFFORTS),
    Option("no_fast", "--no-fast", "Turn off fast mode and the priority tier.", kind="switch"),
)
