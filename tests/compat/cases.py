"""What is asked of the scene. Commands run in this order, since some change the ledger."""

KEYS = "day week month session project model branch agent skill plugin mcp mode machine source"
TABLES = [
    *("daily", "weekly", "monthly", "sessions", "projects", "models"),
    *(f"usage --by {key}" for key in [*KEYS.split(), "day,model"]),
    *("session rich", "session odd", "session 143741e2", "session --source codex"),
    *("audit", "cache", "context", "limits", "blocks"),
    *(f"{report} rich" for report in ("audit", "cache", "context", "limits", "blocks")),
    *("limits --claude-dir no-readings", "docs", "budget", "trial report trial.csv"),
    *("prices", "prices claude-opus-4-6 no-such-model"),
    *(f"usage --by {key}" for key in ("directory", "role", "purpose", "provider", "prompt")),
    *("usage --by repo,pr,group,person", "prompts", "prompts rich", "directories", "statement"),
    *("advise", "whatif --compact-at 50k", "whatif --model sonnet=claude-haiku-4-5"),
]
JSON = [
    *("sync", "session sampled"),
    *TABLES,
    *("modes --session rich", "modes --all", "modes --since 7d", "modes --host gemini"),
    *("overview", "graph rich", "export rich", "report"),
    *("explain payload.json", "doctor", "merge released.dump"),
]
ENV = ["session rich"]
EXITS = [
    *("--help", "--version", "", "--json", "no-such-command", "daily --no-such-flag"),
    *("daily --since never", "daily --since 2026-12-20 --until 2026-12-01"),
    *("daily --since 2030-01-01", "daily --timezone Nowhere/Land", "daily --json --format csv"),
    *("daily --project no-such-project", "usage --by nothing", "session no-such-session"),
    *("session --file no-such-file", "graph rich", "export rich", "report --since 1h"),
    *("budget", "budget --check", "prices no-such-model", "modes --share", "mode terse"),
    *("mode unknown", "trial init -", "trial report no-such-file", "trial report payload.json"),
    *("dump", "dump -o own.dump", "merge own.dump", "merge trial.csv", "explain trial.csv"),
    *("completion bash", "forget", "forget --session odd", "forget --session odd --yes"),
    *("sql duckdb", "sql by-person", "sql by-repo", "sql by-week", "sql clickhouse-load"),
    *("dump --team -o team.dump", "merge team.dump", "help glossary", "statement --by day"),
    *("doctor", "install --dry-run", "uninstall --dry-run"),
]
# Its grammar is not Click's, so each action and flag is run.
CONTEXT_STATS = [
    *("-h", "--help", "-V", "--version", "cache-warm", "rich", "rich graph --no-watch --no-color"),
    *(f"rich graph --type {kind}" for kind in ("delta", "cumulative", "io", "cache", "mi")),
    *(f"rich graph --type {kind}" for kind in ("cost", "both", "all", "nothing")),
    *("rich graph --type tps --minutes 5", "rich graph -w", "rich graph --watch 3"),
    *("rich graph --no-such-flag", "no-such-session graph", "no-such-session export"),
    *("rich export", "rich export -o a.md", "rich export --output b.md"),
    *("report --since-days 1 -o c.md", "report --since-days 1 --output d.md"),
    *("report --since-days 0", "sessions", "sessions --minutes 90", "sessions --minutes 0"),
    *("explain", "doctor", "doctor --fix --force"),
]
