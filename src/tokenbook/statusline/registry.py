"""Every segment of the status line."""

from tokenbook.statusline import outlook, segments

_LIMIT = (
    "the share that Claude Code reports, or a higher one that it told another session."
    " It warns if the limit would run out at the average pace so far"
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
        "the repository's current branch, and the latest count of changed files",
        "workspace.project_dir",
    ),
    "pr": (segments.pr, "the pull request", "the pull request that Claude Code names", "pr.number"),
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
        "the range of sizes that the context is in. It is a rough guide, not a measurement",
        "context_window.context_window_size",
    ),
    "mi": (
        segments.mi,
        "a score for the room left",
        "the room score, which context-stats calls MI, is 1 - (used / window) ^ beta."
        " It is a rough guide, not a measurement",
        "context_window.context_window_size model.id",
    ),
    "tps": (
        segments.tps,
        "output tokens a second",
        "the output tokens of the last responses, divided by the time that the API took for them",
        "cost.total_api_duration_ms",
    ),
    "delta": (
        segments.delta,
        "how much the context grew",
        "how many more tokens are used than at the previous response",
        "session_id",
    ),
    "cost": (
        segments.cost,
        "this session's cost",
        "Claude Code's own cost counter. For a model that is not Claude, it is only a guess",
        "cost.total_cost_usd model.id",
    ),
    "last_prompt": (
        segments.last_prompt,
        "your last prompt's cost",
        "how much Claude Code's counter rose since you sent the last prompt that cost anything."
        " Without tokenbook's hooks, the true cost may be higher",
        "cost.total_cost_usd prompt_id",
    ),
    "model": (
        segments.model,
        "the model and its effort",
        "the model's name, its thinking budget and its effort",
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
        "when the cache expires. After that, the context must be written to it again (a rebuild),"
        " which costs its tokens times the price of a cache write",
        "prompt_cache.warm prompt_cache.ttl prompt_cache.expires_at"
        " prompt_cache.recache_tokens_if_cold",
    ),
    "five_hour": (outlook.five_hour, "your plan's 5-hour limit", _LIMIT, "rate_limits.five_hour"),
    "seven_day": (outlook.seven_day, "your plan's 7-day limit", _LIMIT, "rate_limits.seven_day"),
    "today": (
        outlook.today,
        "today's cost, all sessions",
        "the list price of all of today's sessions, at the last sync. This session counts for at"
        " least what Claude Code's counter rose by today",
        "cost.total_cost_usd",
    ),
    "caveman": (
        outlook.caveman,
        "the caveman plugin's mode",
        "caveman's mode file for this session, or else the one for all sessions",
        "",
    ),
    "warning": (
        outlook.warning,
        "warns of a nearly full context",
        "shown once the used share reaches the setting context_warning. If the input shows that"
        " Claude Code will compact before the window is full, the share is of that smaller size",
        "context_window.used_percentage",
    ),
    "budget": (
        outlook.budget,
        "warns of a budget that is reached",
        "the budgets that are reached, by Claude Code's counter or by the sums of the last sync",
        "",
    ),
}
