"""How an input became each segment, for `tokenbook explain`."""

from typing import NamedTuple

from tokenbook.statusline import layout
from tokenbook.statusline.moment import Moment

_USAGE = "context_window.current_usage"
_WINDOW = "context_window.context_window_size"
_LIMIT = "the official share, or another session's if this one is behind, with the average pace"

# Segment -> its rule, and the fields of the input that it reads.
_RULES = {
    "directory": ("the last name in the path", "workspace.current_dir", "cwd"),
    "git": ("the repository's HEAD, and the last count of changes", "workspace.project_dir"),
    "pr": ("the pull request that the client names", "pr.number"),
    "context": (
        "free = window - (input + cache write + cache read); the zone goes by what is used",
        _WINDOW,
        _USAGE,
    ),
    "mi": ("1 - (used / window) ^ beta: a heuristic, not a measurement", _WINDOW, "model.id"),
    "tps": (
        "output / rise in API time, over the state file's last turns",
        "cost.total_api_duration_ms",
    ),
    "delta": ("the rise in used since the previous request in the state file", "session_id"),
    "cost": (
        "the client's own counter: a guess for a model that is not Claude",
        "cost.total_cost_usd",
        "model.id",
    ),
    "model": ("name, thinking budget and effort", "model.display_name", "effort.level"),
    "account": ("oauthAccount.emailAddress in .claude.json",),
    "session": ("the id, if it is safe in a file name", "session_id"),
    "cache": (
        "the expiry, and tokens x the cache-write rate from the last sync",
        *(f"prompt_cache.{key}" for key in ("warm", "ttl", "expires_at", "recache_tokens_if_cold")),
    ),
    "five_hour": (_LIMIT, "rate_limits.five_hour"),
    "seven_day": (_LIMIT, "rate_limits.seven_day"),
    "today": ("the list price of all sessions today, as of the last sync",),
    "caveman": ("caveman's mode file for this session, else its global one",),
    "budget": ("the budgets that the client's counter, or the last sync's sums, have crossed",),
    "warning": (
        "used against context_warning, of the auto-compact window if the percentage reveals one",
        "context_window.used_percentage",
    ),
}


class Explained(NamedTuple):
    segment: str
    text: str  # empty if the input gives it nothing to show
    is_chosen: bool
    rule: str
    inputs: dict[str, object]


def explain_segments(now: Moment) -> list[Explained]:
    chosen = {name for line in layout.chosen_lines(now.settings) for name in line}
    explained = []
    for name in layout.SEGMENTS:
        rule, *fields = _RULES[name]
        is_private = name == "account" and name not in chosen
        text = "" if is_private else "".join(text for text, _ in layout.parts_of(now, name))
        inputs = {field: now.payload.get(*field.split(".")) for field in fields}
        explained.append(Explained(name, text, name in chosen, rule, inputs))
    return explained


def derived_values(now: Moment) -> dict[str, int | None]:
    payload = now.payload
    return {
        "used": payload.used,
        "window": now.window(),
        "auto_compact_window": payload.compacts_at,
    }
