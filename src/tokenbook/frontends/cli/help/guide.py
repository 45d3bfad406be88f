"""What the help says of each command: what it is for, where it is listed, and examples.

It is data, so that the list of commands imports none of them. A command that is missing here is
still listed, with the first line of its own help.
"""

from typing import NamedTuple

Examples = dict[str, str]  # the words after `tokenbook` -> what they give


class Entry(NamedTuple):
    purpose: str
    examples: Examples


FIRST_EXAMPLES: Examples = {
    "daily --since 7d": "The last week, by day",
    "prompts --top 5": "Your five most expensive prompts",
    "demo advise": "Try a command on a made-up history",
    "help daily": "One command's options and examples",
    "help glossary": "What the words and marks mean",
}

GROUPS: dict[str, dict[str, Entry]] = {
    "See what you used": {
        "session": Entry(
            "One session: its cost, tokens and context",
            {"session": "The current session", "session --project shop": "The newest in a project"},
        ),
        "overview": Entry(
            "The last 30 days, and what is running now",
            {"overview --by project": "Split the cost by project"},
        ),
        "daily": Entry(
            "Cost by day",
            {"daily --since 7d": "The last week", "daily -o days.csv": "For a spreadsheet"},
        ),
        "weekly": Entry("Cost by week", {"weekly --project shop": "One project"}),
        "monthly": Entry("Cost by month", {"monthly --source claude": "Only Claude Code"}),
        "sessions": Entry("Cost by session", {"sessions --top 5": "The five most expensive"}),
        "projects": Entry("Cost by project", {"projects --since 30d": "The last 30 days"}),
        "models": Entry("Cost by model", {"models --since today": "Today's models"}),
        "usage": Entry(
            "Cost by anything else, such as branch or subagent",
            {
                "usage --by project,branch": "Each branch of each project",
                "usage --by agent": "The main thread and each type of subagent",
            },
        ),
        "blocks": Entry("Usage in periods of 5 hours", {"blocks --since 7d": "The last week"}),
        "limits": Entry(
            "What used up a subscription's limits", {"limits --since 7d": "The last week"}
        ),
    },
    "Find out why": {
        "prompts": Entry(
            "What each prompt cost",
            {"prompts --top 5": "The five most expensive of the last week"},
        ),
        "context": Entry(
            "What fills the context, and what that costs", {"context --since 7d": "The last week"}
        ),
        "cache": Entry(
            "When you paid again for cached tokens, and why", {"cache --since 7d": "The last week"}
        ),
        "docs": Entry("The size of the memory files that a session loads", {"docs": "This folder"}),
        "modes": Entry(
            "Output tokens by mode, as /caveman-stats shows", {"modes --all": "Every session"}
        ),
        "audit": Entry(
            "Check these costs against the agent's own count", {"audit": "Every session"}
        ),
        "prices": Entry(
            "The prices in use, and where they come from",
            {"prices": "The models that you use", "prices claude-opus-5": "One model"},
        ),
    },
    "Spend less": {
        "advise": Entry(
            "What to change, with the largest saving first",
            {"advise": "From the last 30 days", "advise --project shop": "For one project"},
        ),
        "whatif": Entry(
            "What the same work would cost with other settings",
            {
                "whatif --model opus=claude-sonnet-5": "With a cheaper model",
                "whatif --compact-at 150k": "With earlier compactions",
            },
        ),
        "budget": Entry(
            "How much of each budget you have used",
            {"budget": "Each budget", "budget --check": "Exit with 1 if one is reached"},
        ),
        "trial": Entry(
            "Measure whether a change really saves money", {"trial init": "Write a trial file"}
        ),
        "mode": Entry(
            "Record a change in how you work, to compare it later",
            {"mode short-docs": "From now on", "mode off": "End it"},
        ),
    },
    "Watch and share": {
        "serve": Entry("Explore your usage in the browser", {"serve": "Open the site"}),
        "watch": Entry(
            "A live dashboard in the terminal", {"watch --all-projects": "Follow any project"}
        ),
        "graph": Entry("One session's charts", {"graph --type all": "Every chart"}),
        "export": Entry(
            "One session in depth, as a document", {"export -o session.html": "Save a page"}
        ),
        "report": Entry(
            "A period in depth, as a document",
            {
                "report --since 7d": "The last week",
                "report --redact -o all.html": "A page without your names",
            },
        ),
        "statement": Entry(
            "What a client is billed, to attach to an invoice",
            {"statement --since 30d -o statement.html": "A page with a line for each repo"},
        ),
    },
    "Keep and move your history": {
        "sync": Entry("Read the newest logs, as every report does", {"sync": "Read them now"}),
        "dump": Entry(
            "Save your history, as a backup or for a team",
            {"dump -o laptop.dump": "Save all of it"},
        ),
        "merge": Entry(
            "Add the history of another machine", {"merge laptop.dump": "Add what `dump` saved"}
        ),
        "sql": Entry(
            "Print SQL for a team's ClickHouse or DuckDB",
            {"sql clickhouse": "The SQL that makes the table"},
        ),
        "directories": Entry(
            "The folders that your history came from", {"directories": "List them"}
        ),
        "forget": Entry(
            "Remove a session, project or machine from your history",
            {"forget --project shop": "Ask, then remove one project"},
        ),
    },
    "Set up": {
        "demo": Entry(
            "Try tokenbook on a made-up history",
            {"demo": "A short tour", "demo usage --by agent": "Any other command"},
        ),
        "install": Entry(
            "Add the status line and /tokenbook to Claude Code",
            {
                "install --dry-run": "List the changes, and make none",
                "install --no-statusline": "Keep the status line that you have",
            },
        ),
        "configure": Entry("Choose what the status line shows", {"configure": "Open the editor"}),
        "mcp": Entry(
            "Let your agent ask about its own usage", {"install --mcp": "Add it to Claude Code"}
        ),
        "doctor": Entry("Check the set-up, and say how to fix it", {"doctor": "Run every check"}),
        "explain": Entry("Show how the status line works out each figure", {}),
        "completion": Entry("Tab completion for your shell", {}),
        "uninstall": Entry("Undo `install`", {"uninstall --dry-run": "List the changes"}),
    },
}

ENTRIES = {name: entry for group in GROUPS.values() for name, entry in group.items()}
