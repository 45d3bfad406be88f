"""Every segment of the status line."""

from tokenbook.statusline import outlook, segments

_LIMIT = "the official share, or another session's if this one is behind, with the average pace"

# Name -> its function; and for `explain`, its rule and the fields of the input that it reads.
SEGMENTS = {
    "directory": (segments.directory, "the last name in the path", "workspace.current_dir cwd"),
    "git": (
        segments.git,
        "the repository's HEAD, and the last count of changes",
        "workspace.project_dir",
    ),
    "pr": (segments.pr, "the pull request that the client names", "pr.number"),
    "context": (
        segments.context,
        "free = window - (input + cache write + cache read); the zone goes by what is used",
        "context_window.context_window_size context_window.current_usage",
    ),
    "mi": (
        segments.mi,
        "1 - (used / window) ^ beta: a heuristic, not a measurement",
        "context_window.context_window_size model.id",
    ),
    "tps": (
        segments.tps,
        "output / rise in API time, over the state file's last turns",
        "cost.total_api_duration_ms",
    ),
    "delta": (
        segments.delta,
        "the rise in used since the previous request in the state file",
        "session_id",
    ),
    "cost": (
        segments.cost,
        "the client's own counter: a guess for a model that is not Claude",
        "cost.total_cost_usd model.id",
    ),
    "model": (
        segments.model,
        "name, thinking budget and effort",
        "model.display_name effort.level",
    ),
    "account": (segments.account, "oauthAccount.emailAddress in .claude.json", ""),
    "session": (segments.session, "the id, if it is safe in a file name", "session_id"),
    "cache": (
        outlook.cache,
        "the expiry, and tokens x the cache-write rate from the last sync",
        "prompt_cache.warm prompt_cache.ttl prompt_cache.expires_at"
        " prompt_cache.recache_tokens_if_cold",
    ),
    "five_hour": (outlook.five_hour, _LIMIT, "rate_limits.five_hour"),
    "seven_day": (outlook.seven_day, _LIMIT, "rate_limits.seven_day"),
    "today": (outlook.today, "the list price of all sessions today, as of the last sync", ""),
    "caveman": (outlook.caveman, "caveman's mode file for this session, else its global one", ""),
    "warning": (
        outlook.warning,
        "used against context_warning, of the auto-compact window if the percentage reveals one",
        "context_window.used_percentage",
    ),
    "budget": (
        outlook.budget,
        "the budgets that the client's counter, or the last sync's sums, have crossed",
        "",
    ),
}
