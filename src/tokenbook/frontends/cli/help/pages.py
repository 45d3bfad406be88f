"""The help, as the command line and `/tokenbook` both show it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import click

from tokenbook.frontends.cli.commands import HELP, INTERNAL, no_such_command
from tokenbook.frontends.cli.help.glossary import GLOSSARY, TERMS
from tokenbook.frontends.cli.help.guide import ENTRIES, FIRST_EXAMPLES, GROUPS, Examples

_GLOSSARY = ("glossary", "words")
_LONGEST_CHOICES = 24  # characters that stand beside an option; more go into its text
_LONGEST_EXAMPLE = 40  # that has its text beside it


class Door(NamedTuple):
    """A place where commands are typed."""

    name: str  # as it is typed
    about: str
    commands: Sequence[str]  # that work there
    command: Callable[[str], click.Command]
    width: int
    writes_files: bool = True


def help_text(door: Door, topic: Sequence[str] = ()) -> str:
    """Of a command or a word of the glossary. With no topic, the list of commands."""
    if not topic:
        return _front_page(door)
    typed = " ".join(topic)  # `cache` is a command, and `cache read` a term
    if typed in door.commands or (topic[0] in door.commands and typed not in TERMS):
        return _command_page(door, topic)
    return _glossary_page(door, typed)


def _front_page(door: Door) -> str:
    page = click.HelpFormatter(width=door.width)
    page.write_usage(door.name, "[COMMAND] [OPTIONS]")
    page.write_paragraph()
    with page.indentation():
        page.write_text(door.about)
    listed = [name for name in door.commands if name not in (*INTERNAL, "help")]
    groups = {
        title: {name: entry.purpose for name, entry in group.items() if name in listed}
        for title, group in GROUPS.items()
    }
    groups["More"] = {
        name: door.command(name).get_short_help_str(door.width)
        for name in listed
        if name not in ENTRIES
    }
    _write_groups(page, groups)
    _write_examples(page, door, FIRST_EXAMPLES)
    with page.section("Options"):
        page.write_dl([("-h, --help", "Show the help"), ("-V, --version", "Show the version")])
    return page.getvalue().rstrip()


def _command_page(door: Door, path: Sequence[str]) -> str:
    command = door.command(path[0])
    for word in path[1:]:
        inner = command.commands if isinstance(command, click.Group) else {}
        if word not in inner:
            raise click.UsageError(no_such_command(" ".join(path), [path[0]]))
        command = inner[word]
    context = click.Context(
        command, info_name=" ".join([door.name, *path]), help_option_names=list(HELP)
    )
    page = click.HelpFormatter(width=door.width)
    command.format_usage(context, page)
    command.format_help_text(context, page)
    if len(path) == 1 and path[0] in ENTRIES:
        _write_examples(page, door, ENTRIES[path[0]].examples)
    with page.section("Options"):
        page.write_dl(list(_options(context)), col_max=door.width // 3)
    if isinstance(command, click.Group):
        command.format_commands(context, page)
    return page.getvalue().rstrip()


def _options(context: click.Context) -> Iterable[tuple[str, str]]:
    for option in context.command.get_params(context):
        record = option.get_help_record(context) if isinstance(option, click.Option) else None
        if not record:
            continue
        spelling, text = record
        choices = option.type.choices if isinstance(option.type, click.Choice) else ()
        if len("|".join(choices)) > _LONGEST_CHOICES:
            spelling = spelling.replace(option.make_metavar(context), "NAME")
            text = f"{text} One of: {', '.join(choices)}.".lstrip()
        yield spelling, text


def _glossary_page(door: Door, typed: str) -> str:
    page = click.HelpFormatter(width=door.width)
    if typed.lower() in _GLOSSARY:
        _write_groups(page, GLOSSARY)
    elif found := [term for term in TERMS if term.lower() == typed.lower()]:
        page.write_dl([(term, TERMS[term]) for term in found])
    else:
        raise click.UsageError(no_such_command(typed, [*door.commands, *_GLOSSARY, *TERMS]))
    return page.getvalue().rstrip()


def _write_groups(page: click.HelpFormatter, groups: Mapping[str, Mapping[str, str]]) -> None:
    longest = max(len(name) for group in groups.values() for name in group)
    for title, group in groups.items():
        if group:
            with page.section(title):
                page.write_dl([(name.ljust(longest), text) for name, text in group.items()])


def _write_examples(page: click.HelpFormatter, door: Door, examples: Examples) -> None:
    rows = [
        (f"{door.name} {words}", text)
        for words, text in examples.items()
        if words.split()[0] in door.commands and (door.writes_files or " -o " not in words)
    ]
    if rows:
        with page.section("Examples"):
            is_wide = door.width >= _LONGEST_EXAMPLE + 30
            page.write_dl(rows, col_max=_LONGEST_EXAMPLE if is_wide else 2)
