"""Which command some typed words mean. The command line and `/tokenbook` read them alike."""

from collections.abc import Iterable

import click

from tokenbook.core.errors import BadInput
from tokenbook.core.text import printable
from tokenbook.reports.registry import REPORTS

# The commands that are not reports, and their modules. Each is imported only when it runs.
ACTIONS = {
    "serve": "run.serve",
    "watch": "run.watch",
    "mcp": "run.mcp",
    "mode": "history.mode",
    "trial": "run.trial",
    "sync": "history.sync",
    "dump": "history.dump",
    "merge": "history.merge",
    "sql": "history.sql",
    "forget": "history.forget",
    "install": "setup.install",
    "uninstall": "setup.install",
    "doctor": "setup.doctor",
    "explain": "setup.explain",
    "configure": "setup.configure",
    "statusline": "setup.statusline",
    "hook": "setup.hook",
    "completion": "help.completion",
    "demo": "run.demo",
    "help": "help.help",
}
INTERNAL = ("hook", "statusline")  # Claude Code runs these, so they are not listed
HELP, VERSION = ("-h", "--help"), ("-V", "--version")
_DEFAULT_COMMAND = "session"


def command_first(words: list[str]) -> list[str]:
    """`--json daily` is `daily --json`, and `--json` alone is `session --json`."""
    if words and words[0] not in (*REPORTS, *ACTIONS, *HELP, *VERSION):
        from tokenbook.frontends.cli.ccusage_words import from_ccusage

        try:
            words = from_ccusage(words, [*REPORTS, *ACTIONS])
        except BadInput as error:
            raise usage_error(error) from error
    if words and (words[0] in HELP + VERSION or not words[0].startswith("-")):
        return words
    from tokenbook.frontends.cli.report_command import report_command

    options = [p for p in report_command(_DEFAULT_COMMAND).params if isinstance(p, click.Option)]
    take_values = {name for option in options if not option.is_flag for name in option.opts}
    for position, word in enumerate(words):
        if (word in REPORTS or word in ACTIONS) and words[position - 1] not in take_values:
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
