"""The table of commands, and which of them some typed words mean.

The command line and `/tokenbook` read them alike.
"""

from collections import ChainMap
from collections.abc import Iterable

import click

from tokenbook.core.errors import BadInput
from tokenbook.core.text import printable
from tokenbook.reports.registry import HISTORY, REPORTS, SET_UP, SHARE, SPEND, WHY, Command

# The commands that are not reports, and their modules. Each is imported only when it runs.
ACTIONS = {
    "apply": Command(
        "setup.apply",
        SPEND,
        {
            "apply": "Go through the advice, and ask",
            "apply --dry-run": "Show the differences, and change nothing",
            "apply --undo": "Take changes back",
        },
    ),
    "trial": Command("run.trial", SPEND, {"trial init": "Write a trial file"}, uses_own_setup=True),
    "budget set": Command(
        "setup.budget",
        SPEND,
        {"budget set day=50": "Warn at $50 a day", "budget set prompt=10 --stop": "Stop a runaway"},
        uses_own_setup=True,
    ),
    "budget unset": Command(
        "setup.budget", SPEND, {"budget unset day": "Remove that one"}, uses_own_setup=True
    ),
    "mode": Command(
        "history.mode", SPEND, {"mode short-docs": "From now on", "mode off": "End it"}
    ),
    "serve": Command("run.serve", SHARE, {"serve": "Open the site"}),
    "watch": Command("run.watch", SHARE, {"watch --all-projects": "Follow any project"}),
    "prices import": Command(
        "history.import_prices", WHY, {"prices import api.json": "The list of models.dev"}
    ),
    "sync": Command("history.sync", HISTORY, {"sync": "Read them now"}),
    "dump": Command("history.dump", HISTORY, {"dump -o laptop.dump": "Save all of it"}),
    "merge": Command("history.merge", HISTORY, {"merge laptop.dump": "Add what `dump` saved"}),
    "tag": Command(
        "history.tag",
        HISTORY,
        {"tag tag=JIRA-7 --since 30d": "Label the last 30 days", "tag --undo": "Take that back"},
    ),
    "sql": Command("history.sql", HISTORY, {"sql clickhouse": "The SQL that makes the table"}),
    "forget": Command(
        "history.forget", HISTORY, {"forget --project shop": "Ask, then remove one project"}
    ),
    "demo": Command(
        "run.demo", SET_UP, {"demo": "A short tour", "demo usage --by agent": "Any other command"}
    ),
    "install": Command(
        "setup.install",
        SET_UP,
        {
            "install --dry-run": "List the changes, and make none",
            "install --no-statusline": "Keep the status line that you have",
        },
        uses_own_setup=True,
    ),
    "configure": Command(
        "setup.configure", SET_UP, {"configure": "Open the editor"}, uses_own_setup=True
    ),
    "mcp": Command(
        "run.mcp", SET_UP, {"install --mcp": "Add it to Claude Code"}, uses_own_setup=True
    ),
    "doctor": Command("setup.doctor", SET_UP, {"doctor": "Run every check"}, uses_own_setup=True),
    "explain": Command("setup.explain", SET_UP, uses_own_setup=True),
    "completion": Command("help.completion", SET_UP),
    "uninstall": Command(
        "setup.install", SET_UP, {"uninstall --dry-run": "List the changes"}, uses_own_setup=True
    ),
    "help": Command("help.help", SET_UP),
    # Claude Code runs these two, so they are not listed.
    "statusline": Command("setup.statusline", None, uses_own_setup=True),
    "hook": Command("setup.statusline", None, uses_own_setup=True),
}
COMMANDS = ChainMap(ACTIONS, REPORTS)  # it lists the reports first
HELP, VERSION = ("-h", "--help"), ("-V", "--version")
_DEFAULT_COMMAND = "session"


def command_first(words: list[str]) -> list[str]:
    """`--json daily` is `daily --json`, and `--json` alone is `session --json`."""
    if words and words[0] not in (*COMMANDS, *HELP, *VERSION):
        from tokenbook.frontends.cli.ccusage_words import from_ccusage

        try:
            words = from_ccusage(words, list(COMMANDS))
        except BadInput as error:
            raise usage_error(error) from error
    if " ".join(words[:2]) in ACTIONS:  # such as `budget set`, which is one command
        return [" ".join(words[:2]), *words[2:]]
    if words and (words[0] in HELP + VERSION or not words[0].startswith("-")):
        return words
    from tokenbook.frontends.cli.report_command import report_command

    options = [p for p in report_command(_DEFAULT_COMMAND).params if isinstance(p, click.Option)]
    take_values = {name for option in options if not option.is_flag for name in option.opts}
    for position, word in enumerate(words):
        if word in COMMANDS and words[position - 1] not in take_values:
            return [word, *words[:position], *words[position + 1 :]]
    return [_DEFAULT_COMMAND, *words]


def no_such_command(word: str, commands: Iterable[str]) -> str:
    from difflib import get_close_matches

    hint = "".join(f" Did you mean {name}?" for name in get_close_matches(word, list(commands), 1))
    return f"No such command {word!r}.{hint}"


def usage_error(error: BadInput) -> click.UsageError:
    message = printable(str(error))
    if error.option:
        return click.BadParameter(message, param_hint=error.option)
    return click.UsageError(message)
