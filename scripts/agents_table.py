"""Writes the table of what works for which agent into docs/agents.md: `make reference`."""

import re
from collections.abc import Callable
from pathlib import Path

from tokenbook.agent_settings.levers import Levers
from tokenbook.sources import source as able
from tokenbook.sources.registry import SOURCES

PAGE = Path(__file__).resolve().parent.parent / "docs" / "agents.md"
_TABLE = re.compile(r"(?<=registry of sources\. -->\n).*(?=<!-- End of the table)", re.DOTALL)

_Test = Callable[[able.Source], bool]


def _can(*abilities: str) -> _Test:
    return lambda source: not source.abilities.isdisjoint(abilities)


def _sets(lever: Callable[..., object]) -> _Test:
    return lambda source: getattr(type(source.levers()), lever.__name__) is not lever


_FEATURES: dict[str, _Test] = {
    "Totals, `session`, `prompts`, `cache`, `budget`, the site": _can(able.CACHE),
    "`context`": _can(able.INPUTS),
    "`audit` against its own counter": _can(able.COUNTERS, able.TALLIES),
    "`limits`": _can(able.LIMITS),
    "`apply`: compaction": _sets(Levers.compact_at),
    "`apply`: tool output": _sets(Levers.result_limits),
    "`apply`: model": _sets(Levers.main_model),
    "`apply`: effort": _sets(Levers.effort),
    "`apply`: subagents": _sets(Levers.subagent_moves),
    "`apply`: start-up load": _sets(Levers.without),
    "`apply`: cache lifetime": _sets(Levers.cache_lifetime),
    "`apply`: speed or tier": _sets(Levers.standard_speed),
    "`install`; a budget holds a prompt": _can(able.HOLD_PROMPT),
    "A budget refuses a tool": _can(able.REFUSE_TOOL),
    "A budget halts a turn": _can(able.HALT_TURN),
    "`trial`": lambda source: source.levers().has_trials,
    "`blocks`, `docs`, `modes`": _can(able.MODES),
}


def page() -> str:
    """Features that work for the same agents share a row."""
    rows: dict[str, list[str]] = {}
    for feature, works in _FEATURES.items():
        agents = ", ".join(f"`{name}`" for name, source in SOURCES.items() if works(source))
        rows.setdefault(agents, []).append(feature)
    lines = [f"| {_joined(features)} | {agents} |\n" for agents, features in rows.items()]
    table = "".join(["\n| What | Works for `--source` |\n|---|---|\n", *lines, "\n"])
    return _TABLE.sub(lambda _: table, PAGE.read_text(encoding="utf-8"))


def _joined(features: list[str]) -> str:
    settings = [one.removeprefix("`apply`: ") for one in features if one.startswith("`apply`")]
    others = [one for one in features if not one.startswith("`apply`")]
    if settings:
        others.append(f"`apply` for {', '.join(settings)}")
    return "<br>".join(others)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
