"""Writes docs/commands.md from the help in the code: `make reference`."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from tokenbook.frontends.cli.help.glossary import GLOSSARY
from tokenbook.frontends.cli.main import cli

PAGE = Path(__file__).resolve().parent.parent / "docs" / "commands.md"
_SHARED_BY = 3  # an option of at least this many commands is described once
_INTRODUCTION = """\
# Commands and words

<!-- Made by `make reference`, from the help texts in the code. -->

`tokenbook help COMMAND` prints a command's options with examples, and `-V` the version. An option that several commands take is
described once, in the first list. [Reports](reports.md) gives the values that options take.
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


def _listed(options: list[Option]) -> str:
    """A long list of choices is left to the command's own help."""
    names = (re.sub(r"(?<=--sort )\[.*|\[.{60,}", "NAME", name) for name, _ in options)
    return "\n".join(f"- `{name}`: {text}" for name, (_, text) in zip(names, options, strict=True))


def _section(context: click.Context, shared: set[str]) -> Iterator[str]:
    arguments = context.command.collect_usage_pieces(context)[1:]
    yield f"## `{' '.join([context.command_path.partition(' ')[2], *arguments])}`"
    paragraphs = inspect.cleandoc(context.command.help or "").split("\n\n")
    yield " ".join(" ".join(one for one in paragraphs if not one.startswith("\b")).split())
    yield from (f"```{one[1:]}\n```" for one in paragraphs if one.startswith("\b"))
    yield _listed([one for one in _options(context) if _meaning(one) not in shared])


def _meaning(option: Option) -> str:
    """`--sort` means the same everywhere, though its choices differ."""
    return option[1] if option[0].startswith("--sort") else " ".join(option)


def reference() -> str:
    commands = list(_commands(click.Context(cli, info_name="tokenbook")))
    options = [option for context in commands for option in _options(context)]
    uses = Counter(map(_meaning, options))
    shared = {_meaning(one): one for one in options if uses[_meaning(one)] >= _SHARED_BY}
    sections = [part for context in commands for part in _section(context, set(shared))]
    common = _listed(list(shared.values()))
    parts = [_INTRODUCTION.rstrip(), "## Shared options", common, *sections, *_glossary()]
    return "\n\n".join(filter(None, parts)) + "\n"


def _glossary() -> Iterator[str]:
    yield "## Glossary"
    yield "`tokenbook help glossary` prints this, and `tokenbook help rebuild` one word of it."
    for title, terms in GLOSSARY.items():
        yield f"### {title}"
        yield "\n".join(f"- **{term}**: {meaning}" for term, meaning in terms.items())


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
