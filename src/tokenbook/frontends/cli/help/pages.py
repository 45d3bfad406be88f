"""The help, as the command line and `/tokenbook` both show it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import click

from tokenbook.frontends.cli.commands import COMMANDS, HELP, no_such_command
from tokenbook.frontends.cli.help.glossary import GLOSSARY, TERMS
from tokenbook.reports.registry import TOPICS

# The first page: what most people came to do. It is data, so that it imports no command.
_TASKS = {
    "See what you used": {
        "daily": "Cost by day. There are also weekly, monthly and projects",
        "session": "One session: its cost, tokens and context",
        "limits": "How much of a subscription is left, and what used it",
        "serve": "All of it, in the browser",
    },
    "Find out why": {
        "prompts": "Which prompts cost most",
        "context": "What is sent with every request, and what that costs",
    },
    "Spend less": {
        "advise": "What to change, and what came of earlier changes",
        "apply": "Make one of those changes, or undo it",
        "budget": "Get a warning at an amount, or stop the agent there",
    },
    "Set up": {
        "install": "Show these figures inside your agent",
        "doctor": "Check the set-up, and say how to fix it",
        "demo": "Try any command on a made-up history",
    },
}
_MORE_HELP = {
    "help all": "Every command",
    "help daily": "One command's options and examples",
    "help glossary": "What the words and marks mean",
}
_GLOSSARY = ("glossary", "words")
_LONGEST_CHOICES = 24  # characters that stand beside an option; more go into its text
_LONGEST_EXAMPLE = 40  # that has its text beside it


class CommandLine(NamedTuple):
    """Where commands are typed: a terminal, or `/tokenbook`."""

    name: str  # as it is typed
    about: str
    commands: Sequence[str]  # that work there
    command: Callable[[str], click.Command]
    width: int
    writes_files: bool = True


def help_text(line: CommandLine, topic: Sequence[str] = ()) -> str:
    """Of a command or a word of the glossary. With no topic, the commands that most people need."""
    if not topic:
        return _list_page(line, _TASKS, _MORE_HELP)
    if list(topic) == ["all"]:
        return _list_page(line, _every_command(line), {})
    typed = " ".join(topic)  # `cache` is a command, and `cache read` a term
    if typed in line.commands:
        return _command_page(line, [typed])
    if topic[0] in line.commands and typed not in TERMS:
        return _command_page(line, topic)
    return _glossary_page(line, typed)


def _every_command(line: CommandLine) -> dict[str, dict[str, str]]:
    return {
        topic: {
            name: (line.command(name).help or "").partition("\n")[0].removesuffix(".")
            for name in line.commands
            if COMMANDS[name].topic == topic
        }
        for topic in TOPICS
    }


def _list_page(
    line: CommandLine, groups: Mapping[str, Mapping[str, str]], examples: Mapping[str, str]
) -> str:
    page = click.HelpFormatter(width=line.width)
    page.write_usage(line.name, "[COMMAND] [OPTIONS]")
    page.write_paragraph()
    with page.indentation():
        page.write_text(line.about)
    working = {
        title: {name: text for name, text in group.items() if name in line.commands}
        for title, group in groups.items()
    }
    _write_groups(page, working)
    _write_examples(page, line, examples)
    with page.section("Options"):
        page.write_dl([("-h, --help", "Show the help"), ("-V, --version", "Show the version")])
    return page.getvalue().rstrip()


def _command_page(line: CommandLine, path: Sequence[str]) -> str:
    command = line.command(path[0])
    for word in path[1:]:
        inner = command.commands if isinstance(command, click.Group) else {}
        if word not in inner:
            raise click.UsageError(no_such_command(" ".join(path), [path[0]]))
        command = inner[word]
    context = click.Context(
        command, info_name=" ".join([line.name, *path]), help_option_names=list(HELP)
    )
    page = click.HelpFormatter(width=line.width)
    command.format_usage(context, page)
    command.format_help_text(context, page)
    if len(path) == 1:
        _write_examples(page, line, COMMANDS[path[0]].examples)
    with page.section("Options"):
        page.write_dl(list(_options(context)), col_max=line.width // 3)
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


def _glossary_page(line: CommandLine, typed: str) -> str:
    page = click.HelpFormatter(width=line.width)
    if typed.lower() in _GLOSSARY:
        _write_groups(page, GLOSSARY)
    elif found := [term for term in TERMS if term.lower() == typed.lower()]:
        page.write_dl([(term, TERMS[term]) for term in found])
    else:
        raise click.UsageError(no_such_command(typed, [*line.commands, *_GLOSSARY, *TERMS]))
    return page.getvalue().rstrip()


def _write_groups(page: click.HelpFormatter, groups: Mapping[str, Mapping[str, str]]) -> None:
    longest = max(len(name) for group in groups.values() for name in group)
    for title, group in groups.items():
        if group:
            with page.section(title):
                page.write_dl([(name.ljust(longest), text) for name, text in group.items()])


def _write_examples(
    page: click.HelpFormatter, line: CommandLine, examples: Mapping[str, str]
) -> None:
    rows = [
        (f"{line.name} {words}", text)
        for words, text in examples.items()
        if words.split()[0] in line.commands and (line.writes_files or " -o " not in words)
    ]
    if rows:
        with page.section("Examples"):
            is_wide = line.width >= _LONGEST_EXAMPLE + 30
            page.write_dl(rows, col_max=_LONGEST_EXAMPLE if is_wide else 2)
