"""Writes docs/commands.md and docs/glossary.md from the help in the code: `make reference`."""

import inspect
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from tokenbook.frontends.cli.commands import COMMANDS
from tokenbook.frontends.cli.help.glossary import GLOSSARY
from tokenbook.frontends.cli.main import cli

PAGE = Path(__file__).resolve().parent.parent / "docs" / "commands.md"
GLOSSARY_PAGE = PAGE.with_name("glossary.md")
_SHARED_BY = 3  # an option of at least this many commands is described once
_INTRODUCTION = """\
# Commands

<!-- Made by `make reference`, from the help texts in the code. -->

`tokenbook` alone is `tokenbook session`, followed by the cost of today and of this month, and a command to run next.
`tokenbook help` lists the commands by purpose, and the [glossary](glossary.md) explains their words. Every command takes `-h` or `--help`; `-V` or `--version` prints the version.
[Reports](reports.md) gives the values that options take. [`context-stats`](context-stats.md) has its own grammar.
"""  # noqa: E501

Option = tuple[str, str]  # as its help shows it: the spelling, and the text


def _commands(parent: click.Context) -> Iterator[click.Context]:
    group = parent.command
    if isinstance(group, click.Group):
        for name in group.list_commands(parent):
            context = click.Context(group.get_command(parent, name), parent, name)
            yield context
            yield from _commands(context)


def _options(context: click.Context) -> list[Option]:
    options = [one for one in context.command.params if isinstance(one, click.Option)]
    return [record for one in options if (record := one.get_help_record(context))]


def _table(options: list[Option]) -> str:
    rows = [f"| `{name}` | {text} |" for name, text in _escaped(options)]
    return "\n".join(["| Option | |", "|---|---|", *rows]) if rows else ""


def _escaped(options: list[Option]) -> list[Option]:
    return [(name.replace("|", "\\|"), text.replace("|", "\\|")) for name, text in options]


def _section(context: click.Context, shared: list[Option]) -> Iterator[str]:
    arguments = context.command.collect_usage_pieces(context)[1:]
    yield f"## `{' '.join([context.command_path.partition(' ')[2], *arguments])}`"
    for paragraph in inspect.cleandoc(context.command.help or "").split("\n\n"):
        is_verbatim = paragraph.startswith("\b")
        yield f"```{paragraph[1:]}\n```" if is_verbatim else " ".join(paragraph.split())
    entry = COMMANDS.get(context.command_path.partition(" ")[2])
    if entry and entry.examples:
        width = max(map(len, entry.examples))
        lines = [f"tokenbook {words:{width}}  # {text}" for words, text in entry.examples.items()]
        yield "\n".join(["```sh", *lines, "```"])
    options = _options(context)
    yield _table([one for one in options if one not in shared])
    if names := [
        f"`{name.split()[0].rstrip(',')}`" for name, text in options if (name, text) in shared
    ]:
        yield f"[Shared](#shared-options): {', '.join(names)}."


def reference() -> str:
    commands = list(_commands(click.Context(cli, info_name="tokenbook")))
    uses = Counter(option for context in commands for option in _options(context))
    # Of the options that are spelt alike, only the most common is the shared one.
    flags = {one[0].split()[0]: one for one in sorted(uses, key=uses.__getitem__)}
    shared = [one for one in uses if uses[one] >= _SHARED_BY and one in flags.values()]
    sections = [part for context in commands for part in _section(context, shared)]
    parts = [_INTRODUCTION.rstrip(), "## Shared options", _table(shared), *sections]
    return "\n\n".join(filter(None, parts)) + "\n"


def glossary() -> str:
    parts = [
        "# Glossary",
        "<!-- Made by `make reference`, from the help texts in the code. -->",
        "`tokenbook help glossary` prints this page, and `tokenbook help rebuild` one word of it.",
    ]
    for title, terms in GLOSSARY.items():
        rows = [f"| {term} | {meaning} |" for term, meaning in terms.items()]
        parts += [f"## {title}", "\n".join(["| Word | Meaning |", "|---|---|", *rows])]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
    GLOSSARY_PAGE.write_text(glossary(), encoding="utf-8", newline="\n")
