"""Every segment of the status line."""

from tokenbook.statusline import outlook, segments

_LIMIT = (
    "the share that the client reports, or another session's if this one is behind;"
    " it warns if the average pace so far would use it up"
)

# Name -> its function; what it shows, for `configure`; and for `explain`, its rule and the fields
# of the input that it reads.
SEGMENTS = {
    "directory": (
        segments.directory,
        "the current folder",
        "the last name in the path",
        "workspace.current_dir cwd",
    ),
    "git": (
        segments.git,
        "the branch and changed files",
        "the repository's HEAD, and the last count of changes",
        "workspace.project_dir",
    ),
    "pr": (segments.pr, "the pull request", "the pull request that the client names", "pr.number"),
    "context": (
        segments.context,
        "how full the context is",
        "used = input + cache write + cache read. The labelled style shows the share of the window"
        " that is used; context-stats' style shows what is free, and the zone",
        "context_window.context_window_size context_window.current_usage",
    ),
    "zone": (
        segments.zone,
        "advice for this context size",
        "the range that the used tokens fall in: a rule of thumb, not a measurement",
        "context_window.context_window_size",
    ),
    "mi": (
        segments.mi,
        "a score for the room left",
        "the room score, which context-stats calls MI, is 1 - (used / window) ^ beta:"
        " a rule of thumb, not a measurement",
        "context_window.context_window_size model.id",
    ),
    "tps": (
        segments.tps,
        "output tokens a second",
        "output / rise in API time, over the last responses in the state file",
        "cost.total_api_duration_ms",
    ),
    "delta": (
        segments.delta,
        "how much the context grew",
        "the rise in used tokens since the previous response in the state file",
        "session_id",
    ),
    "cost": (
        segments.cost,
        "this session's cost",
        "the client's own counter: a guess for a model that is not Claude",
        "cost.total_cost_usd model.id",
    ),
    "last_prompt": (
        segments.last_prompt,
        "your last prompt's cost",
        "the rise in the client's counter since you sent the last prompt that cost anything."
        " Without our hooks it is a lower bound",
        "cost.total_cost_usd prompt_id",
    ),
    "model": (
        segments.model,
        "the model and its effort",
        "name, thinking budget and effort",
        "model.display_name effort.level",
    ),
    "account": (
        segments.account,
        "your email address",
        "oauthAccount.emailAddress in .claude.json",
        "",
    ),
    "session": (
        segments.session,
        "the session's id",
        "the id, if it is safe in a file name",
        "session_id",
    ),
    "cache": (
        outlook.cache,
        "when the cache expires",
        "the expiry, and tokens x the cache-write rate from the last sync",
        "prompt_cache.warm prompt_cache.ttl prompt_cache.expires_at"
        " prompt_cache.recache_tokens_if_cold",
    ),
    "five_hour": (outlook.five_hour, "your plan's 5-hour limit", _LIMIT, "rate_limits.five_hour"),
    "seven_day": (outlook.seven_day, "your plan's 7-day limit", _LIMIT, "rate_limits.seven_day"),
    "today": (
        outlook.today,
        "today's cost, all sessions",
        "the list price of all sessions today as of the last sync, and for this session at least"
        " what the client's counter rose by today",
        "cost.total_cost_usd",
    ),
    "caveman": (
        outlook.caveman,
        "the caveman plugin's mode",
        "caveman's mode file for this session, else its global one",
        "",
    ),
    "warning": (
        outlook.warning,
        "warns of a nearly full context",
        "used against context_warning, of the auto-compact window if the percentage reveals one",
        "context_window.used_percentage",
    ),
    "budget": (
        outlook.budget,
        "warns of a crossed budget",
        "the budgets that the client's counter, or the last sync's sums, have crossed",
        "",
    ),
}
